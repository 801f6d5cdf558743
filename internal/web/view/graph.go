package view

import (
	"maps"
	"slices"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tree"
)

// matchesPinned is how many of a search's matches are kept out of folds.
const matchesPinned = 8

// defaultObjects are those that Kubernetes creates in every namespace or cluster.
var defaultObjects = []string{
	"ConfigMap/kube-root-ca.crt", "ServiceAccount/default", "Service/kubernetes", "Endpoints/kubernetes", "EndpointSlice/kubernetes",
	"Namespace/default",
}

// Filter chooses what a graph shows.
type Filter struct {
	// Namespace and Kind are empty for all.
	Namespace, Kind string
	// Search is words, each of which an object must match. See parseSearch.
	Search string
	// Family, if set, is the only object to draw, with its relatives.
	Family *snapshot.Object
	Links  bool
	// Unrelated also draws the objects that have no owner or dependent.
	Unrelated bool
	// HideDefaults leaves out the objects that Kubernetes creates in every namespace or cluster.
	HideDefaults bool
}

// Graph is who owns what.
type Graph struct {
	Drawing Drawing `json:"drawing"`
	// Kinds counts the objects in the namespace.
	Kinds []Tally `json:"kinds"`
	// Unrelated counts those that were left out, for having no owner or dependent.
	Unrelated int `json:"unrelated"`
	// Matches are those of the search, and Elsewhere counts the matches in other namespaces.
	Matches   List[Node] `json:"matches"`
	Elsewhere int        `json:"elsewhere"`
	// Troubled lists the terminating objects, then the unready ones. Within each, those with no owner come first.
	Troubled List[Node] `json:"troubled"`
}

// Graph draws the objects that a filter chooses.
func (m *Moment) Graph(filter Filter, unfolding Unfolding) Graph {
	objects := m.inScope(filter.Namespace)
	graph := Graph{Kinds: tally(objects, func(obj *snapshot.Object) string { return obj.Kind }), Troubled: m.troubled(objects)}
	words := m.parseSearch(filter.Search)
	var chosen []*snapshot.Object
	if filter.Kind != "" || len(words) > 0 {
		chosen = matching(objects, filter.Kind, words)
	}
	var matches []*snapshot.Object
	if len(words) > 0 {
		matches = chosen
		if filter.Namespace != "" {
			graph.Elsewhere = len(matching(m.inScope(""), filter.Kind, words)) - len(matches)
		}
	}
	graph.Matches = listOf(matches, m.NodeOf)

	options := tree.Options{
		Namespace: filter.Namespace, Targets: chosen, Links: filter.Links, Unrelated: filter.Unrelated, Readiness: m.readinessOf,
	}
	if filter.Family != nil {
		options.Targets = []*snapshot.Object{filter.Family}
	} else if len(chosen) == 0 && (filter.Kind != "" || len(words) > 0) {
		graph.Drawing = newScene().Draw(unfolding)
		return graph
	}
	if filter.Links {
		options.MoreLinks = links.OfDeployments(m.Snapshot)
	}
	found := tree.Build(m.Snapshot, options)
	s := fromTree(found)
	graph.Unrelated = found.Unrelated
	if options.Targets == nil {
		m.addNamespace(s, filter)
	}
	if filter.Kind != "" && filter.Family == nil {
		wanted := s.linkedTo(func(node Node) bool { return node.Kind == filter.Kind })
		s = s.keepWithOwners(func(node Node) bool { return wanted[node.ID] })
	}
	if filter.HideDefaults && options.Targets == nil {
		s = s.keepWithOwners(func(node Node) bool { return !slices.Contains(defaultObjects, node.Kind+"/"+node.Name) })
	}
	for i, obj := range matches {
		if node := s.node(string(obj.UID)); node != nil {
			node.Mark, node.pinned = Match, i < matchesPinned
		}
	}
	graph.Drawing = s.Draw(unfolding)
	return graph
}

func (m *Moment) troubled(objects []*snapshot.Object) List[Node] {
	var ranks [4][]*snapshot.Object
	for _, obj := range objects {
		rank := min(len(obj.Owners), 1)
		if ready := m.readinessOf(obj).Ready; obj.Terminating {
			ranks[rank] = append(ranks[rank], obj)
		} else if ready != nil && !*ready {
			ranks[2+rank] = append(ranks[2+rank], obj)
		}
	}
	return listOf(slices.Concat(ranks[:]...), m.NodeOf)
}

// tally counts objects by a label, in the order of the labels. The empty label is left out.
func tally(objects []*snapshot.Object, label func(*snapshot.Object) string) []Tally {
	counts := map[string]int{}
	for _, obj := range objects {
		counts[label(obj)]++
	}
	delete(counts, "")
	tallies := []Tally{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		tallies = append(tallies, Tally{name, counts[name]})
	}
	return tallies
}
