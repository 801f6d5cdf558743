// Package node plays the kubelets of a cluster's nodes. One state machine takes each bound Pod
// through its life, and leaves the containers to a runtime.
package node

import (
	"context"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/nodestate"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/version"
)

// A node's allowance of container starts and stops to write Events about.
const (
	eventsPerSecond = 10
	eventBurst      = 50
)

// kubelets plays every node of one cluster.
type kubelets struct {
	rt         *reconcile.Runtime
	containers containerRuntime
	// processes is nil if every container is simulated.
	processes Processes
	nodes     *reconcile.Cache[*corev1.Node]
	pods      *reconcile.Cache[*corev1.Pod]
	podQueue  *reconcile.Queue[reconcile.Key]
	addresses *addressPool
	waiters   *waiters

	mu    sync.Mutex
	hosts map[string]*host
}

// host is the kubelet of one node.
type host struct {
	client      client.Client
	events      *reconcile.Recorder
	eventBudget flowcontrol.PassiveRateLimiter
}

// Register adds to a runtime the nodes node-1 to node-count, and a kubelet for every Node. resumed says that
// earlier kubelets have served the cluster. Without processes, every container is simulated.
func Register(rt *reconcile.Runtime, count int, resumed bool, processes Processes) {
	k := &kubelets{
		rt: rt, containers: newSimulation(rt.Clock()), addresses: newAddressPool(), hosts: map[string]*host{},
		nodes: reconcile.CacheOf[*corev1.Node](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
	}
	joining := reconcile.NewQueue(rt, "node", k.join)
	for i := range count {
		joining.Add(i + 1)
	}
	k.podQueue = reconcile.NewQueue(rt, "kubelet", k.syncPod)
	k.waiters = newWaiters(rt, k.podQueue)
	k.pods.OnChange(k.podChanged)
	if processes != nil {
		k.processes, k.containers = processes, mixture{processes, k.containers}
		processes.Attach(rt, k)
	}

	returning, misspelt := reconcile.NewQueue(rt, "node", k.reconnect), reconcile.NewQueue(rt, "node", k.warnOfAnnotation)
	if resumed {
		// A node may have been brought back while no controller ran.
		reconcile.NewQueue(rt, "node", func(context.Context, struct{}) error {
			for _, node := range k.nodes.All() {
				if !nodestate.IsCutOff(node) && slices.ContainsFunc(node.Status.Conditions, wasGivenUp) {
					returning.Add(reconcile.KeyOf(node))
				}
			}
			return nil
		}).Add(struct{}{})
	}
	podsByNode := k.pods.NewIndex(func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	k.nodes.OnChange(func(old, node *corev1.Node) {
		if node == nil {
			k.dropHost(old.Name)
			return
		}
		if old != nil && nodestate.IsCutOff(old) && !nodestate.IsCutOff(node) {
			returning.Add(reconcile.KeyOf(node))
		}
		if value := node.Annotations[nodestate.UnreachableAnnotation]; old != nil && value != old.Annotations[nodestate.UnreachableAnnotation] {
			misspelt.Add(reconcile.KeyOf(node))
		}
		if answers(node) && (!answers(old) || nodestate.IsDown(old) != nodestate.IsDown(node)) {
			for _, pod := range podsByNode.Get(node.Name) {
				k.podQueue.Add(reconcile.KeyOf(pod))
			}
		}
	})
}

func wasGivenUp(condition corev1.NodeCondition) bool {
	return condition.Type == corev1.NodeReady && condition.Reason == "NodeStatusUnknown"
}

// answers reports whether a node exists, and its kubelet can reach the control plane.
func answers(node *corev1.Node) bool {
	return node != nil && !nodestate.IsCutOff(node) && nodestate.Readiness(node) != corev1.ConditionUnknown
}

func (k *kubelets) host(name string) *host {
	k.mu.Lock()
	defer k.mu.Unlock()
	h := k.hosts[name]
	if h == nil {
		c := k.rt.Client(client.Identity{User: "system:node:" + name, Groups: []string{"system:nodes", "system:authenticated"}, Manager: "kubelet"})
		h = &host{c, k.rt.Recorder(c, "kubelet").On(name), flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(eventsPerSecond, eventBurst, k.rt.Clock())}
		k.hosts[name] = h
	}
	return h
}

func (k *kubelets) dropHost(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.hosts, name)
}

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
			changed = nodestate.SetCondition(live, condition) || changed
		}
		changed = changed && !nodestate.IsCutOff(live)
		return changed
	})
	if err == nil && changed {
		h.events.Normal(ctx, node, "NodeReady", "Node %s status is now: NodeReady", node.Name)
	}
	return client.IgnoreNotFound(err)
}

func (k *kubelets) warnOfAnnotation(ctx context.Context, key reconcile.Key) error {
	if node := k.nodes.Get(key); node != nil {
		if value := node.Annotations[nodestate.UnreachableAnnotation]; !slices.Contains([]string{"", "true", "false"}, value) {
			k.host(node.Name).events.Warning(ctx, node, "InvalidAnnotation",
				`annotation %s=%q is ignored: it must be "true" or "false"`, nodestate.UnreachableAnnotation, value)
		}
	}
	return nil
}
