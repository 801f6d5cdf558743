package statefulset

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/reconcile"
)

func (t *turn) claimName(template string, ordinal int64) string {
	return template + "-" + t.podName(ordinal)
}

func (t *turn) existingClaims(ordinal int64) (claims []*corev1.PersistentVolumeClaim) {
	for i := range t.set.Spec.VolumeClaimTemplates {
		name := t.claimName(t.set.Spec.VolumeClaimTemplates[i].Name, ordinal)
		if claim := t.claims.Get(reconcile.Key{Namespace: t.set.Namespace, Name: name}); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// ensureClaims returns an ordinal's claims, and creates those that are missing.
func (t *turn) ensureClaims(ctx context.Context, ordinal int64) (claims []*corev1.PersistentVolumeClaim, err error) {
	for i := range t.set.Spec.VolumeClaimTemplates {
		template := &t.set.Spec.VolumeClaimTemplates[i]
		name := t.claimName(template.Name, ordinal)
		claim := t.claims.Get(reconcile.Key{Namespace: t.set.Namespace, Name: name})
		if claim == nil {
			if claim, err = t.createClaim(ctx, template, ordinal); err != nil {
				return nil, fmt.Errorf("failed to create PVC %s: %w", name, err)
			}
		}
		if claim.DeletionTimestamp != nil {
			return nil, fmt.Errorf("pvc %s is being deleted", name)
		}
		claims = append(claims, claim)
	}
	return claims, nil
}

func (t *turn) createClaim(ctx context.Context, template *corev1.PersistentVolumeClaim, ordinal int64) (*corev1.PersistentVolumeClaim, error) {
	name := t.claimName(template.Name, ordinal)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	claim.Namespace, claim.Name = t.set.Namespace, name
	claim.Labels = labels.Merge(template.Labels, t.set.Spec.Selector.MatchLabels)
	claim, err := client.Create(ctx, t.client, claim)
	switch {
	case apierrors.IsAlreadyExists(err):
		return client.Get[*corev1.PersistentVolumeClaim](ctx, t.client, t.set.Namespace, name)
	case err != nil:
		t.events.Warning(ctx, t.set, "FailedCreate", "create Claim %s for Pod %s in StatefulSet %s failed error: %v", name, t.podName(ordinal), t.set.Name, err)
	default:
		t.events.Normal(ctx, t.set, "SuccessfulCreate", "create Claim %s Pod %s in StatefulSet %s success", name, t.podName(ordinal), t.set.Name)
	}
	return claim, err
}

// retention returns when the set's claims are to be deleted.
func (t *turn) retention() (whenScaled, whenDeleted bool) {
	policy := t.set.Spec.PersistentVolumeClaimRetentionPolicy
	if policy == nil {
		return false, false
	}
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	return policy.WhenScaled == remove, policy.WhenDeleted == remove
}

// awaitsCollection reports whether a claim still belongs to the Pod that the ordinal had before it was
// scaled away. A new Pod must not start on data that is about to be deleted.
func (t *turn) awaitsCollection(ordinal int64) bool {
	whenScaled, _ := t.retention()
	pod := metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: t.podName(ordinal)}
	return whenScaled && slices.ContainsFunc(t.existingClaims(ordinal), func(claim *corev1.PersistentVolumeClaim) bool {
		return slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool { return sameName(ref, pod) })
	})
}

// setClaimOwners makes a Pod's claims follow the retention policy, and reports whether any changed.
func (t *turn) setClaimOwners(ctx context.Context, claims []*corev1.PersistentVolumeClaim, pod *corev1.Pod, ordinal int64) (changed bool, err error) {
	for _, claim := range claims {
		owners, contested := t.ownersFor(claim, pod, ordinal)
		if contested {
			// The spelling is Kubernetes'.
			t.events.Warning(ctx, t.set, "ConflictingController",
				"PersistentVolumeClaim %s has a conflicting OwnerReference that acts as a manging controller, the retention policy is ignored for this claim", claim.Name)
		}
		if equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
			continue
		}
		changed = true
		_, err := client.Edit(ctx, t.client, claim, func(live *corev1.PersistentVolumeClaim) bool {
			live.OwnerReferences, _ = t.ownersFor(live, pod, ordinal)
			return true
		})
		if client.IgnoreNotFound(err) != nil {
			return changed, fmt.Errorf("set the owners of claim %s: %w", claim.Name, err)
		}
	}
	return changed, nil
}

// ownersFor returns the owner references that a claim should have. The policy works through the
// garbage collector: the claim belongs to its Pod if it is to go with that, else to the set if it is to
// go with that. contested says that another controller keeps the policy from working.
func (t *turn) ownersFor(claim *corev1.PersistentVolumeClaim, pod *corev1.Pod, ordinal int64) (owners []metav1.OwnerReference, contested bool) {
	setRef, podRef := adopt.ControllerRef(t.set), adopt.ControllerRef(pod)
	whenScaled, whenDeleted := t.retention()
	var wanted *metav1.OwnerReference
	switch {
	case whenScaled && !t.wants(ordinal):
		wanted = &podRef
	case whenDeleted:
		wanted = &setRef
	}
	for _, ref := range claim.OwnerReferences {
		switch {
		case wanted != nil && ref.UID == wanted.UID && ptr.Deref(ref.Controller, false): // Whether it blocks is left alone.
			owners, wanted = append(owners, ref), nil
		case ref.UID == setRef.UID || ref.UID == podRef.UID:
		case sameName(ref, setRef) || sameName(ref, podRef):
			// The claim is an earlier namesake's, and the collector's to deal with.
			return claim.OwnerReferences, false
		default:
			owners = append(owners, ref)
			contested = contested || ref.Controller != nil && *ref.Controller
		}
	}
	if wanted != nil && !contested {
		owners = append(owners, *wanted)
	}
	return owners, contested && (whenScaled || whenDeleted)
}

func sameName(a, b metav1.OwnerReference) bool {
	return a.APIVersion == b.APIVersion && a.Kind == b.Kind && a.Name == b.Name
}
