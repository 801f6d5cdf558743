package check

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kinship.dev/kinship/internal/kube/resourcenames"
)

// IsQuotaResource reports whether a name is one of the standard resources that a ResourceQuota can limit.
func IsQuotaResource(name corev1.ResourceName) bool {
	switch name {
	case corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory, corev1.ResourceLimitsEphemeralStorage, corev1.ResourceRequestsStorage:
		return true
	}
	unprefixed := corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))
	return isObjectCount(name) || resourcenames.IsContainerResource(unprefixed)
}

func isObjectCount(name corev1.ResourceName) bool {
	switch name {
	case corev1.ResourcePods, corev1.ResourceQuotas, corev1.ResourceServices, corev1.ResourceReplicationControllers,
		corev1.ResourceSecrets, corev1.ResourceConfigMaps, corev1.ResourcePersistentVolumeClaims,
		corev1.ResourceServicesNodePorts, corev1.ResourceServicesLoadBalancers:
		return true
	}
	return false
}

// HasDomain reports whether a resource's name is qualified.
func HasDomain(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// IsExtendedResource reports whether a name is valid for an extended resource, such as example.com/gpu.
func IsExtendedResource(name corev1.ResourceName) bool {
	return !resourcenames.IsNative(name) && !strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix) &&
		isQualifiedName(corev1.DefaultResourceRequestsPrefix+string(name))
}

// CanOvercommit reports whether a request for the resource may be below its limit.
func CanOvercommit(name corev1.ResourceName) bool {
	return resourcenames.IsNative(name) && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// ResourceName checks the name of any resource.
func (at At) ResourceName(name corev1.ResourceName) bool {
	if !at.QualifiedName(string(name)) {
		return false
	}
	ok := IsQuotaResource(name) || HasDomain(name) || name == corev1.ResourceStorage
	if !ok {
		at.Invalid(name, "must be a standard resource type or fully qualified")
	}
	return ok
}

// ContainerResourceName checks the name of a resource that a container uses.
func (at At) ContainerResourceName(name corev1.ResourceName) {
	at.ResourceName(name)
	switch {
	case !HasDomain(name) && !resourcenames.IsContainerResource(name):
		at.Invalid(name, "must be a standard resource for containers")
	case !resourcenames.IsNative(name) && !IsExtendedResource(name):
		at.Invalid(name, "doesn't follow extended resource name standard")
	}
}

// ResourceAmount checks a quantity of a resource, some of which come only in whole numbers.
func (at At) ResourceAmount(name corev1.ResourceName, amount resource.Quantity) {
	at.NonNegativeQuantity(amount)
	if (isObjectCount(name) || IsExtendedResource(name)) && amount.MilliValue()%1000 != 0 {
		at.Invalid(amount.String(), "must be an integer")
	}
}
