// Package servicecidr marks ServiceCIDRs ready, and protects those that are in use.
package servicecidr

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
