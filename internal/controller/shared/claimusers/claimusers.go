// Package claimusers finds the Pods that use a ResourceClaim.
package claimusers

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"kinship.dev/kinship/internal/reconcile"
)

// OnClaimChange calls handle for each Pod that names a ResourceClaim, whenever that claim is created, updated or deleted.
// Call it before Run.
func OnClaimChange(rt *reconcile.Runtime, handle func(pod reconcile.Key)) {
	// Handlers run one at a time, so this needs no lock.
	users := map[reconcile.Key]sets.Set[string]{}
	reconcile.CacheOf[*corev1.Pod](rt).OnChange(func(old, pod *corev1.Pod) {
		for _, claim := range Claims(old) {
			if users[claim].Delete(old.Name).Len() == 0 {
				delete(users, claim)
			}
		}
		for _, claim := range Claims(pod) {
			if users[claim] == nil {
				users[claim] = sets.Set[string]{}
			}
			users[claim].Insert(pod.Name)
		}
	})
	reconcile.CacheOf[*resourcev1.ResourceClaim](rt).OnChange(func(old, claim *resourcev1.ResourceClaim) {
		key := reconcile.KeyOf(reconcile.Latest(old, claim))
		for _, name := range sets.List(users[key]) {
			handle(reconcile.Key{Namespace: key.Namespace, Name: name})
		}
	})
}

// Claims returns the claims that a Pod names in its spec or status. The Pod may be nil.
func Claims(pod *corev1.Pod) []reconcile.Key {
	if pod == nil || len(pod.Spec.ResourceClaims) == 0 && pod.Status.ExtendedResourceClaimStatus == nil {
		return nil
	}
	return namedBy(pod)
}

// namedBy is apart from Claims so that a Pod without claims costs no allocation.
func namedBy(pod *corev1.Pod) (claims []reconcile.Key) {
	for name := range resourceclaim.PodClaims(pod) {
		claims = append(claims, reconcile.Key{Namespace: pod.Namespace, Name: name})
	}
	return claims
}

// Consumer returns the entry of status.reservedFor that stands for a Pod.
func Consumer(pod *corev1.Pod) resourcev1.ResourceClaimConsumerReference {
	return resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID}
}

// IsPod reports whether an entry of status.reservedFor stands for a Pod.
func IsPod(consumer resourcev1.ResourceClaimConsumerReference) bool {
	return consumer.APIGroup == corev1.GroupName && consumer.Resource == "pods"
}
