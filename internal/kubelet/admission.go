package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/node/util/sysctl"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kinship.dev/kinship/internal/kube/nodes"
)

// rejection is why a kubelet refuses a Pod, in Kubernetes' words.
type rejection struct{ reason, message string }

// admit reports whether the node takes a Pod that it has not seen before. If not, the Pod fails.
func (s *podSync) admit() bool {
	rejected := s.admitted.admit(s.pod, s.node)
	if rejected == nil {
		return true
	}
	if due := s.rejections.delay(s.pod, s.rt.Clock().Now()); !due.IsZero() {
		s.syncAt(due)
		return false
	}
	status := &s.pod.Status
	status.Phase, status.Reason, status.Message = corev1.PodFailed, rejected.reason, "Pod was rejected: "+rejected.message
	status.StartTime, status.ObservedGeneration = new(s.now), s.pod.Generation
	status.Conditions = withoutKubeletConditions(status.Conditions)
	s.record(event{kind: warning, reason: rejected.reason, message: rejected.message})
	return false
}

// admission decides whether one node can run one Pod.
type admission struct {
	pod           *corev1.Pod
	node          *corev1.Node
	wanted        *admittedPod
	used          nodeUsage
	provenSysctls sets.Set[string]
}

// run returns the first check that fails, in the real kubelet's order, or nil.
func (a *admission) run() *rejection {
	if a.node.Annotations[nodes.StandInAnnotation] == "true" {
		return nil // The dump does not say what the real node offers.
	}
	return cmp.Or(a.checkSysctls(), a.checkOS(), a.checkResources(), a.checkAffinity(), a.checkPorts(), a.checkTaints())
}

func (a *admission) checkSysctls() *rejection {
	for _, name := range sysctlsOf(a.pod) {
		if !isSafeSysctl(name) && !a.provenSysctls.Has(name) && !nodes.AllowsSysctl(a.node, name) {
			return &rejection{"SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowlisted", name)}
		}
	}
	return nil
}

// sysctlsOf returns the names of a Pod's sysctls, spelled with dots.
func sysctlsOf(pod *corev1.Pod) []string {
	if pod.Spec.SecurityContext == nil {
		return nil
	}
	var names []string
	for _, setting := range pod.Spec.SecurityContext.Sysctls {
		names = append(names, sysctl.NormalizeName(setting.Name))
	}
	return names
}

func isSafeSysctl(name string) bool {
	switch name {
	case "kernel.shm_rmid_forced",
		"net.ipv4.ip_local_port_range", "net.ipv4.ip_local_reserved_ports", "net.ipv4.ip_unprivileged_port_start",
		"net.ipv4.ping_group_range", "net.ipv4.tcp_fin_timeout", "net.ipv4.tcp_syncookies",
		"net.ipv4.tcp_keepalive_intvl", "net.ipv4.tcp_keepalive_probes", "net.ipv4.tcp_keepalive_time",
		"net.ipv4.tcp_notsent_lowat", "net.ipv4.tcp_rmem", "net.ipv4.tcp_slow_start_after_idle", "net.ipv4.tcp_wmem":
		return true
	}
	return false
}

func (a *admission) checkOS() *rejection {
	// The label comes first, so that a test can turn a simulated node into a Windows one.
	nodeOS := cmp.Or(a.node.Labels[corev1.LabelOSStable], a.node.Status.NodeInfo.OperatingSystem, string(corev1.Linux))
	if label, found := a.pod.Labels[corev1.LabelOSStable]; found && label != nodeOS {
		return &rejection{"PodOSSelectorNodeLabelDoesNotMatch", "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"}
	}
	if os := a.pod.Spec.OS; os != nil && string(os.Name) != nodeOS {
		return &rejection{"PodOSNotSupported", "Failed to admit pod as the OS field doesn't match node OS"}
	}
	return nil
}

func (a *admission) checkResources() *rejection {
	if rejected := a.checkResource(nodes.Request{Name: corev1.ResourcePods, Amount: 1}, a.used.pods); rejected != nil {
		return rejected
	}
	slices.SortFunc(a.wanted.requests, func(x, y nodes.Request) int {
		return cmp.Or(cmp.Compare(resourceRank(x.Name), resourceRank(y.Name)), cmp.Compare(x.Name, y.Name))
	})
	for _, request := range a.wanted.requests {
		if rejected := a.checkResource(request, a.used.resources[request.Name]); rejected != nil {
			return rejected
		}
	}
	return nil
}

// resourceRank is the order in which a kubelet checks resources.
func resourceRank(name corev1.ResourceName) int {
	switch name {
	case corev1.ResourceCPU:
		return 0
	case corev1.ResourceMemory:
		return 1
	case corev1.ResourceEphemeralStorage:
		return 2
	}
	return 3
}

// checkResource ignores a resource that the node does not list, as a real kubelet ignores an extended resource. That lets
// Pods run on a Node that a user created with no status. Huge pages are the exception: a node that lists none has none.
func (a *admission) checkResource(request nodes.Request, used int64) *rejection {
	allocatable := a.node.Status.Allocatable
	quantity, listed := allocatable[request.Name]
	if !listed && (len(allocatable) == 0 || !strings.HasPrefix(string(request.Name), corev1.ResourceHugePagesPrefix)) {
		return nil
	}
	capacity := nodes.Amount(request.Name, quantity)
	if request.Amount <= capacity-used {
		return nil
	}
	const format = "Node didn't have enough resource: %s, requested: %d, used: %d, capacity: %d"
	return &rejection{"OutOf" + string(request.Name), fmt.Sprintf(format, request.Name, request.Amount, used, capacity)}
}

func (a *admission) checkAffinity() *rejection {
	// A term that does not parse matches nothing.
	if matches, _ := nodeaffinity.GetRequiredNodeAffinity(a.pod).Match(a.node); !matches {
		return failedPredicate("NodeAffinity", "node(s) didn't match Pod's node affinity/selector")
	}
	return nil
}

func (a *admission) checkPorts() *rejection {
	for _, wanted := range a.wanted.ports {
		for taken := range a.used.ports {
			if wanted.Conflicts(taken) {
				return failedPredicate("NodePorts", "node(s) didn't have free ports for the requested pod ports")
			}
		}
	}
	return nil
}

func (a *admission) checkTaints() *rejection {
	if _, isMirror := a.pod.Annotations[corev1.MirrorPodAnnotationKey]; isMirror {
		return nil
	}
	for i := range a.node.Spec.Taints {
		taint := &a.node.Spec.Taints[i]
		if taint.Effect == corev1.TaintEffectNoExecute && nodes.Toleration(a.pod, taint) == nil {
			return failedPredicate("TaintToleration", "node(s) had taints that the pod didn't tolerate")
		}
	}
	return nil
}

func failedPredicate(name, why string) *rejection {
	return &rejection{name, fmt.Sprintf("Predicate %s failed: %s", name, why)}
}
