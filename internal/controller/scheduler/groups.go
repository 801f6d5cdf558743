package scheduler

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podGroup is a set of Pods that no selector or affinity term can tell apart. Matching groups instead of Pods makes a
// large workload as cheap as a small one.
type podGroup struct {
	namespace, key string
	labels         labels.Set
	terminating    bool
	terms          []*heldTerm
	nodes          tally[*nodeInfo]
}

// heldTerm is an affinity term of Pods that have been placed, which bears on the Pods that come after them.
type heldTerm struct {
	term
	id      string
	holders set[*podGroup]
}

// podGroups indexes the groups and their terms, so that neither has to be searched.
type podGroups struct {
	byKey map[string]*podGroup
	// byLabel has each group under each of its labels, under its namespace, and under anyPod.
	byLabel index[label, *podGroup]

	terms map[string]*heldTerm
	// termsByLabel has each term under one label that it requires, or under anyPod.
	termsByLabel index[label, *heldTerm]
}

// label is a Pod's label. With no key, its value is the Pod's namespace.
type label struct{ key, value string }

var anyPod label

func newPodGroups() podGroups {
	return podGroups{map[string]*podGroup{}, index[label, *podGroup]{}, map[string]*heldTerm{}, index[label, *heldTerm]{}}
}

func indexLabels(namespace string, podLabels labels.Set) iter.Seq[label] {
	return func(yield func(label) bool) {
		for key, value := range podLabels {
			if !yield(label{key, value}) {
				return
			}
		}
		_ = yield(label{"", namespace}) && yield(anyPod)
	}
}

// requiredLabels returns labels that every Pod must have to be in one of the namespaces and match the selector. No
// namespaces means any.
func requiredLabels(selector labels.Selector, namespaces ...string) []label {
	var required []label
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		values := r.ValuesUnsorted()
		if len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
			required = append(required, label{r.Key(), values[0]})
		}
	}
	if len(namespaces) == 1 {
		required = append(required, label{"", namespaces[0]})
	}
	return required
}

// withAll returns a set that includes every group that has all the labels.
func (x *podGroups) withAll(required []label) set[*podGroup] {
	smallest := x.byLabel[anyPod]
	for _, l := range required {
		if len(x.byLabel[l]) < len(smallest) {
			smallest = x.byLabel[l]
		}
	}
	return smallest
}

func (x *podGroups) groupOf(pod *corev1.Pod) *podGroup {
	key := groupKey(pod)
	if g := x.byKey[key]; g != nil {
		return g
	}
	g := &podGroup{
		namespace: pod.Namespace, key: key, labels: pod.Labels, terminating: pod.DeletionTimestamp != nil, nodes: tally[*nodeInfo]{},
	}
	x.byKey[key] = g
	for l := range indexLabels(g.namespace, g.labels) {
		x.byLabel.add(l, g)
	}
	for i, t := range termsOf(pod) {
		id := t.key + strconv.Itoa(i) + " " + strconv.Itoa(int(t.kind)) + " " + strconv.FormatInt(t.weight, 10)
		held := x.terms[id]
		if held == nil {
			held = &heldTerm{t, id, set[*podGroup]{}}
			x.terms[id] = held
			x.termsByLabel.add(x.rarest(t), held)
		}
		held.holders.count(g, 1)
		g.terms = append(g.terms, held)
	}
	return g
}

// rarest returns the label, of those that a term requires, under which the fewest terms are indexed.
func (x *podGroups) rarest(t term) label {
	required := t.requiredLabels()
	if len(required) == 0 {
		return anyPod
	}
	return slices.MinFunc(required, func(a, b label) int { return len(x.termsByLabel[a]) - len(x.termsByLabel[b]) })
}

func (x *podGroups) dropIfEmpty(g *podGroup) {
	if len(g.nodes) > 0 {
		return
	}
	delete(x.byKey, g.key)
	for l := range indexLabels(g.namespace, g.labels) {
		x.byLabel.remove(l, g)
	}
	for _, held := range g.terms {
		held.holders.count(g, -1)
		if len(held.holders) == 0 {
			delete(x.terms, held.id)
			for _, l := range append(held.requiredLabels(), anyPod) {
				x.termsByLabel.remove(l, held)
			}
		}
	}
}

func (g *podGroup) labelsDiffer(other *podGroup) bool { return !maps.Equal(g.labels, other.labels) }

func groupKey(pod *corev1.Pod) string {
	var key strings.Builder
	key.WriteString(pod.Namespace + "/")
	for _, name := range slices.Sorted(maps.Keys(pod.Labels)) {
		key.WriteString(name + "=" + pod.Labels[name] + ",")
	}
	if pod.DeletionTimestamp != nil {
		key.WriteByte('!')
	}
	if affinity := pod.Spec.Affinity; affinity != nil {
		key.WriteString(" " + encoded(&corev1.Affinity{PodAffinity: affinity.PodAffinity, PodAntiAffinity: affinity.PodAntiAffinity}))
	}
	return key.String()
}

// encoded returns a map key for part of an API object.
func encoded(value interface{ Marshal() ([]byte, error) }) string {
	data, _ := value.Marshal() // The generated code has no way to fail.
	return strconv.Itoa(len(data)) + ":" + string(data)
}
