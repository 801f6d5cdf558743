// Package serviceaccounttoken fills the Secrets that ask for a ServiceAccount's token.
package serviceaccounttoken

import "kinship.dev/kinship/internal/reconcile"

// Config is what the controller needs of its cluster.
type Config struct{}

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime, Config) {}
