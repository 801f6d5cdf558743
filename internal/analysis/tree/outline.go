package tree

import (
	"cmp"
	"slices"
)

// maxDepth is the depth at which an outline stops indenting, and continues from the left margin.
const maxDepth = 24

// A group of siblings of one kind is folded once it has more than foldAbove, down to foldTo.
const foldAbove, foldTo = 8, 5

// Form says what a Row stands for.
type Form int

// The forms.
const (
	// Shown is a node's own row.
	Shown Form = iota
	// Repeated refers to a node that came earlier, under another owner.
	Repeated
	// Cycle refers to a node that is one of the row's own ancestors.
	Cycle
	// Continued refers to a node that is too deep, and comes later at the margin.
	Continued
	// Folded stands for several siblings like the node.
	Folded
	// LinkOut and LinkIn are links from and to the parent row's node.
	LinkOut
	LinkIn
)

// Row is one line of an outline.
type Row struct {
	Form Form
	Node *Node
	// Last has, for each level of indentation, whether the row's ancestor there is a last child.
	Last []bool
	// Edge is the owner reference to the parent row, if there is one.
	Edge *Edge
	// Link is set for links, and for a Folded row of them.
	Link *Link
	// Fold is set for a Folded row.
	Fold *Fold
}

// Fold counts what a Folded row hides.
type Fold struct {
	Siblings, NotReady, Terminating int
	// Below counts their dependents, at any depth.
	Below int
}

type outliner struct {
	*Tree
	expand     bool
	dependents [][]*Edge
	links      [][]Row
	// rank orders siblings for folding: those that lead to a target, or to an unhealthy object, are kept first.
	rank         []int
	placed, open []bool
	margin       []int
	rows         []Row
}

// Outline lays the tree out as lines: owners above dependents, and each node in full once. Unless
// expand is set, large groups are folded.
func (t *Tree) Outline(expand bool) []Row {
	n := len(t.Nodes)
	o := &outliner{
		Tree: t, expand: expand, dependents: make([][]*Edge, n), links: make([][]Row, n),
		rank: make([]int, n), placed: make([]bool, n), open: make([]bool, n),
	}
	owners := make([][]int, n)
	for i := range t.Edges {
		edge := &t.Edges[i]
		o.dependents[edge.Owner] = append(o.dependents[edge.Owner], edge)
		owners[edge.Dependent] = append(owners[edge.Dependent], edge.Owner)
	}
	o.indexLinks()
	o.raise(1, owners, func(node *Node) bool { return !node.Deleted.IsZero() || node.Ready != nil && !*node.Ready })
	o.raise(2, owners, func(node *Node) bool { return node.Target })

	order := make([]int, n)
	for id := range order {
		order[id] = id
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(o.rank[b]/2-o.rank[a]/2, byName(&t.Nodes[a], &t.Nodes[b])) })
	for _, id := range order {
		if len(owners[id]) == 0 && !t.Nodes[id].Linked {
			o.fromMargin(id)
		}
	}
	// The remaining nodes are in or below cycles. Following owners upward from one must reach a member of a cycle.
	for _, id := range order {
		if !o.placed[id] && !t.Nodes[id].Linked {
			for passed := map[int]bool{}; !passed[id]; id = owners[id][0] {
				passed[id] = true
			}
			o.fromMargin(id)
		}
	}
	return o.rows
}

func byName(a, b *Node) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), a.ID-b.ID)
}

// indexLinks puts a link under its source's row, or under its destination's if the source has no row of its own.
func (o *outliner) indexLinks() {
	reached := make([]bool, len(o.Nodes))
	for i := range o.Links {
		link := &o.Links[i]
		if from, to := &o.Nodes[link.From], &o.Nodes[link.To]; !from.Linked || reached[link.From] {
			o.links[link.From] = append(o.links[link.From], Row{Form: LinkOut, Node: to, Link: link})
			reached[link.To] = true
		} else {
			o.links[link.To] = append(o.links[link.To], Row{Form: LinkIn, Node: from, Link: link})
		}
	}
}

