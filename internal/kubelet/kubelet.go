// Package kubelet implements the kubelets of a cluster's nodes. One state machine takes each bound Pod through its lifecycle,
// and a runtime runs or simulates its containers.
package kubelet

import (
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/flowcontrol"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/reconcile"
)

// Each node rate-limits the Events about container starts and stops.
const (
	eventsPerSecond = 10
	eventBurst      = 50
)

// Config describes a cluster's kubelets.
type Config struct {
	// Nodes is the number of nodes to create, named node-1 and so on.
	Nodes       int
	NodeOptions nodes.Options
	// Resumed says that kubelets have served the cluster before.
	Resumed bool
	// Processes is nil if every container is simulated.
	Processes Processes
	// AssumePodsWork starts a simulated Pod although a ConfigMap or Secret that it needs is missing.
	AssumePodsWork bool
	// ManagedAttach says that the attach-detach controller runs, so that Pods can wait for it.
	ManagedAttach bool
}

// kubelets acts as the kubelet of every node in one cluster.
type kubelets struct {
	rt         *reconcile.Runtime
	config     Config
	containers containerRuntime
	// processes and imageLists are nil if every container is simulated.
	processes   Processes
	imageLists  *reconcile.Queue[reconcile.Key]
	nodes       *reconcile.Cache[*corev1.Node]
	pods        *reconcile.Cache[*corev1.Pod]
	podQueue    *reconcile.Queue[reconcile.Key]
	admitted    *admittedPods
	rejections  *rejectionLimiter
	addresses   *addressPool
	waiters     *waiters
	writers     simulatedWriters
	attachments attachments
	removals    removals

	mu    sync.Mutex
	hosts map[string]*host
}

// host is the identity under which one node's kubelet writes.
type host struct {
	client      client.Client
	events      *reconcile.Recorder
	eventBudget flowcontrol.PassiveRateLimiter
}

// Register creates the configured nodes, and runs a kubelet for every Node.
func Register(rt *reconcile.Runtime, config Config) {
	k := &kubelets{
		rt:         rt,
		config:     config,
		containers: newSimulation(rt.Clock(), reconcile.CacheOf[*batchv1.Job](rt)),
		nodes:      reconcile.CacheOf[*corev1.Node](rt),
		pods:       reconcile.CacheOf[*corev1.Pod](rt),
		admitted:   newAdmittedPods(),
		rejections: newRejectionLimiter(),
		addresses:  newAddressPool(),
		hosts:      map[string]*host{},
	}
	k.manageNodes(config.Nodes, config.Resumed)
	k.podQueue = reconcile.NewQueue(rt, "kubelet", k.syncPod)
	k.waiters = newWaiters(rt, k.podQueue)
	if config.Processes != nil {
		k.pauseRemovals() // This comes first, so that the pause has begun when the Pod is synced.
	}
	k.pods.OnChange(k.podChanged)
	k.followAttachments()
	if processes := config.Processes; processes != nil {
		k.processes, k.containers = processes, mixedRuntime{processes, k.containers}
		k.reportImages()
		processes.Attach(rt, k)
	}

	podsByNode := k.pods.NewIndex(func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	k.nodes.OnChange(func(old, node *corev1.Node) {
		switch {
		case node == nil:
			k.dropHost(old.Name)
		case isReachable(node) && (!isReachable(old) || nodes.IsDown(old) != nodes.IsDown(node)):
			for _, pod := range podsByNode.Get(node.Name) {
				k.podQueue.Add(reconcile.KeyOf(pod))
			}
		}
	})
}

// isReachable reports whether a node exists, and its kubelet can reach the control plane.
func isReachable(node *corev1.Node) bool {
	return node != nil && !nodes.IsCutOff(node) && nodes.Readiness(node) != corev1.ConditionUnknown
}

func (k *kubelets) host(name string) *host {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.hosts[name] == nil {
		groups := []string{"system:nodes", "system:authenticated"}
		c := k.rt.Client(client.Identity{User: "system:node:" + name, Groups: groups, Manager: "kubelet"})
		k.hosts[name] = &host{
			client:      c,
			events:      k.rt.Recorder(c, "kubelet").On(name),
			eventBudget: flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(eventsPerSecond, eventBurst, k.rt.Clock()),
		}
	}
	return k.hosts[name]
}

func (k *kubelets) dropHost(name string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.hosts, name)
}
