package devices

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// This file is about the extended resources that a DeviceClass provides, such as example.com/gpu. On a node that does not list
// such a resource itself, the scheduler makes one claim for all of them, which the Pod owns.

// backedResources returns the class of each resource that a Pod requests, if it has one.
func (p *Plugin) backedResources(pod *corev1.Pod) (backed map[corev1.ResourceName]string) {
	if p.byResource == nil {
		return nil
	}
	for _, containers := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			for name, amount := range containers[i].Resources.Requests {
				if c := p.classFor(name); c != nil && amount.Sign() > 0 {
					if backed == nil {
						backed = map[corev1.ResourceName]string{}
					}
					backed[name] = c.Name
				}
			}
		}
	}
	return backed
}

// Backs reports whether a DeviceClass provides a resource, on the nodes that have none of it.
func (p *Plugin) Backs(name corev1.ResourceName) bool {
	return p.byResource != nil && p.classFor(name) != nil
}

// classFor returns the class that provides a resource, or nil. Of several that give the same name, the newest wins.
func (p *Plugin) classFor(name corev1.ResourceName) class {
	if !strings.Contains(string(name), "/") {
		return nil
	}
	if className, implicit := strings.CutPrefix(string(name), resourcev1.ResourceDeviceClassPrefix); implicit {
		return p.classes.cache.Get(reconcile.Key{Name: className})
	}
	classes := p.byResource.Get(string(name))
	if len(classes) == 0 {
		return nil
	}
	return slices.MinFunc(classes, func(a, b class) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// resourceClaimOf returns the claim that has been made for a Pod's extended resources, or nil.
func (p *Plugin) resourceClaimOf(pod *corev1.Pod) claim {
	for _, c := range p.claims.ControlledBy(pod.Namespace, pod.UID) {
		if c.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true" && c.DeletionTimestamp == nil {
			return c
		}
	}
	return nil
}

// resourceRequests returns the requests that the Pod's extended resources need on a node, and which container uses which.
// An init container ends before the later containers start, so it uses their devices, and asks only for any more that it needs.
func (a *Attempt) resourceRequests(
	node *corev1.Node,
) (requests []resourcev1.DeviceRequest, uses []corev1.ContainerExtendedResourceRequest) {
	if len(a.backed) == 0 {
		return nil, nil
	}
	containers := slices.Concat(a.pod.Spec.InitContainers, a.pod.Spec.Containers)
	later := map[corev1.ResourceName][]resourcev1.DeviceRequest{}
	for i, container := range slices.Backward(containers) {
		endsFirst := i < len(a.pod.Spec.InitContainers) && !pods.IsSidecar(&container)
		for j, name := range slices.Backward(slices.Sorted(maps.Keys(container.Resources.Requests))) {
			if listed := node.Status.Allocatable[name]; a.backed[name] == "" || listed.Sign() > 0 {
				continue
			}
			use := func(request resourcev1.DeviceRequest) {
				uses = append(uses, corev1.ContainerExtendedResourceRequest{
					ContainerName: container.Name, ResourceName: string(name), RequestName: request.Name,
				})
			}
			needed := container.Resources.Requests.Name(name, "").Value()
			for _, request := range later[name] {
				if endsFirst && needed > 0 {
					use(request)
					needed -= request.Exactly.Count
				}
			}
			if needed > 0 {
				request := resourcev1.DeviceRequest{
					Name: fmt.Sprintf("container-%d-request-%d", i, j),
					Exactly: &resourcev1.ExactDeviceRequest{
						DeviceClassName: a.backed[name], AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: needed,
					},
				}
				use(request)
				requests, later[name] = append(requests, request), append(later[name], request)
			}
		}
	}
	slices.Reverse(requests)
	slices.Reverse(uses)
	return requests, uses
}

func (a *Attempt) newResourceClaim(requests []resourcev1.DeviceRequest) claim {
	owner := metav1.NewControllerRef(a.pod, corev1.SchemeGroupVersion.WithKind("Pod"))
	owner.BlockOwnerDeletion = nil
	return &resourcev1.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: a.pod.Namespace, GenerateName: a.pod.Name + "-extended-resources-", OwnerReferences: []metav1.OwnerReference{*owner},
			Annotations: map[string]string{resourcev1.ExtendedResourceClaimAnnotation: "true"},
		},
		Spec: resourcev1.ResourceClaimSpec{Devices: resourcev1.DeviceClaim{Requests: requests}},
	}
}

// recordResourceClaim names the claim for extended resources, if there is one, in the Pod's status.
func (a *Attempt) recordResourceClaim(ctx context.Context, node *corev1.Node) error {
	if a.resourceClaim == nil {
		return nil
	}
	_, uses := a.resourceRequests(node)
	return a.setResourceStatus(ctx, &corev1.PodExtendedResourceClaimStatus{ResourceClaimName: a.resourceClaim.Name, RequestMappings: uses})
}

func (a *Attempt) setResourceStatus(ctx context.Context, status *corev1.PodExtendedResourceClaimStatus) error {
	_, err := client.EditStatus(ctx, a.client, a.pod, func(live *corev1.Pod) bool {
		changed := !resourceclaim.PodExtendedStatusEqual(live.Status.ExtendedResourceClaimStatus, status)
		live.Status.ExtendedResourceClaimStatus = status
		return changed
	})
	return err
}

// discardResourceClaim deletes the claim for extended resources. The claim controller then removes its finalizer.
func (a *Attempt) discardResourceClaim(ctx context.Context) error {
	err := a.deallocate(ctx, a.resourceClaim)
	if err == nil {
		err = client.Delete(ctx, a.client, a.resourceClaim, metav1.DeleteOptions{})
	}
	if err == nil {
		err = a.setResourceStatus(ctx, nil)
	}
	return err
}
