package links

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
)

// Reservers returns the objects for which a ResourceClaim is reserved.
func Reservers(snap *snapshot.Snapshot, claim *snapshot.Object) (users []*snapshot.Object) {
	var body struct {
		Status struct{ ReservedFor []struct{ UID types.UID } }
	}
	claim.Decode(&body)
	for _, consumer := range body.Status.ReservedFor {
		if user := snap.Get(consumer.UID); user != nil {
			users = append(users, user)
		}
	}
	return users
}

// KeepsReservation reports whether a Pod still holds the ResourceClaims that are reserved for it. One that has finished,
// or was deleted before it was scheduled, does not.
func KeepsReservation(pod *corev1.Pod) bool {
	return !pods.IsFinished(pod) && (pod.DeletionTimestamp == nil || pod.Spec.NodeName != "")
}

// RangeUser is a Service with an address in a ServiceCIDR.
type RangeUser struct {
	Service *snapshot.Object
	// others are the other ServiceCIDRs that cover the address.
	others []*snapshot.Object
}

// Holds reports whether the address keeps the ServiceCIDR: no other live one covers it.
func (u RangeUser) Holds(isLive func(*snapshot.Object) bool) bool {
	return !slices.ContainsFunc(u.others, isLive)
}

// RangeUsers returns an entry for each Service address in a ServiceCIDR.
func RangeUsers(snap *snapshot.Snapshot, cidr *snapshot.Object) (users []RangeUser) {
	ranges := snap.OfKind(snapshot.For[*networkingv1.ServiceCIDR]())
	prefixes := map[*snapshot.Object][]netip.Prefix{}
	for _, obj := range ranges {
		var body struct {
			Spec struct{ CIDRs []netip.Prefix }
		}
		obj.Decode(&body)
		prefixes[obj] = body.Spec.CIDRs
	}
	for _, service := range snap.OfKind(serviceKind) {
		var body struct{ Spec struct{ ClusterIPs []string } }
		service.Decode(&body)
		for _, text := range body.Spec.ClusterIPs {
			address, _ := netip.ParseAddr(text) // No range contains "None".
			covers := func(obj *snapshot.Object) bool {
				return slices.ContainsFunc(prefixes[obj], func(prefix netip.Prefix) bool { return prefix.Contains(address) })
			}
			if covers(cidr) {
				others := slices.DeleteFunc(slices.Clone(ranges), func(obj *snapshot.Object) bool { return obj == cidr || !covers(obj) })
				users = append(users, RangeUser{service, others})
			}
		}
	}
	return users
}
