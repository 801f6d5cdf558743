// Package kubelet plays the kubelets of a cluster's nodes. One state machine takes each bound Pod
// through its life, and leaves the containers to a runtime.
package kubelet

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/flowcontrol"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/reconcile"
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
				if !nodes.IsCutOff(node) && slices.ContainsFunc(node.Status.Conditions, wasGivenUp) {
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
		if old != nil && nodes.IsCutOff(old) && !nodes.IsCutOff(node) {
			returning.Add(reconcile.KeyOf(node))
		}
		if value := node.Annotations[nodes.UnreachableAnnotation]; old != nil && value != old.Annotations[nodes.UnreachableAnnotation] {
			misspelt.Add(reconcile.KeyOf(node))
		}
		if answers(node) && (!answers(old) || nodes.IsDown(old) != nodes.IsDown(node)) {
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
	return node != nil && !nodes.IsCutOff(node) && nodes.Readiness(node) != corev1.ConditionUnknown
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
