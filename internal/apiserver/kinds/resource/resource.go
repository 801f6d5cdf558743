// Package resource holds the rules of dynamic resource allocation.
package resource

import (
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	v := validator{rel: rel}
	return []*rules.Bound{v.classRules(), v.claimRules(), v.templateRules(), v.sliceRules(), v.taintRuleRules()}
}

// validator has the checks that depend on the release.
type validator struct {
	rel release.Release
	// stored means that the value being checked was accepted before, so that limits on size and cost no longer apply to it.
	stored bool
}

func (v validator) ifStored(stored bool) validator { return validator{v.rel, stored} }
