package quotausage

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

type serviceRules struct{ countOnly }

func (serviceRules) tracks(name corev1.ResourceName) bool {
	return name == corev1.ResourceServicesNodePorts || name == corev1.ResourceServicesLoadBalancers
}

func (serviceRules) addUsage(usage corev1.ResourceList, obj runtime.Object, _ time.Time) {
	spec := &obj.(*corev1.Service).Spec
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		usage[corev1.ResourceServicesLoadBalancers] = number(1)
	} else if spec.Type != corev1.ServiceTypeNodePort {
		return
	}
	nodePorts := 0
	for _, port := range spec.Ports {
		if port.NodePort != 0 || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
			nodePorts++
		}
	}
	usage[corev1.ResourceServicesNodePorts] = number(nodePorts)
}

func (serviceRules) checksUpdate(subresource string, _, _ runtime.Object) bool {
	return subresource == ""
}
