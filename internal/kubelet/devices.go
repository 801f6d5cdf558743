package kubelet

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// prepareDevices reports whether the Pod can use all of its ResourceClaims, and records an Event if it cannot.
func (s *podSync) prepareDevices() bool {
	if len(s.pod.Spec.ResourceClaims) == 0 && s.pod.Status.ExtendedResourceClaimStatus == nil {
		return true
	}
	problem := s.devicesProblem()
	if problem != "" {
		s.record(event{kind: warning, reason: "FailedPrepareDynamicResources", message: "Failed to prepare dynamic resources: " + problem})
	}
	return problem == ""
}

func (s *podSync) devicesProblem() string {
	for i := range s.pod.Spec.ResourceClaims {
		if _, _, err := resourceclaim.Name(s.pod, &s.pod.Spec.ResourceClaims[i]); err != nil {
			return err.Error()
		}
	}
	for name, generated := range resourceclaim.PodClaims(s.pod) {
		target := client.Ref{Kind: catalog.For[*resourcev1.ResourceClaim](), Namespace: s.pod.Namespace, Name: name}
		problem := s.await(target, func(obj catalog.Object) string {
			if claim, _ := obj.(*resourcev1.ResourceClaim); claim != nil {
				return s.deviceClaimProblem(claim, generated)
			}
			return fmt.Sprintf("fetch ResourceClaim %s: resourceclaims.resource.k8s.io %[1]q not found", name)
		})
		if problem != "" {
			return problem
		}
	}
	return ""
}

// deviceClaimProblem returns why the Pod cannot use a claim, or "". A simulated container needs no driver to prepare its devices.
func (s *podSync) deviceClaimProblem(claim *resourcev1.ResourceClaim, generated bool) string {
	if err := resourceclaim.IsForPod(s.pod, claim, false); generated && err != nil {
		return err.Error()
	}
	if claim.Status.Allocation == nil || !resourceclaim.IsReservedForPod(s.pod, claim, false) {
		return fmt.Sprintf("pod %s (%s) is not allowed to use ResourceClaim %s (%s)", s.pod.Name, s.pod.UID, claim.Name, claim.UID)
	}
	isReal := func(c corev1.Container) bool { return s.processes != nil && s.processes.Runs(&c) }
	devices := claim.Status.Allocation.Devices.Results
	if len(devices) > 0 && (slices.ContainsFunc(s.pod.Spec.Containers, isReal) || slices.ContainsFunc(s.pod.Spec.InitContainers, isReal)) {
		const format = "DRA driver %s is not registered: Kinship cannot give the devices of ResourceClaim %s to containers that really run"
		return fmt.Sprintf(format, devices[0].Driver, claim.Name)
	}
	return ""
}
