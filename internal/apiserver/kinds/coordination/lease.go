// Package coordination holds the rules of Leases.
package coordination

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type lease = *coordinationv1.Lease

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound {
	return []*rules.Bound{rules.For[lease]{
		AnyPrefixOnUpdate: true,
		BareFinalizers:    true, CreateOnUpdate: true, RequireVersion: true,
		PrepareCreate: func(l lease, _ time.Time) { dropCoordinatedElection(l) },
		PrepareUpdate: func(l, _ lease) { dropCoordinatedElection(l) },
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

// dropCoordinatedElection clears the fields of a feature that Kubernetes has off by default.
func dropCoordinatedElection(l lease) { l.Spec.Strategy, l.Spec.PreferredHolder = nil, nil }
