package quotausage

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/resourcenames"
)

const (
	requestsPrefix = corev1.DefaultResourceRequestsPrefix
	limitsPrefix   = "limits."
)

type podRules struct {
	// deviceClasses means that each DeviceClass provides an extended resource.
	deviceClasses bool
}

func (r podRules) tracks(name corev1.ResourceName) bool {
	if limited, ok := strings.CutPrefix(string(name), limitsPrefix); ok {
		return hasQuotaOnLimits(corev1.ResourceName(limited))
	}
	requested, prefixed := strings.CutPrefix(string(name), requestsPrefix)
	isExtended := prefixed && !resourcenames.IsNative(name) || r.deviceClasses && isExtendedRequest(name)
	return name == corev1.ResourcePods || resourcenames.IsContainerResource(corev1.ResourceName(requested)) || isExtended
}

func hasQuotaOnLimits(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

func (podRules) addUsage(usage corev1.ResourceList, obj runtime.Object, now time.Time) {
	pod := obj.(*corev1.Pod)
	lapse := Lapse(pod)
	lapsed := !lapse.IsZero() && !now.Before(lapse)
	if pods.IsFinished(pod) || lapsed {
		return
	}
	usage[corev1.ResourcePods] = number(1)
	// Until a resize is done, the Pod is charged for the greater of its two sizes.
	options := resourcehelper.PodResourcesOptions{UseStatusResources: true}
	for name, amount := range resourcehelper.PodRequests(pod, options) {
		usage[requestsPrefix+name] = amount
		if resourcenames.IsContainerResource(name) {
			usage[name] = amount
		}
	}
	for name, amount := range resourcehelper.PodLimits(pod, options) {
		if hasQuotaOnLimits(name) {
			usage[limitsPrefix+name] = amount
		}
	}
}

// Lapse returns the time at which an object's usage drops without any change to the object, or the zero time. That happens
// to a Pod that still exists one grace period after its deletionTimestamp, as on a lost node.
func Lapse(obj runtime.Object) time.Time {
	pod, ok := obj.(*corev1.Pod)
	if !ok || pod.DeletionTimestamp == nil || pod.DeletionGracePeriodSeconds == nil {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(pods.Seconds(*pod.DeletionGracePeriodSeconds))
}

func (podRules) checksUpdate(subresource string, obj, old runtime.Object) bool {
	return subresource == "resize" || subresource == "" && hasDeadline(obj.(*corev1.Pod)) != hasDeadline(old.(*corev1.Pod))
}

func (podRules) inScope(scope corev1.ScopedResourceSelectorRequirement, obj runtime.Object) bool {
	switch pod := obj.(*corev1.Pod); scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return hasDeadline(pod)
	case corev1.ResourceQuotaScopeNotTerminating:
		return !hasDeadline(pod)
	case corev1.ResourceQuotaScopeBestEffort:
		return pod.Status.QOSClass == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return pod.Status.QOSClass != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return selectsClass(scope, pod.Spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		affinity := pod.Spec.Affinity
		return affinity != nil && (crossesNamespaces(affinity.PodAffinity) || crossesNamespaces((*corev1.PodAffinity)(affinity.PodAntiAffinity)))
	}
	return false
}

func hasDeadline(pod *corev1.Pod) bool { return pod.Spec.ActiveDeadlineSeconds != nil }

func crossesNamespaces(affinity *corev1.PodAffinity) bool {
	crosses := func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	}
	return affinity != nil && (slices.ContainsFunc(affinity.RequiredDuringSchedulingIgnoredDuringExecution, crosses) ||
		slices.ContainsFunc(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
			func(term corev1.WeightedPodAffinityTerm) bool { return crosses(term.PodAffinityTerm) }))
}

// requireAmounts returns an error that names the containers which omit a CPU or memory amount that the quota limits.
// A Pod with pod-level resources is exempt.
func requireAmounts(limited []corev1.ResourceName, pod *corev1.Pod) error {
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		return nil
	}
	var problems []string
	for _, name := range slices.Sorted(slices.Values(limited)) {
		var missing []string
		for _, containers := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				if omitsAmount(&containers[i].Resources, name) {
					missing = append(missing, containers[i].Name)
				}
			}
		}
		slices.Sort(missing)
		if len(missing) > 0 {
			problems = append(problems, fmt.Sprintf("%s for: %s", name, strings.Join(missing, ",")))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New("must specify " + strings.Join(problems, "; "))
}

func omitsAmount(resources *corev1.ResourceRequirements, limited corev1.ResourceName) bool {
	amounts, plain := resources.Requests, strings.TrimPrefix(string(limited), requestsPrefix)
	if rest, ok := strings.CutPrefix(string(limited), limitsPrefix); ok {
		amounts, plain = resources.Limits, rest
	}
	name := corev1.ResourceName(plain)
	_, stated := amounts[name]
	return !stated && (name == corev1.ResourceCPU || name == corev1.ResourceMemory)
}
