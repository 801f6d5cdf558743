package resourceclaim

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/claimusers"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	// maxPrefix is the longest generateName of a claim.
	maxPrefix = names.MaxGeneratedNameLength - 1
	// claimMemory is how long Kubernetes' controller remembers a claim that it made, and so does not replace one that was deleted.
	claimMemory = time.Hour
)

func (c *controller) syncPod(ctx context.Context, key reconcile.Key) error {
	pod := c.pods.Get(key)
	if pod == nil || !pods.IsActive(pod) {
		return nil
	}
	var made []corev1.PodResourceClaimStatus
	for _, source := range pod.Spec.ResourceClaims {
		if !c.needsClaim(pod, source) {
			continue
		}
		claim, err := c.generate(ctx, pod, source)
		if client.IsNamespaceClosed(err) {
			return nil
		}
		if err != nil {
			c.events.Warning(ctx, pod, "FailedResourceClaimCreation", "PodResourceClaim %s: %v", source.Name, err)
			return err
		}
		made = append(made, corev1.PodResourceClaimStatus{Name: source.Name, ResourceClaimName: &claim.Name})
	}
	if len(made) > 0 {
		return c.record(ctx, pod, made)
	}
	if pod.Spec.NodeName == "" {
		return nil
	}
	return c.reserve(ctx, pod)
}

// needsClaim reports whether an entry names a template, and the Pod's status names no claim of its own for it.
func (c *controller) needsClaim(pod *corev1.Pod, source corev1.PodResourceClaim) bool {
	if source.ResourceClaimTemplateName == nil {
		return false
	}
	name, _, err := resourceclaim.Name(pod, &source)
	if name == nil {
		return err != nil // A status without a name says that no claim is needed.
	}
	claim := c.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: *name})
	if claim == nil {
		return c.rt.Clock().Since(pod.CreationTimestamp.Time) >= claimMemory
	}
	return !metav1.IsControlledBy(claim, pod)
}

// generate creates the claim of an entry, unless an earlier reconcile did and then failed to record it.
func (c *controller) generate(ctx context.Context, pod *corev1.Pod, source corev1.PodResourceClaim) (*resourcev1.ResourceClaim, error) {
	for _, claim := range c.claims.ControlledBy(pod.Namespace, pod.UID) {
		if claim.Annotations[resourcev1.PodResourceClaimAnnotation] == source.Name {
			return claim, nil
		}
	}
	templateName := *source.ResourceClaimTemplateName
	template := c.templates.Get(reconcile.Key{Namespace: pod.Namespace, Name: templateName})
	if template == nil {
		return nil, fmt.Errorf("resource claim template %q: resourceclaimtemplate.resource.k8s.io %[1]q not found", templateName)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, template.Spec.Annotations)
	annotations[resourcev1.PodResourceClaimAnnotation] = source.Name
	owner := metav1.NewControllerRef(pod, corev1.SchemeGroupVersion.WithKind("Pod"))
	if c.rt.Release().AtLeast(35) {
		owner.BlockOwnerDeletion = nil
	}
	claim, err := client.Create(ctx, c.client, &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, GenerateName: prefix(pod.Name, source.Name), Labels: template.Spec.Labels, Annotations: annotations,
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: template.Spec.Spec,
	})
	if err != nil {
		return nil, fmt.Errorf("create ResourceClaim : %w", err) // Kubernetes leaves the name out, since there is none yet.
	}
	return claim, nil
}

// prefix returns a claim's generateName. If it is too long, both names are cut in proportion.
func prefix(pod, entry string) string {
	whole := pod + "-" + entry + "-"
	if len(whole) <= maxPrefix {
		return whole
	}
	cut := func(name string) string { return name[:len(name)*maxPrefix/len(whole)] }
	return cut(pod) + "-" + cut(entry)
}

func (c *controller) record(ctx context.Context, pod *corev1.Pod, made []corev1.PodResourceClaimStatus) error {
	_, err := client.EditStatus(ctx, c.statusWriter, pod, func(live *corev1.Pod) bool {
		statuses := &live.Status.ResourceClaimStatuses
		for _, status := range made {
			if i := slices.IndexFunc(*statuses, func(s corev1.PodResourceClaimStatus) bool { return s.Name == status.Name }); i >= 0 {
				(*statuses)[i] = status
			} else {
				*statuses = append(*statuses, status)
			}
		}
		return true
	})
	return client.IgnoreNotFound(err)
}

// reserve reserves the allocated claims of a Pod that was given its node without a scheduler.
func (c *controller) reserve(ctx context.Context, pod *corev1.Pod) error {
	for name, generated := range resourceclaim.PodClaims(pod) {
		claim := c.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: name})
		if claim == nil || claim.Status.Allocation == nil || resourceclaim.IsReservedForPod(pod, claim, false) {
			continue
		}
		if generated && !metav1.IsControlledBy(claim, pod) {
			continue
		}
		claim = claim.DeepCopy()
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, claimusers.Consumer(pod))
		if _, err := client.UpdateStatus(ctx, c.client, claim); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reserve ResourceClaim %s: %w", name, err)
		}
	}
	return nil
}
