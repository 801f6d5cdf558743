// Package view turns the answers of tree, plan, why, audit and the timeline into drawings: graphs that
// are small enough to lay out and to read, whatever the size of the cluster. It decides nothing about
// deletion, does no I/O and reads no clock. Every string in a drawing may hold text from the cluster.
package view

import (
	"time"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tree"
)

// State summarizes an object's own status.
type State string

// The states. An object with no status has none.
const (
	Ready       State = "ready"
	Unready     State = "unready"
	Terminating State = "terminating"
	// Absent and Unknown are for owners that appear only in owner references.
	Absent  State = "absent"
	Unknown State = "unknown"
)

// Mark is a view's verdict on an object.
type Mark string

// The marks. An audit uses its severities.
const (
	Match    Mark = "match"
	Deleted  Mark = "deleted"
	Orphaned Mark = "orphaned"
	Stuck    Mark = "stuck"
	Later    Mark = "later"
	// Waiting is for an object whose delete has begun, and that goes only after others.
	Waiting Mark = "waiting"
	// Harmed is for a survivor that needs what a plan deletes.
	Harmed Mark = "harmed"
	Cause  Mark = "cause"
	Gone   Mark = "gone"
	Unborn Mark = "unborn"
)

// Ref identifies an object.
type Ref struct {
	// ID is the object's UID, if the object exists.
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefTo returns the Ref of an object.
func RefTo(obj *snapshot.Object) Ref { return Ref{string(obj.UID), obj.Kind, obj.Namespace, obj.Name} }

// Node is an object, a cause, or a fold of objects of one kind.
type Node struct {
	Ref
	UID        string    `json:"uid,omitempty"`
	Created    time.Time `json:"created,omitzero"`
	State      State     `json:"state,omitempty"`
	Status     string    `json:"status,omitempty"`
	Finalizers []string  `json:"finalizers,omitempty"`
	Mark       Mark      `json:"mark,omitempty"`
	// Note explains the mark, or why an owner is absent or unknown.
	Note string `json:"note,omitempty"`
	// Current nodes are what the view is about at this step. Context nodes are only there to place others.
	Current bool  `json:"current,omitempty"`
	Context bool  `json:"context,omitempty"`
	Fold    *Fold `json:"fold,omitempty"`

	// class keeps objects with different outcomes in separate folds.
	class string
	// pinned nodes are not folded, and nor are their owners.
	pinned bool
}

// Relation is what an edge stands for.
type Relation string

// The relations, beside those of package links.
const (
	Owns     Relation = "owns"
	WaitsFor Relation = "waits-for"
	// SuffersFrom leads from a live object to its problem.
	SuffersFrom Relation = "suffers-from"
	// Takes is a delete that follows from another without an owner reference, as a PV's does from its PVC's.
	Takes Relation = "takes"
	// Needs leads to what an object cannot work without.
	Needs Relation = "needs"
)

// Edge leads from an owner, from what waits, or from the start of a link.
type Edge struct {
	From       string   `json:"from"`
	To         string   `json:"to"`
	Relation   Relation `json:"relation"`
	Controller bool     `json:"controller,omitempty"`
	Blocking   bool     `json:"blocking,omitempty"`
	// Cut means that the reference does not exist at this step.
	Cut bool `json:"cut,omitempty"`
}

func (e Edge) isLink() bool {
	return e.Relation != Owns && e.Relation != WaitsFor && e.Relation != SuffersFrom && e.Relation != Takes
}

// Scene is a graph that has not been folded.
type Scene struct {
	nodes []Node
	edges []Edge
	index map[string]int
}

func newScene() *Scene { return &Scene{index: map[string]int{}} }

// add adds a node, unless its ID is already taken.
func (s *Scene) add(node Node) {
	if _, known := s.index[node.ID]; !known {
		s.index[node.ID], s.nodes = len(s.nodes), append(s.nodes, node)
	}
}

// node returns nil for an unknown ID. The pointer is valid until the next add.
func (s *Scene) node(id string) *Node {
	if i, known := s.index[id]; known {
		return &s.nodes[i]
	}
	return nil
}

func fromTree(t *tree.Tree) *Scene {
	s := &Scene{nodes: make([]Node, 0, len(t.Nodes)), index: make(map[string]int, len(t.Nodes))}
	ids := make([]string, len(t.Nodes))
	for i, from := range t.Nodes {
		ref := Ref{"named:" + from.Object + ":" + string(from.UID), from.Kind, from.Namespace, from.Name}
		node := Node{Ref: ref, UID: string(from.UID), State: State(from.Presence), Note: from.Reason}
		if obj := t.Objects[i]; obj != nil {
			node = nodeOf(obj, from.Readiness)
		}
		ids[i] = node.ID
		s.add(node)
	}
	for _, edge := range t.Edges {
		s.edges = append(s.edges, Edge{
			From: ids[edge.Owner], To: ids[edge.Dependent], Relation: Owns, Controller: edge.Controller, Blocking: edge.Blocking,
		})
	}
	for _, link := range t.Links {
		s.edges = append(s.edges, Edge{From: ids[link.From], To: ids[link.To], Relation: Relation(link.Relation)})
	}
	return s
}

func nodeOf(obj *snapshot.Object, readiness tree.Readiness) Node {
	node := Node{Ref: RefTo(obj), Created: obj.Created, Status: readiness.Status, Finalizers: obj.Finalizers}
	if !obj.Manifest {
		node.UID = string(obj.UID)
	}
	switch {
	case obj.Terminating:
		node.State = Terminating
	case readiness.Ready == nil:
	case *readiness.Ready:
		node.State = Ready
	default:
		node.State = Unready
	}
	return node
}

// owners returns, for each node, the nodes from which an edge other than a link leads to it.
func (s *Scene) owners() [][]int {
	owners := make([][]int, len(s.nodes))
	for _, edge := range s.edges {
		if to := s.index[edge.To]; !edge.isLink() {
			owners[to] = append(owners[to], s.index[edge.From])
		}
	}
	return owners
}

// linkedTo returns the IDs of the chosen nodes, and of those at the other ends of their links.
func (s *Scene) linkedTo(chosen func(Node) bool) map[string]bool {
	ids := map[string]bool{}
	for _, node := range s.nodes {
		ids[node.ID] = chosen(node)
	}
	for _, edge := range s.edges {
		if edge.isLink() && (chosen(*s.node(edge.From)) || chosen(*s.node(edge.To))) {
			ids[edge.From], ids[edge.To] = true, true
		}
	}
	return ids
}

// keepWithOwners returns a scene of only the wanted nodes and their owners. The owners are marked as context.
func (s *Scene) keepWithOwners(wanted func(Node) bool) *Scene {
	kept, owners := newScene(), s.owners()
	for _, node := range s.nodes {
		if wanted(node) {
			kept.add(node)
		}
	}
	for i := 0; i < len(kept.nodes); i++ { //nolint:intrange // The slice grows.
		for _, owner := range owners[s.index[kept.nodes[i].ID]] {
			node := s.nodes[owner]
			node.Context = true
			kept.add(node)
		}
	}
	for _, edge := range s.edges {
		if kept.node(edge.From) != nil && kept.node(edge.To) != nil {
			kept.edges = append(kept.edges, edge)
		}
	}
	return kept
}

// List is the start of a list that may be long.
type List[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

// listed is how many items a List holds.
const listed = 100

// listOf converts the first items of a slice.
func listOf[From, To any](all []From, convert func(From) To) List[To] {
	list := List[To]{Items: make([]To, min(len(all), listed)), Total: len(all)}
	for i := range list.Items {
		list.Items[i] = convert(all[i])
	}
	return list
}

func same[T any](item T) T { return item }
