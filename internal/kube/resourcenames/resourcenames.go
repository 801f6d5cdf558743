// Package resourcenames classifies the names of compute resources, such as cpu or example.com/gpu.
package resourcenames

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsContainerResource reports whether a name is a standard container resource: cpu, memory, ephemeral-storage or huge pages.
func IsContainerResource(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// IsNative reports whether Kubernetes itself defines a resource.
func IsNative(name corev1.ResourceName) bool {
	return !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}
