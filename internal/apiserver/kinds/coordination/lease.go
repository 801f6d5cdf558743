// Package coordination holds the rules of Leases.
package coordination

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type lease = *coordinationv1.Lease

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{rules.For[lease]{
		AnyPrefixOnUpdate: true,
		BareFinalizers:    true, CreateOnUpdate: true, RequireVersion: true,
		Gated: rules.Gated(rel, func(gates *rules.Gates, l lease) {
			rules.Drop(gates, "CoordinatedLeaderElection", &l.Spec.Strategy)
			rules.Drop(gates, "CoordinatedLeaderElection", &l.Spec.PreferredHolder)
		}),
		Validate: check.Object(func(at check.At, l lease) {
			if seconds := ptr.Deref(l.Spec.LeaseDurationSeconds, 1); seconds <= 0 {
				at.Child("spec", "leaseDurationSeconds").Invalid(seconds, "must be greater than 0")
			}
			check.NonNegativeIfSet(at.Child("spec", "leaseTransitions"), l.Spec.LeaseTransitions)
		}),
		Columns: []rules.Column[lease]{
			rules.NameColumn[lease](),
			rules.Text("Holder", "Who holds the lease.", func(l lease) string { return ptr.Deref(l.Spec.HolderIdentity, "") }),
			rules.AgeColumn[lease](),
		},
	}.Bind()}
}
