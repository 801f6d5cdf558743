package kubelet

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// admittedPods tracks the unfinished Pods that the kubelets have admitted, and what they use of their nodes.
type admittedPods struct {
	mu    sync.Mutex
	pods  map[types.UID]*admittedPod
	usage map[string]*nodeUsage
	// provenSysctls are those of Pods that another kubelet admitted, as in a dump. The cluster must allow them.
	provenSysctls sets.Set[string]
}

type admittedPod struct {
	node     string
	requests []nodes.Request
	ports    []nodes.HostPort
	memory   podMemory
}

// podMemory is what a kubelet knows about a Pod from one sync to the next, apart from the stored status.
type podMemory struct {
	// status is what the kubelet last reported. It must not be changed.
	status *corev1.PodStatus
	// inherited is true until the first sync of a Pod that an earlier kubelet started.
	inherited bool
	// hook is the ID of the latest run whose start was announced while its postStart hook ran.
	hook string
}

// nodeUsage is the sum over one node's admitted Pods.
type nodeUsage struct {
	pods      int64
	resources map[corev1.ResourceName]int64
	ports     map[nodes.HostPort]int64
}

func newAdmittedPods() *admittedPods {
	return &admittedPods{pods: map[types.UID]*admittedPod{}, usage: map[string]*nodeUsage{}, provenSysctls: sets.Set[string]{}}
}

func newAdmittedPod(pod *corev1.Pod, memory podMemory) *admittedPod {
	return &admittedPod{node: pod.Spec.NodeName, requests: nodes.Requests(pod), ports: nodes.HostPorts(pod), memory: memory}
}

// admit adds a Pod to its node, or returns why the node rejects it.
func (a *admittedPods) admit(pod *corev1.Pod, node *corev1.Node) *rejection {
	candidate := newAdmittedPod(pod, podMemory{})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.remove(pod.UID)
	check := admission{pod: pod, node: node, wanted: candidate, provenSysctls: a.provenSysctls}
	if usage := a.usage[node.Name]; usage != nil {
		check.used = *usage
	}
	if rejected := check.run(); rejected != nil {
		return rejected
	}
	a.add(pod.UID, candidate)
	return nil
}

// observe follows a change to a bound Pod, and reports whether its status differs from what the kubelet last reported.
func (a *admittedPods) observe(old, pod *corev1.Pod) (overwritten bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old != nil && old.UID != pod.UID {
		a.remove(old.UID)
	}
	known := a.pods[pod.UID]
	switch {
	case pods.IsFinished(pod):
		a.remove(pod.UID)
		return false
	case known == nil:
		if wasAdmitted(pod) {
			a.add(pod.UID, newAdmittedPod(pod, podMemory{status: &pod.Status, inherited: true}))
			a.provenSysctls.Insert(sysctlsOf(pod)...)
		}
		return false
	case old != nil && old.Generation != pod.Generation && pod.DeletionTimestamp == nil:
		// The Pod may have been resized.
		a.remove(pod.UID)
		known = newAdmittedPod(pod, known.memory)
		a.add(pod.UID, known)
	}
	if known.memory.status == nil {
		return false
	}
	if !sameReport(known.memory.status, &pod.Status) {
		return true
	}
	known.memory.status = &pod.Status // Sharing the cache's copy frees the kubelet's own.
	return false
}

// wasAdmitted reports whether a Pod's status shows that some kubelet has taken it on.
func wasAdmitted(pod *corev1.Pod) bool {
	return pod.Status.StartTime != nil || pod.Status.Phase == corev1.PodRunning || len(pod.Status.ContainerStatuses) > 0
}

func (a *admittedPods) recall(uid types.UID) (memory podMemory, admitted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.pods[uid]; known != nil {
		return known.memory, true
	}
	return podMemory{}, false
}

// remember does nothing for a Pod that is not admitted.
func (a *admittedPods) remember(uid types.UID, memory podMemory) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.pods[uid]; known != nil {
		known.memory = memory
	}
}

func (a *admittedPods) release(uid types.UID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.remove(uid)
}

// add, remove and count need a.mu held.
func (a *admittedPods) add(uid types.UID, pod *admittedPod) {
	a.pods[uid] = pod
	a.count(pod, 1)
}

func (a *admittedPods) remove(uid types.UID) {
	if pod := a.pods[uid]; pod != nil {
		delete(a.pods, uid)
		a.count(pod, -1)
	}
}

func (a *admittedPods) count(pod *admittedPod, sign int64) {
	usage := a.usage[pod.node]
	if usage == nil {
		usage = &nodeUsage{resources: map[corev1.ResourceName]int64{}, ports: map[nodes.HostPort]int64{}}
		a.usage[pod.node] = usage
	}
	usage.pods += sign
	for _, request := range pod.requests {
		usage.resources[request.Name] += sign * request.Amount
	}
	for _, port := range pod.ports {
		usage.ports[port] += sign
		if usage.ports[port] == 0 {
			delete(usage.ports, port)
		}
	}
	if usage.pods == 0 {
		delete(a.usage, pod.node)
	}
}
