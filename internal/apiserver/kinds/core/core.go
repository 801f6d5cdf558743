// Package core holds the rules of the smaller kinds in the core API group.
package core

import "kinship.dev/kinship/internal/apiserver/kinds/rules"

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound {
	return []*rules.Bound{
		namespaceRules(), configMapRules(), secretRules(), serviceAccountRules(), nodeRules(),
	}
}
