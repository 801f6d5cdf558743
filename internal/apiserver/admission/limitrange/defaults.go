package limitrange

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// annotation records the defaults that a LimitRange applied to a Pod. If several did, the last one wins.
const annotation = "kubernetes.io/limit-ranger"

// applyDefaults gives each container the requests and limits that it lacks.
func applyDefaults(pod *corev1.Pod, items []corev1.LimitRangeItem) {
	i := slices.IndexFunc(items, func(item corev1.LimitRangeItem) bool { return item.Type == corev1.LimitTypeContainer })
	if i < 0 {
		return
	}
	var notes []string
	fillAll := func(containers []corev1.Container, role string) {
		for j := range containers {
			c := &containers[j]
			if added := fill(&c.Resources.Requests, items[i].DefaultRequest); added != "" {
				notes = append(notes, fmt.Sprintf("%s request for %s %s", added, role, c.Name))
			}
			if added := fill(&c.Resources.Limits, items[i].Default); added != "" {
				notes = append(notes, fmt.Sprintf("%s limit for %s %s", added, role, c.Name))
			}
		}
	}
	fillAll(pod.Spec.Containers, "container")
	fillAll(pod.Spec.InitContainers, "init container")
	if len(notes) > 0 {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotation, "LimitRanger plugin set: "+strings.Join(notes, "; "))
	}
}

// fill returns the names of the resources that it added to the list.
func fill(list *corev1.ResourceList, defaults corev1.ResourceList) string {
	var added []string
	for name, amount := range defaults {
		if _, set := (*list)[name]; set {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = amount.DeepCopy()
		added = append(added, string(name))
	}
	slices.Sort(added)
	return strings.Join(added, ", ")
}
