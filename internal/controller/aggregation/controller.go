// Package aggregation gathers the rules of aggregated ClusterRoles.
package aggregation

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
