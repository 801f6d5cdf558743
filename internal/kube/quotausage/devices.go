package quotausage

import (
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/kube/resourcenames"
)

// Lookup finds the other objects on which a ResourceClaim's usage depends, in a release where a DeviceClass can provide an
// extended resource. Each method returns nil if there is no such object.
type Lookup interface {
	DeviceClass(name string) *resourcev1.DeviceClass
	Pod(namespace, name string) *corev1.Pod
}

// resourceClaimRules counts the most devices of each class that a claim could get. With a lookup, they also count as the
// extended resources that their class provides.
type resourceClaimRules struct {
	countOnly
	lookup Lookup
}

func (r resourceClaimRules) tracks(name corev1.ResourceName) bool {
	return strings.HasSuffix(string(name), corev1.ResourceClaimsPerClass) || r.lookup != nil && isExtendedRequest(name)
}

// isExtendedRequest reports whether a quota's resource is the requests of an extended resource, or of a DeviceClass's own one.
func isExtendedRequest(name corev1.ResourceName) bool {
	requested, prefixed := strings.CutPrefix(string(name), requestsPrefix)
	return prefixed && (!resourcenames.IsNative(name) || strings.HasPrefix(requested, resourcev1.ResourceDeviceClassPrefix))
}

func (r resourceClaimRules) addUsage(usage corev1.ResourceList, obj runtime.Object, _ time.Time) {
	claim := obj.(*resourcev1.ResourceClaim)
	for class, count := range mostDevices(&claim.Spec) {
		usage[corev1.ResourceName(class+corev1.ResourceClaimsPerClass)] = number(count)
		if r.lookup == nil {
			continue
		}
		names := []string{resourcev1.ResourceDeviceClassPrefix + class}
		if c := r.lookup.DeviceClass(class); c != nil && c.Spec.ExtendedResourceName != nil {
			names = append(names, *c.Spec.ExtendedResourceName)
		}
		paid := r.paidByPod(claim)
		for _, name := range names {
			total := usage[corev1.ResourceName(requestsPrefix+name)]
			total.Add(number(max(count-int(paid.Name(corev1.ResourceName(name), "").Value()), 0)))
			usage[corev1.ResourceName(requestsPrefix+name)] = total
		}
	}
}

// paidByPod returns the requests of the Pod for whose extended resources the scheduler made a claim. The Pod is charged for those.
func (r resourceClaimRules) paidByPod(claim *resourcev1.ResourceClaim) corev1.ResourceList {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil || claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] != "true" {
		return nil
	}
	if pod := r.lookup.Pod(claim.Namespace, owner.Name); pod != nil && pod.UID == owner.UID {
		return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	}
	return nil
}

// mostDevices returns how many devices of each class a claim may be allocated.
func mostDevices(spec *resourcev1.ResourceClaimSpec) map[string]int {
	most := func(mode resourcev1.DeviceAllocationMode, count int64) int {
		if mode == resourcev1.DeviceAllocationModeAll {
			return resourcev1.AllocationResultsMaxSize
		}
		return int(min(count, math.MaxInt32))
	}
	total := map[string]int{}
	for _, request := range spec.Devices.Requests {
		if exact := request.Exactly; exact != nil {
			total[exact.DeviceClassName] += most(exact.AllocationMode, exact.Count)
		}
		largest := map[string]int{}
		for _, sub := range request.FirstAvailable {
			largest[sub.DeviceClassName] = max(largest[sub.DeviceClassName], most(sub.AllocationMode, sub.Count))
		}
		for class, count := range largest {
			total[class] += count
		}
	}
	return total
}
