// Package resourcequota keeps the usage in each ResourceQuota current.
package resourcequota

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
