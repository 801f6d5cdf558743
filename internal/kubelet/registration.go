package kubelet

import (
	"context"
	"fmt"
	goruntime "runtime"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/version"
	"kinship.dev/kinship/internal/reconcile"
)

// join creates a Node, unless the store has it from an earlier run.
func (k *kubelets) join(ctx context.Context, number int) error {
	node := New(fmt.Sprintf("node-%d", number), number, metav1.NewTime(k.rt.Clock().Now()))
	cluster := k.host(node.Name).client
	node, err := client.Create(ctx, cluster, node)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	if err != nil || len(node.Spec.Taints) == 0 {
		return err
	}
	// Admission taints a new Node as not ready, and the controller that would see otherwise may be off.
	_, err = client.Edit(ctx, cluster, node, func(live *corev1.Node) bool {
		live.Spec.Taints = slices.DeleteFunc(live.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
		return true
	})
	return err
}

// New returns a healthy simulated Node, whose address follows from its number.
func New(name string, number int, now metav1.Time) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("100000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: goruntime.GOARCH,
		}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room, Conditions: healthy(now),
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.0.%d.%d", (number-1)/250, (number-1)%250+1)},
				{Type: corev1.NodeHostName, Address: name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				OperatingSystem: "linux", Architecture: goruntime.GOARCH, OSImage: "Kinship",
				KubeletVersion: version.Kubernetes().GitVersion, ContainerRuntimeVersion: containerScheme + version.Kinship(),
			},
		},
	}
}

func healthy(now metav1.Time) []corev1.NodeCondition {
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
	}
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, now
	}
	return conditions
}

// reconnect reports the health of a node that is no longer cut off.
func (k *kubelets) reconnect(ctx context.Context, key reconcile.Key) error {
	node := k.nodes.Get(key)
	if node == nil {
		return nil
	}
	h, changed := k.host(node.Name), false
	_, err := client.EditStatus(ctx, h.client, node, func(live *corev1.Node) bool {
		changed = false
		for _, condition := range healthy(metav1.NewTime(k.rt.Clock().Now())) {
			changed = nodes.SetCondition(live, condition) || changed
		}
		changed = changed && !nodes.IsCutOff(live)
		return changed
	})
	if err == nil && changed {
		h.events.Normal(ctx, node, "NodeReady", "Node %s status is now: NodeReady", node.Name)
	}
	return client.IgnoreNotFound(err)
}

func (k *kubelets) warnOfAnnotation(ctx context.Context, key reconcile.Key) error {
	if node := k.nodes.Get(key); node != nil {
		if value := node.Annotations[nodes.UnreachableAnnotation]; !slices.Contains([]string{"", "true", "false"}, value) {
			k.host(node.Name).events.Warning(ctx, node, "InvalidAnnotation",
				`annotation %s=%q is ignored: it must be "true" or "false"`, nodes.UnreachableAnnotation, value)
		}
	}
	return nil
}
