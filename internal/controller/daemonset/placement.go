package daemonset

import (
	"slices"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// A placement says on which nodes a template's Pods belong.
type placement struct {
	nodeName    string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
}

func newPlacement(spec *corev1.PodSpec) placement {
	p := placement{
		nodeName: spec.NodeName, affinity: nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity),
		tolerations: slices.Clone(spec.Tolerations),
	}
	// A daemon Pod stays on a node that is unhealthy or cordoned.
	p.tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	p.tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		p.tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return p
}

func (p *placement) tolerate(effect corev1.TaintEffect, keys ...string) {
	for _, key := range keys {
		toleration := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
		if i := slices.IndexFunc(p.tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&toleration) }); i >= 0 {
			p.tolerations[i] = toleration // This drops its tolerationSeconds.
		} else {
			p.tolerations = append(p.tolerations, toleration)
		}
	}
}

// A fit says whether a node should run the DaemonSet's Pod.
type fit int

const (
	nodeMissing fit = iota
	nodeUnfit
	// nodeNoSchedule keeps the Pod that it has, but gets no new one.
	nodeNoSchedule
	nodeFit
)

func (p *placement) fit(node *corev1.Node) fit {
	if node == nil {
		return nodeMissing
	}
	// As for the scheduler, a term that cannot be parsed matches nothing.
	if matches, _ := p.affinity.Match(node); !matches || p.nodeName != "" && p.nodeName != node.Name {
		if node.Annotations[nodes.StandInAnnotation] == "true" {
			return nodeNoSchedule // This node is a placeholder, and the real one may have had the labels.
		}
		return nodeUnfit
	}
	result := nodeFit
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		switch {
		case schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), p.tolerations, taint, false):
		case taint.Effect == corev1.TaintEffectNoExecute:
			return nodeUnfit
		case taint.Effect == corev1.TaintEffectNoSchedule:
			result = nodeNoSchedule
		}
	}
	return result
}

// newPod returns the Pod for a node. The scheduler binds it, and its affinity leaves no other choice.
func (r *reconciliation) newPod(node string) *corev1.Pod {
	pod := pods.FromTemplate(&r.set.Spec.Template, r.set.Namespace, adopt.ControllerRef(r.set))
	metav1.SetMetaDataLabel(&pod.ObjectMeta, hashLabel, r.hash)
	if generation := r.set.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		pod.Labels[generationLabel] = generation
	}
	pod.Spec.Tolerations = r.placement.tolerations
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
			{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
		}}},
	}
	return pod
}

// nodeOf returns the node that a Pod is on or is meant for, or "" if it names none.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil ||
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return pod.Spec.NodeName
	}
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if field.Key == metav1.ObjectNameField && field.Operator == corev1.NodeSelectorOpIn && len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}
