package ownership

import (
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Graph links objects to their owners by UID. The zero value is an empty graph. Concurrent reads are safe,
// but a write must not overlap with any other use.
type Graph struct {
	nodes map[types.UID]*node
}

// A node stands for a UID that an object has, or that a reference names.
type node struct {
	uid types.UID
	// obj is nil until the object is seen. After the object is removed, it is kept for as long as something refers to it.
	obj     *Object
	removed bool
	// waited is set once the object has been seen in foreground deletion, and is never cleared.
	waited bool
	// named and blocked are scratch space for relink: whether the new references name this node, and whether one of those blocks.
	named, blocked bool
	// owners has one edge for each of obj.Owners, in their order.
	owners     []edge
	dependents []*edge
	// With these counts, an owner of many dependents need not scan them all each time one is removed.
	blockers, liveBlockers int
}

type edge struct {
	dependent, owner *node
	// index is the edge's place in owner.dependents.
	index        int
	blocks, live bool
	// repeats means that an earlier edge of the dependent leads to the same owner.
	repeats bool
}

// present returns the node's object, unless that is unseen or removed.
func (n *node) present() *Object {
	if n == nil || n.removed {
		return nil
	}
	return n.obj
}

// Get returns the object that has the UID, or nil.
func (g *Graph) Get(uid types.UID) *Object { return g.nodes[uid].present() }

// All yields every object, in no order.
func (g *Graph) All() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		for _, n := range g.nodes {
			if obj := n.present(); obj != nil && !yield(obj) {
				return
			}
		}
	}
}

// Removed returns the last state of a removed object that something still refers to, or nil.
func (g *Graph) Removed(uid types.UID) *Object {
	if n := g.nodes[uid]; n != nil && n.removed {
		return n.obj
	}
	return nil
}

// Dependents returns each object that refers to the UID, once, whether or not its owner exists.
func (g *Graph) Dependents(uid types.UID) []*Object {
	return g.nodes[uid].dependentsWhere(func(*edge) bool { return true })
}

func (n *node) dependentsWhere(wanted func(*edge) bool) []*Object {
	if n == nil {
		return nil
	}
	var found []*Object
	for _, e := range n.dependents {
		if !wanted(e) {
			continue
		}
		if !e.repeats {
			found = append(found, e.dependent.obj)
			continue
		}
		first := slices.IndexFunc(e.dependent.owners, func(other edge) bool { return other.owner == n && wanted(&other) })
		if &e.dependent.owners[first] == e {
			found = append(found, e.dependent.obj)
		}
	}
	return found
}

// Put records that an object was created or changed. It calls examine, possibly more than once, with
// each UID that now needs a decision; examine must not use the graph.
func (g *Graph) Put(obj *Object, examine func(types.UID)) {
	n := g.node(obj.UID)
	old := n.present()
	n.obj, n.removed = obj, false
	n.waited = n.waited || obj.waits()
	if old != nil && slices.EqualFunc(old.Owners, obj.Owners, sameReference) {
		for i := range n.owners {
			n.owners[i].setLive(!obj.Terminating)
		}
	} else {
		g.relink(n, examine)
	}
	switch {
	case obj.waits() && !old.waits():
		for _, e := range n.dependents {
			examine(e.dependent.uid)
		}
		examine(obj.UID)
	case obj.terminatesWith(metav1.DeletePropagationOrphan) && !old.terminatesWith(metav1.DeletePropagationOrphan):
		examine(obj.UID)
	}
}

// Remove records that an object has gone, and calls examine as Put does.
func (g *Graph) Remove(uid types.UID, examine func(types.UID)) {
	n := g.nodes[uid]
	if n.present() == nil {
		return
	}
	n.removed = true
	owners := n.owners
	n.owners = nil
	for i := range owners {
		e := &owners[i]
		g.unlink(e)
		if e.owner.present().waits() {
			examine(e.owner.uid)
		}
	}
	for _, e := range n.dependents {
		examine(e.dependent.uid)
	}
	g.dropIfUnused(n)
}

// relink rebuilds the node's edges from its object's current owner references.
func (g *Graph) relink(n *node, examine func(types.UID)) {
	before := n.owners
	n.owners = make([]edge, len(n.obj.Owners))
	doubtful := false
	for i, ref := range n.obj.Owners {
		owner := g.node(ref.UID)
		n.owners[i] = edge{dependent: n, owner: owner, index: len(owner.dependents), blocks: blocks(ref), repeats: owner.named}
		e := &n.owners[i]
		owner.named, owner.blocked = true, owner.blocked || e.blocks
		owner.dependents = append(owner.dependents, e)
		if e.blocks {
			owner.blockers++
		}
		e.setLive(!n.obj.Terminating)
		doubtful = doubtful || !describes(ref, n.obj, owner.present())
	}
	for i := range before {
		e := &before[i]
		g.unlink(e)
		// When a dependent stops blocking, Kubernetes examines the owner even if that is not being deleted,
		// and so may find that the owner's own owner is in foreground deletion.
		owner := e.owner.present()
		liveAndOwned := owner != nil && !owner.Terminating && len(owner.Owners) > 0
		if e.blocks && !e.owner.blocked && (owner.waits() || liveAndOwned) {
			examine(e.owner.uid)
		}
	}
	for _, e := range n.owners {
		e.owner.named, e.owner.blocked = false, false
	}
	if doubtful {
		examine(n.uid)
	}
}

func (g *Graph) unlink(e *edge) {
	e.setLive(false)
	owner := e.owner
	if e.blocks {
		owner.blockers--
	}
	last := len(owner.dependents) - 1
	moved := owner.dependents[last]
	owner.dependents[e.index], moved.index = moved, e.index
	owner.dependents[last] = nil
	owner.dependents = owner.dependents[:last]
	if last == 0 {
		owner.dependents = nil
		g.dropIfUnused(owner)
	}
}

func (e *edge) setLive(live bool) {
	if e.blocks && live != e.live {
		if live {
			e.owner.liveBlockers++
		} else {
			e.owner.liveBlockers--
		}
	}
	e.live = live
}

func (g *Graph) node(uid types.UID) *node {
	n := g.nodes[uid]
	if n == nil {
		if g.nodes == nil {
			g.nodes = map[types.UID]*node{}
		}
		n = &node{uid: uid}
		g.nodes[uid] = n
	}
	return n
}

func (g *Graph) dropIfUnused(n *node) {
	if n.present() == nil && len(n.dependents) == 0 {
		delete(g.nodes, n.uid)
	}
}

// describes reports whether a dependent's reference matches the owner's apiVersion, kind, name and namespace.
func describes(ref metav1.OwnerReference, dependent, owner *Object) bool {
	return owner != nil && ref.APIVersion == owner.APIVersion && ref.Kind == owner.Kind && ref.Name == owner.Name &&
		(owner.Namespace == "" || owner.Namespace == dependent.Namespace)
}

func sameReference(a, b metav1.OwnerReference) bool {
	return a.UID == b.UID && a.Name == b.Name && a.Kind == b.Kind && a.APIVersion == b.APIVersion && blocks(a) == blocks(b)
}