// raise gives a rank to the chosen nodes and to all their owners.
func (o *outliner) raise(rank int, owners [][]int, chosen func(*Node) bool) {
	var pending []int
	for id := range o.Nodes {
		if chosen(&o.Nodes[id]) {
			pending = append(pending, id)
		}
	}
	for len(pending) > 0 {
		id := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if o.rank[id] < rank {
			o.rank[id] = rank
			pending = append(pending, owners[id]...)
		}
	}
}

func (o *outliner) fromMargin(id int) {
	for o.margin = append(o.margin, id); len(o.margin) > 0; o.margin = o.margin[1:] {
		o.show(Row{Node: &o.Nodes[o.margin[0]]})
	}
}

// show recurses no deeper than maxDepth.
func (o *outliner) show(row Row) {
	id := row.Node.ID
	o.rows = append(o.rows, row)
	o.placed[id], o.open[id] = true, true
	children := make([]Row, 0, len(o.dependents[id]))
	for _, edge := range o.dependents[id] {
		children = append(children, Row{Node: &o.Nodes[edge.Dependent], Edge: edge})
	}
	o.hang(row, append(o.fold(children), o.fold(o.links[id])...))
	o.open[id] = false
}

func (o *outliner) hang(parent Row, children []Row) {
	for i, child := range children {
		child.Last = append(slices.Clip(parent.Last), i == len(children)-1)
		switch id := child.Node.ID; {
		case child.Form == LinkOut && child.Node.Linked && parent.Link == nil:
			o.rows = append(o.rows, child)
			o.hang(child, o.links[id])
			continue
		case child.Form != Shown:
		case o.open[id]:
			child.Form = Cycle
		case o.placed[id]:
			child.Form = Repeated
		case len(child.Last) == maxDepth && len(o.dependents[id]) > 0:
			child.Form, o.placed[id] = Continued, true
			o.margin = append(o.margin, id)
		default:
			o.show(child)
			continue
		}
		o.rows = append(o.rows, child)
	}
}

// fold sorts siblings, and replaces the lowest ranked of each large group with a count.
func (o *outliner) fold(siblings []Row) []Row {
	byGroup := func(a, b Row) int {
		if a.Link != nil && (a.Form != b.Form || a.Link.Relation != b.Link.Relation) {
			return cmp.Or(int(a.Form-b.Form), cmp.Compare(a.Link.Relation, b.Link.Relation))
		}
		return cmp.Compare(a.Node.Kind, b.Node.Kind)
	}
	slices.SortFunc(siblings, func(a, b Row) int { return cmp.Or(byGroup(a, b), byName(a.Node, b.Node)) })
	if o.expand {
		return siblings
	}
	var kept []Row
	for len(siblings) > 0 {
		size := 1
		for size < len(siblings) && byGroup(siblings[0], siblings[size]) == 0 {
			size++
		}
		group := siblings[:size]
		siblings = siblings[size:]
		if size <= foldAbove {
			kept = append(kept, group...)
			continue
		}
		slices.SortStableFunc(group, func(a, b Row) int { return o.rank[b.Node.ID] - o.rank[a.Node.ID] })
		shown := foldTo
		for shown < size && o.rank[group[shown].Node.ID] == 2 {
			shown++
		}
		kept = append(kept, group[:shown]...)
		if shown < size {
			kept = append(kept, o.hide(group[shown:]))
		}
	}
	return kept
}

func (o *outliner) hide(rows []Row) Row {
	fold := &Fold{Siblings: len(rows)}
	var pending []int
	for _, row := range rows {
		if node := row.Node; !node.Deleted.IsZero() {
			fold.Terminating++
		} else if node.Ready != nil && !*node.Ready {
			fold.NotReady++
		}
		if id := row.Node.ID; row.Link == nil && !o.placed[id] {
			o.placed[id], pending = true, append(pending, id)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, edge := range o.dependents[pending[0]] {
			if !o.placed[edge.Dependent] {
				o.placed[edge.Dependent], pending = true, append(pending, edge.Dependent)
				fold.Below++
			}
		}
	}
	return Row{Form: Folded, Node: rows[0].Node, Link: rows[0].Link, Fold: fold}
}
