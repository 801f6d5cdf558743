// Package attachdetach attaches volumes to the nodes whose Pods use them.
package attachdetach

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
