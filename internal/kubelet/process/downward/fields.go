// Package downward implements the downward API, and builds a container's environment. It does no I/O.
package downward

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Source is what a Pod's variables and files are made from.
type Source struct {
	Pod *corev1.Pod
	// Allocatable is that of the Pod's node. It is used for a limit that is not set.
	Allocatable corev1.ResourceList
	// ConfigMap and Secret return the data of an object in the Pod's namespace, or a NotFound error.
	ConfigMap, Secret func(name string) (map[string][]byte, error)
}

// Field returns the value of a fieldRef.
func (s Source) Field(path string) (string, error) {
	pod := s.Pod
	for prefix, values := range map[string]map[string]string{"metadata.labels": pod.Labels, "metadata.annotations": pod.Annotations} {
		if path == prefix {
			return listed(values), nil
		}
		if key, ok := strings.CutPrefix(path, prefix+"['"); ok {
			return values[strings.TrimSuffix(key, "']")], nil
		}
	}
	switch path {
	case "metadata.name":
		return pod.Name, nil
	case "metadata.namespace":
		return pod.Namespace, nil
	case "metadata.uid":
		return string(pod.UID), nil
	case "spec.nodeName", "spec.host":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP", "status.hostIPs":
		return pod.Status.HostIP, nil
	case "status.podIP", "status.podIPs":
		return pod.Status.PodIP, nil
	}
	return "", fmt.Errorf("unsupported fieldPath: %s", path)
}

func listed(values map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, key+"="+strconv.Quote(values[key]))
	}
	return strings.Join(lines, "\n")
}

// Resource returns the value of a resourceFieldRef, rounded up. container is the one meant if it names none.
func (s Source) Resource(ref *corev1.ResourceFieldSelector, container string) (string, error) {
	container = cmp.Or(ref.ContainerName, container)
	all := slices.Concat(s.Pod.Spec.InitContainers, s.Pod.Spec.Containers)
	i := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == container })
	if i < 0 {
		return "", fmt.Errorf("container %q not found", container)
	}
	list, text, _ := strings.Cut(ref.Resource, ".")
	name := corev1.ResourceName(text)
	amount := all[i].Resources.Requests[name]
	if list == "limits" {
		amount = all[i].Resources.Limits[name]
		if ofPod := s.Pod.Spec.Resources; amount.IsZero() && ofPod != nil {
			amount = ofPod.Limits[name]
		}
		if amount.IsZero() {
			amount = s.Allocatable[name]
		}
	}
	value := (*resource.Quantity).Value
	if name == corev1.ResourceCPU {
		value = (*resource.Quantity).MilliValue
	}
	divisor := ref.Divisor
	if divisor.IsZero() {
		divisor.Set(1)
	}
	return strconv.FormatInt((value(&amount)+value(&divisor)-1)/value(&divisor), 10), nil
}
