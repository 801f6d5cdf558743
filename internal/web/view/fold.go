package view

import (
	"cmp"
	"slices"
)

const (
	// More siblings of one kind than this are folded.
	siblingsShown = 6
	// familiesShown is the same for objects that have dependents and no owner.
	familiesShown = 12
	// troubledShown is how many unhealthy objects are drawn beside their fold.
	troubledShown = 2
	// unfoldedAtOnce is how many more objects are drawn each time a fold is opened.
	unfoldedAtOnce = 12
	// Past this many nodes, all that is left of each kind makes one fold.
	maxNodes = 150
	// maxPinned bounds the nodes that are spared from folding.
	maxPinned = 60
)

// Fold stands for several objects.
type Fold struct {
	Members List[Ref] `json:"members"`
	Tallies []Tally   `json:"tallies"`
}

// Tally counts the objects of a fold that have a mark, or else a state.
type Tally struct {
	Label string `json:"label"`
	Count int    `json:"count"`
}

// Drawing is a folded Scene.
type Drawing struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// Unfolding says what a reader wants to see in full.
type Unfolding struct {
	// Selected is the ID of an object.
	Selected string
	// Opened has a fold's ID once for each time that it was opened.
	Opened []string
}

type folder struct {
	*Scene
	// spared counts, for each fold, how many more objects to draw outside it.
	spared     map[string]int
	pinned     []bool
	dependents [][]int
	// drawnAs has, for each node that has been placed, the ID that stands for it.
	drawnAs []string
	drawn   []Node
	folds   map[string][]int
	// queue holds the nodes whose dependents are yet to be placed, in groups that are drawn as one.
	queue [][]int
}

// Draw folds the scene from its roots downward.
func (s *Scene) Draw(unfolding Unfolding) Drawing {
	f := &folder{
		Scene: s, spared: map[string]int{}, folds: map[string][]int{}, drawn: []Node{},
		dependents: make([][]int, len(s.nodes)), drawnAs: make([]string, len(s.nodes)),
	}
	for _, id := range unfolding.Opened {
		f.spared[id] += unfoldedAtOnce
	}
	owners := s.owners()
	var roots []int
	for i := range s.nodes {
		for _, owner := range owners[i] {
			f.dependents[owner] = append(f.dependents[owner], i)
		}
		if len(owners[i]) == 0 {
			roots = append(roots, i)
		}
	}
	f.pin(owners, unfolding.Selected)
	f.placeFamilies(roots)
	// What no root reaches is in a cycle, or below one.
	for i := range s.nodes {
		if f.drawnAs[i] == "" {
			f.placeFamilies([]int{i})
		}
	}
	for i, node := range f.drawn {
		if members := f.folds[node.ID]; members != nil {
			f.drawn[i] = f.summarize(node.ID, members)
		}
	}
	return Drawing{f.drawn, f.foldEdges()}
}

func (f *folder) pin(owners [][]int, selected string) {
	f.pinned = make([]bool, len(f.nodes))
	count := 0
	var climb func(int)
	climb = func(i int) {
		if !f.pinned[i] && count < maxPinned {
			f.pinned[i] = true
			count++
			for _, owner := range owners[i] {
				climb(owner)
			}
		}
	}
	if i, known := f.index[selected]; known {
		climb(i)
	}
	for i, node := range f.nodes {
		if node.pinned {
			climb(i)
		}
	}
}

// placeFamilies places some roots and all that they own.
func (f *folder) placeFamilies(roots []int) {
	f.place("", roots)
	for ; len(f.queue) > 0; f.queue = f.queue[1:] {
		var below []int
		for _, owner := range f.queue[0] {
			below = append(below, f.dependents[owner]...)
		}
		f.place(f.drawnAs[f.queue[0][0]], below)
	}
}

