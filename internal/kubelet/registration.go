package kubelet

import (
	"context"
	"fmt"
	"maps"
	goruntime "runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/nodedeclaredfeatures"
	featuretypes "k8s.io/component-helpers/nodedeclaredfeatures/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/podscript"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/version"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// manageNodes registers the nodes node-1 to node-count, and reports the health of any node that becomes reachable again.
func (k *kubelets) manageNodes(count int, resumed bool) {
	registrations := reconcile.NewQueue(k.rt, "node", k.registerNode)
	for i := range count {
		registrations.Add(i + 1)
	}
	reconnected := reconcile.NewQueue(k.rt, "node", k.reconnect)
	annotated := reconcile.NewQueue(k.rt, "node", k.checkAnnotation)
	k.nodes.OnChange(func(old, node *corev1.Node) {
		if old == nil || node == nil {
			return
		}
		if nodes.IsCutOff(old) && !nodes.IsCutOff(node) {
			reconnected.Add(reconcile.KeyOf(node))
		}
		if old.Annotations[nodes.UnreachableAnnotation] != node.Annotations[nodes.UnreachableAnnotation] {
			annotated.Add(reconcile.KeyOf(node))
		}
	})
	if !resumed {
		return
	}
	// The cluster's flags may have changed, and a node's annotation may have been removed, while no controller ran.
	reregistered := reconcile.NewQueue(k.rt, "node", k.reregister)
	findReconnected := func(context.Context, struct{}) error {
		for _, node := range k.nodes.All() {
			reregistered.Add(reconcile.KeyOf(node))
			ready := nodes.Condition(node, corev1.NodeReady)
			if !nodes.IsCutOff(node) && ready != nil && ready.Reason == "NodeStatusUnknown" {
				reconnected.Add(reconcile.KeyOf(node))
			}
		}
		return nil
	}
	reconcile.NewQueue(k.rt, "node", findReconnected).Add(struct{}{})
}

// registerNode creates a Node, unless the store has it from an earlier run.
func (k *kubelets) registerNode(ctx context.Context, number int) error {
	node := New(k.rt.Release(), fmt.Sprintf("node-%d", number), number, metav1.NewTime(k.rt.Clock().Now()))
	if err := k.config.NodeOptions.Apply(node, number); err != nil {
		return err
	}
	k.annotate(node)
	cluster := k.host(node.Name).client
	node, err := client.Create(ctx, cluster, node)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	if err != nil || len(node.Spec.Taints) == 0 {
		return err
	}
	// Admission taints a new Node as not ready, and the controller that removes the taint may be turned off.
	_, err = client.Edit(ctx, cluster, node, func(live *corev1.Node) bool {
		isNotReady := func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }
		live.Spec.Taints = slices.DeleteFunc(live.Spec.Taints, isNotReady)
		return true
	})
	return err
}

// annotate makes a Node say how its kubelet is configured.
func (k *kubelets) annotate(node *corev1.Node) {
	delete(node.Annotations, podscript.NodeAnnotation)
	delete(node.Annotations, volumes.ManagedAttachAnnotation)
	if k.config.ManagedAttach {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, volumes.ManagedAttachAnnotation, "true")
	}
	switch {
	case k.config.Processes != nil:
	case k.config.AssumePodsWork:
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, podscript.NodeAnnotation, podscript.AssumedToWork)
	default:
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, podscript.NodeAnnotation, podscript.Simulated)
	}
}

// reregister updates the annotations and declared features of a Node that an earlier run created.
func (k *kubelets) reregister(ctx context.Context, key reconcile.Key) error {
	node := k.nodes.Get(key)
	if node == nil || !strings.HasPrefix(node.Status.NodeInfo.ContainerRuntimeVersion, containerScheme) {
		return nil
	}
	_, err := client.Edit(ctx, k.host(node.Name).client, node, func(live *corev1.Node) bool {
		before := maps.Clone(live.Annotations)
		k.annotate(live)
		return !maps.Equal(before, live.Annotations)
	})
	if features := declaredFeatures(k.rt.Release()); err == nil && !slices.Equal(node.Status.DeclaredFeatures, features) {
		_, err = client.EditStatus(ctx, k.host(node.Name).client, node, func(live *corev1.Node) bool {
			live.Status.DeclaredFeatures = features
			return true
		})
	}
	return client.IgnoreNotFound(err)
}

// declaredFeatures returns what a release's kubelet tells the scheduler that it can do.
func declaredFeatures(rel release.Release) []string {
	if !rel.Enabled("NodeDeclaredFeatures") {
		return nil
	}
	return nodedeclaredfeatures.DefaultFramework.DiscoverNodeFeatures(&featuretypes.NodeConfiguration{FeatureGates: rel})
}

// New returns a healthy simulated Node, whose address follows from its number.
func New(rel release.Release, name string, number int, now metav1.Time) *corev1.Node {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("100000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: goruntime.GOARCH,
		}},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity, Conditions: healthyConditions(now), DeclaredFeatures: declaredFeatures(rel),
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.0.%d.%d", (number-1)/250, (number-1)%250+1)},
				{Type: corev1.NodeHostName, Address: name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				OperatingSystem: "linux", Architecture: goruntime.GOARCH, OSImage: "Kinship",
				KubeletVersion: version.Kubernetes(rel).GitVersion, ContainerRuntimeVersion: containerScheme + version.Kinship(),
			},
		},
	}
}

func healthyConditions(now metav1.Time) []corev1.NodeCondition {
	condition := func(name corev1.NodeConditionType, status corev1.ConditionStatus, reason, message string) corev1.NodeCondition {
		return corev1.NodeCondition{Type: name, Status: status, Reason: reason, Message: message, LastHeartbeatTime: now, LastTransitionTime: now}
	}
	return []corev1.NodeCondition{
		condition(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
		condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
		condition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
		condition(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"),
	}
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
		for _, condition := range healthyConditions(metav1.NewTime(k.rt.Clock().Now())) {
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

func (k *kubelets) checkAnnotation(ctx context.Context, key reconcile.Key) error {
	node := k.nodes.Get(key)
	if node == nil {
		return nil
	}
	if value := node.Annotations[nodes.UnreachableAnnotation]; value != "" && value != "true" && value != "false" {
		const format = `annotation %s=%q is ignored: it must be "true" or "false"`
		k.host(node.Name).events.Warning(ctx, node, "InvalidAnnotation", format, nodes.UnreachableAnnotation, value)
	}
	return nil
}
