package disruption

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// totalScale adds up the replicas that the Pods' controllers want.
func (c *controller) totalScale(ctx context.Context, budget *policyv1.PodDisruptionBudget, covered []*corev1.Pod) (int, error) {
	// An error names a Pod and goes into the status, so every reconcile must choose the same Pod.
	firstOf, unmanaged := map[types.UID]*corev1.Pod{}, false
	for _, pod := range covered {
		if ref := metav1.GetControllerOfNoCopy(pod); ref == nil {
			unmanaged = true
		} else if first := firstOf[ref.UID]; first == nil || pod.Name < first.Name {
			firstOf[ref.UID] = pod
		}
	}
	total, counted := int64(0), map[types.UID]bool{}
	for _, uid := range slices.Sorted(maps.Keys(firstOf)) {
		scale, err := c.scaleBehind(ctx, firstOf[uid])
		if err != nil {
			return 0, err
		}
		if !counted[scale.UID] {
			counted[scale.UID] = true
			total += int64(scale.Spec.Replicas)
		}
	}
	if unmanaged {
		c.events.Warning(ctx, budget, "UnmanagedPods", "Pods selected by this PodDisruptionBudget (selector: %v) were found to be unmanaged. "+
			"As a result, the status of the PDB cannot be calculated correctly, which may result in undefined behavior. "+
			`To account for these pods please set ".spec.minAvailable" field of the PDB to an integer value.`, budget.Spec.Selector)
	}
	return int(min(total, math.MaxInt32)), nil
}

// scaleBehind returns the Scale of a Pod's controller or, for a ReplicaSet, of its Deployment.
func (c *controller) scaleBehind(ctx context.Context, pod *corev1.Pod) (*autoscalingv1.Scale, error) {
	ref := metav1.GetControllerOfNoCopy(pod)
	if set := c.replicaSets.Get(reconcile.Key{Namespace: pod.Namespace, Name: ref.Name}); set != nil && set.UID == ref.UID {
		if owner := metav1.GetControllerOfNoCopy(set); owner != nil && owner.Kind == "Deployment" {
			if scale, err := c.scaleOf(ctx, pod.Namespace, owner); err == nil {
				return scale, nil
			}
		}
	}
	scale, err := c.scaleOf(ctx, pod.Namespace, ref)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("found no controllers for pod %q", pod.Name)
	}
	return scale, err
}

func (c *controller) scaleOf(ctx context.Context, namespace string, ref *metav1.OwnerReference) (*autoscalingv1.Scale, error) {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	kind := c.client.Kinds().ByKind(gvk)
	if kind == nil {
		return nil, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
	}
	if _, ok := kind.Subresource("scale"); !ok {
		return nil, fmt.Errorf("%s does not implement the scale subresource", kind)
	}
	// An edit that changes nothing is how a client reads a subresource.
	target := client.Ref{Kind: kind, Namespace: namespace, Name: ref.Name, UID: ref.UID}
	scale, err := c.client.Edit(ctx, target, "scale", func(catalog.Object) (bool, error) { return false, nil })
	if err != nil {
		return nil, err
	}
	return scale.(*autoscalingv1.Scale), nil
}
