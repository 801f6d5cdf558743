// Package core holds the rules of the smaller kinds in the core API group.
package core

import (
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{
		namespaceRules(), configMapRules(), secretRules(), serviceAccountRules(rel), nodeRules(rel), componentRules(),
	}
}
