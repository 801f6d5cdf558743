// Package autoscaler scales workloads as HorizontalPodAutoscalers ask.
package autoscaler

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
