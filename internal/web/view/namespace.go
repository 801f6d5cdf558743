package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/timeline"
)

// Namespaces counts the objects in each namespace.
func (m *Moment) Namespaces() []Tally {
	return tally(m.inScope(""), func(obj *snapshot.Object) string {
		if obj.Is(snapshot.Namespace) {
			return obj.Name
		}
		return obj.Namespace
	})
}

// Opening returns the namespace to show first, or "" for all. It is the one with the most terminating objects.
// Failing that, it is the user's own if any object there has an owner, and otherwise the one with the most owned objects.
func (m *Moment) Opening(own string) string {
	terminating, owned := map[string]int{}, map[string]int{}
	for _, obj := range m.inScope("") {
		in := obj.Namespace
		if obj.Is(snapshot.Namespace) {
			in = obj.Name
		}
		if obj.Terminating {
			terminating[in]++
		}
		if len(obj.Owners) > 0 && !strings.HasPrefix(in, "kube-") {
			owned[in]++
		}
	}
	switch {
	case len(terminating) > 0:
		return busiest(terminating)
	case len(owned) == 0, own != "" && owned[own] > 0:
		return own
	}
	return busiest(owned)
}

func busiest(counts map[string]int) string {
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}

// Absence says why no object is shown in a namespace, as a sentence. It is empty if there are objects, or if the namespace is
// known to be empty. history is asked only if the namespace does not exist.
func (m *Moment) Absence(namespace string, history func(namespace string) []timeline.Episode) string {
	if namespace == "" || slices.ContainsFunc(m.InNamespace(namespace), func(obj *snapshot.Object) bool { return !obj.Is(snapshot.Event) }) {
		return ""
	}
	name := func(t Tally) string { return t.Label }
	end := cmp.Or(snapshot.Suggest(namespace, m.Namespaces(), name, name), ".")
	missing, gaps := m.NamespaceNamed(namespace) == nil, m.Gaps(namespace)
	switch gone := missing && m.Sees(snapshot.Namespace, ""); {
	case gone && wasRemoved(namespace, history(namespace)):
		return "The namespace " + namespace + " has been deleted."
	case gone:
		return "There is no namespace " + namespace + end
	case m.Partial() && missing:
		return "The dump holds nothing of the namespace " + namespace + end
	case slices.ContainsFunc(gaps, func(gap snapshot.Gap) bool { return gap.Cause == snapshot.Forbidden }):
		return "Nothing can be seen in the namespace " + namespace + ": it is forbidden to list some or all of its objects."
	case len(gaps) > 0:
		return "Nothing can be seen in the namespace " + namespace + ": " + gaps[0].String() + "."
	}
	return ""
}

func wasRemoved(namespace string, episodes []timeline.Episode) bool {
	return slices.ContainsFunc(episodes, func(episode timeline.Episode) bool {
		return slices.ContainsFunc(episode.Changes, func(change timeline.Change) bool {
			return change.After == nil && change.Before.Kind == snapshot.Namespace.Kind && change.Before.Name == namespace
		})
	})
}

// addNamespace draws the graph's own Namespace if that is terminating, has gone before its objects, or is wanted as unrelated.
func (m *Moment) addNamespace(s *Scene, filter Filter) {
	switch own := m.NamespaceNamed(filter.Namespace); {
	case own != nil && (own.Terminating || filter.Unrelated && len(s.nodes) > 0):
		s.add(m.NodeOf(own))
	case own == nil && filter.Namespace != "" && len(s.nodes) > 0 && m.Discovered() && m.Sees(snapshot.Namespace, ""):
		s.add(Node{
			Ref: Ref{ID: "named:namespace", Kind: snapshot.Namespace.Kind, Name: filter.Namespace}, State: Absent, Status: "Does not exist",
			Note: "the namespace has been removed, but these objects are still stored",
		})
	}
}
