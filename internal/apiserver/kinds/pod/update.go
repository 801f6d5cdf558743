package pod

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

const onlyTheseMayChange = "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`," +
	"`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)," +
	"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)\n"

// specChanged first compares protobuf encodings, which decides most updates many times faster than reflection.
func specChanged(pod, old *corev1.Pod) bool {
	encoded, err := pod.Spec.Marshal()
	oldEncoded, oldErr := old.Spec.Marshal()
	if err == nil && oldErr == nil && bytes.Equal(encoded, oldEncoded) {
		return false
	}
	return !equality.Semantic.DeepEqual(&pod.Spec, &old.Spec)
}

func validateUpdate(at check.At, pod, old *corev1.Pod) {
	validateFixedAnnotations(at, pod, old)
	if !specChanged(pod, old) {
		return
	}
	at = at.Child("spec")
	// Each allowed change is validated and then undone in this copy, so any difference that remains is forbidden.
	rest, was := pod.Spec.DeepCopy(), &old.Spec
	if !undoImages(at.Child("containers"), rest.Containers, was.Containers) ||
		!undoImages(at.Child("initContainers"), rest.InitContainers, was.InitContainers) ||
		!validateDeadlineChange(at.Child("activeDeadlineSeconds"), rest.ActiveDeadlineSeconds, was.ActiveDeadlineSeconds) {
		return
	}
	validateTolerationsKept(at.Child("tolerations"), rest.Tolerations, was.Tolerations)
	for i, gate := range rest.SchedulingGates {
		// Of a gate that is listed twice, only the last is reported.
		if !slices.Contains(was.SchedulingGates, gate) && !slices.Contains(rest.SchedulingGates[i+1:], gate) {
			detail := fmt.Sprintf("only deletion is allowed, but found new scheduling gate '%s'", gate.Name)
			at.Child("schedulingGates").Index(i).Child("name").Forbidden(detail)
		}
	}
	rest.ActiveDeadlineSeconds, rest.Tolerations, rest.SchedulingGates = was.ActiveDeadlineSeconds, was.Tolerations, was.SchedulingGates
	if len(was.SchedulingGates) > 0 {
		validateNarrowerPlacement(at, rest, was)
		podspec.CopyNodeChoice(rest, was)
	}
	if !equality.Semantic.DeepEqual(rest, was) {
		at.Forbidden(onlyTheseMayChange + diff.Diff(was, rest))
	}
}

// validateFixedAnnotations rejects changes to the annotations that the kubelet reads only once.
func validateFixedAnnotations(at check.At, pod, old *corev1.Pod) {
	at = at.Child("metadata", "annotations")
	for key, was := range old.Annotations {
		if value, kept := pod.Annotations[key]; fixedAnnotation(key) != "" && (!kept || value != was) {
			at.Key(key).Forbidden("may not remove or update " + fixedAnnotation(key))
		}
	}
	for key := range pod.Annotations {
		if _, had := old.Annotations[key]; fixedAnnotation(key) != "" && !had {
			at.Key(key).Forbidden("may not add " + fixedAnnotation(key))
		}
	}
}

// fixedAnnotation describes an annotation that cannot change, and returns "" for any other.
func fixedAnnotation(key string) string {
	switch {
	case key == corev1.MirrorPodAnnotationKey:
		return "mirror pod annotation"
	case strings.HasPrefix(key, podspec.AppArmorPrefix):
		return "AppArmor annotations"
	}
	return ""
}

func undoImages(at check.At, containers, old []corev1.Container) bool {
	if len(containers) != len(old) {
		at.Forbidden("pod updates may not add or remove containers")
		return false
	}
	for i := range containers {
		containers[i].Image = old[i].Image
	}
	return true
}

// validateDeadlineChange checks an update of activeDeadlineSeconds. It returns false if validation should stop there.
func validateDeadlineChange(at check.At, deadline, old *int64) bool {
	switch {
	case deadline == nil && old != nil:
		at.Invalid(deadline, "must not update from a positive integer to nil value")
	case deadline == nil:
	case *deadline < 0 || *deadline > math.MaxInt32:
		check.Between(at, *deadline, 0, math.MaxInt32)
		return false
	case old != nil && *deadline > *old:
		at.Invalid(*deadline, "must be less than or equal to previous value")
		return false
	}
	return true
}

func validateTolerationsKept(at check.At, tolerations, old []corev1.Toleration) {
	for i := range old {
		if !slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&old[i]) }) {
			at.Forbidden("existing toleration can not be modified except its tolerationSeconds")
			return
		}
	}
}

// validateNarrowerPlacement checks that an update of a scheduling-gated Pod only narrows the set of nodes that it can run on.
func validateNarrowerPlacement(at check.At, spec, old *corev1.PodSpec) {
	for key, was := range old.NodeSelector {
		if value, kept := spec.NodeSelector[key]; !kept || value != was {
			at.Child("nodeSelector").Invalid(spec.NodeSelector, "only additions to spec.nodeSelector are allowed (no mutations or deletions)")
			break
		}
	}
	terms, oldTerms := requiredNodeTerms(spec), requiredNodeTerms(old)
	at = at.Child("affinity", "nodeAffinity", podspec.RequiredTerms, "nodeSelectorTerms")
	if len(oldTerms) > 0 && len(terms) != len(oldTerms) {
		at.Invalid(terms, "no additions/deletions to non-empty NodeSelectorTerms list are allowed")
		return
	}
	for i, was := range oldTerms {
		// An empty term matches no node, so adding to it would widen the choice.
		widened := was.Size() == 0 && terms[i].Size() > 0
		if widened || !startsWith(terms[i].MatchExpressions, was.MatchExpressions) || !startsWith(terms[i].MatchFields, was.MatchFields) {
			at.Index(i).Invalid(terms[i], "only additions are allowed (no mutations or deletions)")
		}
	}
}

func requiredNodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		return nil
	}
	return required.NodeSelectorTerms
}

func startsWith(list, prefix []corev1.NodeSelectorRequirement) bool {
	return len(list) >= len(prefix) && equality.Semantic.DeepEqual(list[:len(prefix)], prefix)
}
