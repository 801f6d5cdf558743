package pod

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/kube/release"
)

func defaultPod(rel release.Release, pod *corev1.Pod) {
	spec := &pod.Spec
	podspec.Default(rel, spec)
	podspec.FillPointer(&spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	if *spec.TerminationGracePeriodSeconds < 0 {
		spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			fillResources(&c.Resources.Requests, c.Resources.Limits, func(corev1.ResourceName) bool { return true })
			for j := 0; spec.HostNetwork && j < len(c.Ports); j++ {
				podspec.Fill(&c.Ports[j].HostPort, c.Ports[j].ContainerPort)
			}
		}
	}
	if spec.Resources != nil {
		defaultSharedResources(pod)
	}
	reconcilePodIPs(&pod.Status)
	for _, statuses := range containerStatuses(&pod.Status) {
		for i := range statuses {
			claimspec.RoundUp(statuses[i].AllocatedResources)
			if statuses[i].Resources != nil {
				claimspec.RoundUp(statuses[i].Resources.Limits, statuses[i].Resources.Requests)
			}
		}
	}
}

// fillResources copies the wanted quantities that a list lacks.
func fillResources(list *corev1.ResourceList, from corev1.ResourceList, wanted func(corev1.ResourceName) bool) {
	for name, quantity := range from {
		if _, set := (*list)[name]; set || !wanted(name) {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = quantity.DeepCopy()
	}
}

// defaultSharedResources defaults pod-level resources, first from the containers' totals and then from the pod-level limits.
func defaultSharedResources(pod *corev1.Pod) {
	shared, options := pod.Spec.Resources, resourcehelper.PodResourcesOptions{}
	if len(shared.Limits)+len(shared.Requests) == 0 {
		return
	}
	fillResources(&shared.Limits, resourcehelper.AggregateContainerLimits(pod, options), func(name corev1.ResourceName) bool {
		_, requested := shared.Requests[name]
		return !requested && strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
	})
	if len(shared.Limits) == 0 {
		return
	}
	fillResources(&shared.Requests, resourcehelper.AggregateContainerRequests(pod, options), func(name corev1.ResourceName) bool {
		return resourcehelper.IsSupportedPodLevelResource(name) && check.CanOvercommit(name)
	})
	fillResources(&shared.Requests, shared.Limits, resourcehelper.IsSupportedPodLevelResource)
}

func prepareCreate(rel release.Release, pod *corev1.Pod, now time.Time) {
	pod.Status.Phase = corev1.PodPending
	pod.Status.QOSClass = qosClass(rel, pod)
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(now),
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	if affinity := pod.Spec.Affinity; affinity != nil {
		expandAffinityKeys(affinity.PodAffinity, pod.Labels)
		expandAffinityKeys((*corev1.PodAffinity)(affinity.PodAntiAffinity), pod.Labels)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		expandKeys(constraint.LabelSelector, constraint.MatchLabelKeys, metav1.LabelSelectorOpIn, pod.Labels)
	}
	podspec.AdoptAppArmorAnnotations(pod.Annotations, &pod.Spec)
}

func expandAffinityKeys(affinity *corev1.PodAffinity, labels map[string]string) {
	if affinity == nil {
		return
	}
	expand := func(term corev1.PodAffinityTerm) {
		expandKeys(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn, labels)
		expandKeys(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn, labels)
	}
	for _, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		expand(term)
	}
	for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		expand(term.PodAffinityTerm)
	}
}

// expandKeys adds to a selector one requirement for each key, with the value of that label on the Pod.
func expandKeys(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator, labels map[string]string) {
	for _, key := range keys {
		if value, set := labels[key]; set && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}

// qosClass looks only at CPU and memory: the Pod's own if it has any, or else its containers'.
func qosClass(rel release.Release, pod *corev1.Pod) corev1.PodQOSClass {
	asksAny, fixesAll := false, true
	consider := func(r *corev1.ResourceRequirements) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := r.Requests[name], r.Limits[name]
			asksAny = asksAny || request.Sign() > 0 || limit.Sign() > 0
			fixesAll = fixesAll && limit.Sign() > 0 && request.Cmp(limit) == 0
		}
	}
	// Before 1.37, even an empty set of the Pod's own hides its containers'.
	if resourcehelper.IsPodLevelResourcesSet(pod) || pod.Spec.Resources != nil && !rel.AtLeast(37) {
		consider(pod.Spec.Resources)
	} else {
		for _, containers := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			for i := range containers {
				consider(&containers[i].Resources)
			}
		}
	}
	switch {
	case !asksAny:
		return corev1.PodQOSBestEffort
	case fixesAll:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func validateCreate(at check.At, pod *corev1.Pod) {
	at = at.Child("spec")
	if len(pod.Spec.EphemeralContainers) > 0 {
		at.Child("ephemeralContainers").Forbidden("cannot be set on create")
	}
	if pod.Spec.NodeName != "" && len(pod.Spec.SchedulingGates) > 0 {
		at.Child("nodeName").Forbidden("cannot be set until all schedulingGates have been cleared")
	}
	podspec.ValidateProfileAgreement(at, pod.Annotations, &pod.Spec)
}
