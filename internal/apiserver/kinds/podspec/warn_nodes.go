package podspec

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These functions are for kinds other than Pods that select nodes by label.

// WarnNodeLabel returns a warning if the field at path names a deprecated node label.
func WarnNodeLabel(path, key string) []string {
	if advice, retired := retiredNodeLabels[key]; retired {
		return []string{path + ": " + advice}
	}
	return nil
}

// WarnNodeTerms returns the warnings about the node selector at a path.
func WarnNodeTerms(path string, selector *corev1.NodeSelector) []string {
	var w warner
	for i, term := range selector.NodeSelectorTerms {
		w.nodeTerm(fmt.Sprintf("%s.nodeSelectorTerms[%d]", path, i), term)
	}
	return w.warnings
}

// WarnNodeLabelSelector returns the warnings about the label selector at a path, which may be nil.
func WarnNodeLabelSelector(path string, selector *metav1.LabelSelector) []string {
	if selector == nil {
		return nil
	}
	var term corev1.NodeSelectorTerm
	for _, expression := range selector.MatchExpressions {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: expression.Key})
	}
	var w warner
	w.nodeTerm(path, term)
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		w.warnings = append(w.warnings, WarnNodeLabel(path+".matchLabels."+key, key)...)
	}
	return w.warnings
}
