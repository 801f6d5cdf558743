// Package resource holds the rules of dynamic resource allocation.
package resource

import (
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of the package's kinds.
func Rules(release.Release) []*rules.Bound { return nil }
