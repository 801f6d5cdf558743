// Package resourceclaim makes ResourceClaims from templates, and releases those that no Pod uses.
package resourceclaim

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