func (f *folder) place(parent string, siblings []int) {
	slices.Sort(siblings)
	var order []string
	alike := map[string][]int{}
	for _, i := range slices.Compact(siblings) {
		if f.drawnAs[i] != "" {
			continue
		}
		id := "fold:" + parent + ":" + f.nodes[i].Kind + ":" + f.nodes[i].class
		if parent == "" && len(f.dependents[i]) == 0 {
			id += ":alone"
		}
		if alike[id] == nil {
			order = append(order, id)
		}
		alike[id] = append(alike[id], i)
	}
	for _, id := range order {
		f.placeAlike(parent, id, alike[id])
	}
}

func (f *folder) placeAlike(parent, foldID string, members []int) {
	limit, troubled := siblingsShown, troubledShown
	switch {
	case len(f.drawn) >= maxNodes && f.spared[foldID] == 0:
		foldID, limit, troubled = "fold:rest:"+f.nodes[members[0]].Kind, 0, 0
	case f.folds[parent] != nil:
		limit, troubled = 1, 0
	case parent == "" && len(f.dependents[members[0]]) > 0:
		limit = familiesShown
		if len(members) > limit {
			f.spared[foldID] += familiesShown / 2
		}
	}
	var folded []int
	for _, i := range members {
		switch {
		case len(members) <= limit, f.pinned[i]:
		case troubled > 0 && f.nodes[i].inTrouble():
			troubled--
		case f.spared[foldID] > 0:
			f.spared[foldID]--
		default:
			folded = append(folded, i)
			continue
		}
		f.drawnAs[i], f.drawn, f.queue = f.nodes[i].ID, append(f.drawn, f.nodes[i]), append(f.queue, []int{i})
	}
	if folded == nil {
		return
	}
	if f.folds[foldID] == nil {
		f.drawn = append(f.drawn, Node{Ref: Ref{ID: foldID}})
	}
	for _, i := range folded {
		f.drawnAs[i] = foldID
	}
	f.folds[foldID], f.queue = append(f.folds[foldID], folded...), append(f.queue, folded)
}

func (n Node) inTrouble() bool {
	return n.State == Unready || n.State == Terminating || n.State == Absent
}

func (f *folder) summarize(id string, members []int) Node {
	first := f.nodes[members[0]]
	node := Node{
		Ref: Ref{ID: id, Kind: first.Kind, Namespace: first.Namespace}, Mark: first.Mark, State: first.State, Context: true,
		Fold: &Fold{Members: listOf(members, func(i int) Ref { return f.nodes[i].Ref }), Tallies: []Tally{}},
	}
	for _, i := range members {
		member := f.nodes[i]
		node.Current, node.Context = node.Current || member.Current, node.Context && member.Context
		if member.Namespace != node.Namespace {
			node.Namespace = ""
		}
		if member.Mark != node.Mark {
			node.Mark = ""
		}
		if member.inTrouble() && !node.inTrouble() {
			node.State = member.State
		}
		node.Fold.count(cmp.Or(string(member.Mark), string(member.State)))
	}
	return node
}

func (fold *Fold) count(label string) {
	if i := slices.IndexFunc(fold.Tallies, func(t Tally) bool { return t.Label == label }); i >= 0 {
		fold.Tallies[i].Count++
	} else if label != "" {
		fold.Tallies = append(fold.Tallies, Tally{label, 1})
	}
}

// foldEdges merges the edges that have the same drawn ends and relation. A merged edge is a controller or
// blocking edge if any of its parts is, and is cut only if all are.
func (f *folder) foldEdges() []Edge {
	edges, at := []Edge{}, map[Edge]int{}
	for _, edge := range f.edges {
		edge.From, edge.To = f.drawnAs[f.index[edge.From]], f.drawnAs[f.index[edge.To]]
		if edge.From == edge.To && f.folds[edge.From] != nil {
			continue
		}
		key := Edge{From: edge.From, To: edge.To, Relation: edge.Relation}
		if i, known := at[key]; known {
			merged := &edges[i]
			merged.Controller = merged.Controller || edge.Controller
			merged.Blocking = merged.Blocking || edge.Blocking
			merged.Cut = merged.Cut && edge.Cut
		} else {
			at[key], edges = len(edges), append(edges, edge)
		}
	}
	return edges
}
