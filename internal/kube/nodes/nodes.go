// Package nodes answers the questions about a Node that several controllers ask. It does no I/O.
package nodes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

// UnreachableAnnotation cuts a Node off from the control plane while it is "true".
const UnreachableAnnotation = "kinship.dev/unreachable"

// StandInAnnotation is "true" on a Node, or any other object, that a rehearsal created because the dump lacks it.
const StandInAnnotation = "kinship.dev/stand-in"

// SysctlsAnnotation lists the unsafe sysctls that a Node allows, as the kubelet's flag --allowed-unsafe-sysctls does.
const SysctlsAnnotation = "kinship.dev/allowed-unsafe-sysctls"

// AllowsSysctl reports whether the node's annotation lists a sysctl, by its name or by a prefix that ends in *.
func AllowsSysctl(node *corev1.Node, name string) bool {
	for pattern := range strings.SplitSeq(node.Annotations[SysctlsAnnotation], ",") {
		prefix, isPrefix := strings.CutSuffix(strings.TrimSpace(pattern), "*")
		if name == prefix || isPrefix && strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// IsCutOff reports whether the node is annotated as unreachable.
func IsCutOff(node *corev1.Node) bool { return node.Annotations[UnreachableAnnotation] == "true" }

// Condition returns a pointer to the node's condition of that type, or nil.
func Condition(node *corev1.Node, name corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == name {
			return &node.Status.Conditions[i]
		}
	}
	return nil
}

// Readiness returns the status of the node's Ready condition, which is empty if it has none.
func Readiness(node *corev1.Node) corev1.ConditionStatus {
	if ready := Condition(node, corev1.NodeReady); ready != nil {
		return ready.Status
	}
	return ""
}

// IsDown reports whether the node's Ready condition is false or unknown.
func IsDown(node *corev1.Node) bool {
	readiness := Readiness(node)
	return readiness != "" && readiness != corev1.ConditionTrue
}

// IsOutOfService reports whether a node is not ready and is tainted as shut down, so that its
// terminating Pods may be removed. node may be nil.
func IsOutOfService(node *corev1.Node) bool {
	return node != nil && Readiness(node) != corev1.ConditionTrue && HasTaint(node, corev1.TaintNodeOutOfService)
}

// SetCondition sets a condition, and reports whether its status or reason is new.
func SetCondition(node *corev1.Node, condition corev1.NodeCondition) bool {
	switch existing := Condition(node, condition.Type); {
	case existing == nil:
		node.Status.Conditions = append(node.Status.Conditions, condition)
	case existing.Status != condition.Status || existing.Reason != condition.Reason:
		*existing = condition
	default:
		return false
	}
	return true
}

// Toleration returns the first of a Pod's tolerations that covers the taint, or nil.
func Toleration(pod *corev1.Pod, taint *corev1.Taint) *corev1.Toleration {
	tolerates := func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, taint, false) }
	i := slices.IndexFunc(pod.Spec.Tolerations, tolerates)
	if i < 0 {
		return nil
	}
	return &pod.Spec.Tolerations[i]
}

// IsLost reports whether the node's kubelet cannot be expected to confirm that a Pod has stopped.
func IsLost(node *corev1.Node) bool {
	return IsDown(node) || IsCutOff(node) || Readiness(node) == "" && HasTaint(node, corev1.TaintNodeUnreachable)
}

// HasTaint reports whether the node has a taint with that key.
func HasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}
