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

func (r *reconciliation) claimName(template string, ordinal int64) string {
	return template + "-" + r.podName(ordinal)
}

func (r *reconciliation) existingClaims(ordinal int64) (claims []*corev1.PersistentVolumeClaim) {
	for i := range r.set.Spec.VolumeClaimTemplates {
		name := r.claimName(r.set.Spec.VolumeClaimTemplates[i].Name, ordinal)
		if claim := r.claims.Get(reconcile.Key{Namespace: r.set.Namespace, Name: name}); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// ensureClaims returns an ordinal's PVCs, and creates those that are missing.
func (r *reconciliation) ensureClaims(ctx context.Context, ordinal int64) (claims []*corev1.PersistentVolumeClaim, err error) {
	for i := range r.set.Spec.VolumeClaimTemplates {
		template := &r.set.Spec.VolumeClaimTemplates[i]
		name := r.claimName(template.Name, ordinal)
		claim := r.claims.Get(reconcile.Key{Namespace: r.set.Namespace, Name: name})
		if claim == nil {
			if claim, err = r.createClaim(ctx, template, ordinal); err != nil {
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

func (r *reconciliation) createClaim(
	ctx context.Context, template *corev1.PersistentVolumeClaim, ordinal int64,
) (*corev1.PersistentVolumeClaim, error) {
	name := r.claimName(template.Name, ordinal)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	claim.Namespace, claim.Name = r.set.Namespace, name
	claim.Labels = labels.Merge(template.Labels, r.set.Spec.Selector.MatchLabels)
	claim, err := client.Create(ctx, r.client, claim)
	switch {
	case apierrors.IsAlreadyExists(err):
		return client.Get[*corev1.PersistentVolumeClaim](ctx, r.client, r.set.Namespace, name)
	case err != nil:
		r.events.Warning(ctx, r.set, "FailedCreate", "%s Claim %s for Pod %s in StatefulSet %s failed error: %v",
			r.verb("Create"), name, r.podName(ordinal), r.set.Name, err)
	default:
		r.events.Normal(ctx, r.set, "SuccessfulCreate", "%s Claim %s Pod %s in StatefulSet %s success",
			r.verb("Create"), name, r.podName(ordinal), r.set.Name)
	}
	return claim, err
}

// retention reports whether the retention policy deletes PVCs on scale-down, and on the StatefulSet's deletion.
func (r *reconciliation) retention() (whenScaled, whenDeleted bool) {
	policy := r.set.Spec.PersistentVolumeClaimRetentionPolicy
	if policy == nil {
		return false, false
	}
	const remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	return policy.WhenScaled == remove, policy.WhenDeleted == remove
}

// awaitsCollection reports whether a PVC is still owned by the Pod that the ordinal had before a scale-down. A new
// Pod must not start on data that is about to be deleted.
func (r *reconciliation) awaitsCollection(ordinal int64) bool {
	whenScaled, _ := r.retention()
	pod := metav1.OwnerReference{APIVersion: "v1", Kind: "Pod", Name: r.podName(ordinal)}
	return whenScaled && slices.ContainsFunc(r.existingClaims(ordinal), func(claim *corev1.PersistentVolumeClaim) bool {
		return slices.ContainsFunc(claim.OwnerReferences, func(ref metav1.OwnerReference) bool { return sameName(ref, pod) })
	})
}

// repairClaimOwners calls setClaimOwners if any of a Pod's PVCs has the wrong owners, and reports whether one had.
func (r *reconciliation) repairClaimOwners(
	ctx context.Context, claims []*corev1.PersistentVolumeClaim, pod *corev1.Pod, ordinal int64,
) (changed bool, err error) {
	isOutdated := func(claim *corev1.PersistentVolumeClaim) bool {
		owners, _ := r.ownersFor(claim, pod, ordinal)
		return !equality.Semantic.DeepEqual(owners, claim.OwnerReferences)
	}
	if !slices.ContainsFunc(claims, isOutdated) {
		return false, nil
	}
	return true, r.setClaimOwners(ctx, claims, pod, ordinal)
}

// setClaimOwners applies the retention policy to a Pod's PVCs, and warns of each that another controller owns.
func (r *reconciliation) setClaimOwners(ctx context.Context, claims []*corev1.PersistentVolumeClaim, pod *corev1.Pod, ordinal int64) error {
	for _, claim := range claims {
		owners, contested := r.ownersFor(claim, pod, ordinal)
		if contested {
			// The misspelling is Kubernetes' own.
			r.events.Warning(ctx, r.set, "ConflictingController",
				"PersistentVolumeClaim %s has a conflicting OwnerReference that acts as a manging controller, "+
					"the retention policy is ignored for this claim", claim.Name)
		}
		if equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
			continue
		}
		_, err := client.Edit(ctx, r.client, claim, func(live *corev1.PersistentVolumeClaim) bool {
			live.OwnerReferences, _ = r.ownersFor(live, pod, ordinal)
			return true
		})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("set the owners of PVC %s: %w", claim.Name, err)
		}
	}
	return nil
}

// ownersFor returns the owner references that a PVC should have. The retention policy works through the garbage
// collector: the owner is the Pod if the PVC must be deleted with the Pod, or else the StatefulSet if it must be
// deleted with that. contested is true if another controller owns the PVC, so that the policy cannot apply.
func (r *reconciliation) ownersFor(
	claim *corev1.PersistentVolumeClaim, pod *corev1.Pod, ordinal int64,
) (owners []metav1.OwnerReference, contested bool) {
	setRef, podRef := adopt.ControllerRef(r.set), adopt.ControllerRef(pod)
	whenScaled, whenDeleted := r.retention()
	var wanted *metav1.OwnerReference
	switch {
	case whenScaled && !r.wants(ordinal):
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
			// The PVC belongs to an earlier StatefulSet or Pod of the same name, so leave it to the garbage collector.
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
