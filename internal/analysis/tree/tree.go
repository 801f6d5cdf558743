// Package tree extracts the ownership graph from a snapshot, around some objects or for a whole namespace.
// The result is a graph and not strictly a tree, since objects may have several owners and form cycles.
package tree

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Presence says whether a node's object is there.
type Presence string

// The presences.
const (
	Present Presence = "present"
	// Absent owners are those that the garbage collector treats as deleted.
	Absent Presence = "absent"
	// Unknown owners could not be seen, or cannot be looked up.
	Unknown Presence = "unknown"
)

// PresenceOf says whether an owner is there.
func PresenceOf(owner snapshot.Owner) Presence {
	switch owner.Verdict {
	case snapshot.Found:
		return Present
	case snapshot.Missing, snapshot.Replaced, snapshot.Misnamed, snapshot.OtherNamespace:
		return Absent
	}
	return Unknown
}

// Node is an object, or an owner that appears only in an owner reference.
type Node struct {
	// ID is the node's index in Tree.Nodes.
	ID         int       `json:"id"`
	Object     string    `json:"object"`
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid,omitempty"`
	Presence   Presence  `json:"presence"`
	// Reason explains an owner that is not present.
	Reason string `json:"reason,omitempty"`
	Target bool   `json:"target,omitempty"`
	// Linked marks an object that only a link brought in.
	Linked bool `json:"linked,omitempty"`
	Readiness
	Created time.Time `json:"created,omitzero"`
	// Deleted is when the deletion of a terminating object was asked for.
	Deleted    time.Time `json:"deleted,omitzero"`
	Finalizers []string  `json:"finalizers,omitempty"`
}

// Edge is an owner reference, between the nodes with those IDs.
type Edge struct {
	Owner      int  `json:"owner"`
	Dependent  int  `json:"dependent"`
	Controller bool `json:"controller"`
	Blocking   bool `json:"blocking"`
}

// Link is a relation that is not ownership.
type Link struct {
	From     int            `json:"from"`
	To       int            `json:"to"`
	Relation links.Relation `json:"relation"`
}

// Tree is the result of Build.
type Tree struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
	Links []Link `json:"links"`
	// Unrelated counts the objects in scope that were left out, for having no owner or dependent.
	Unrelated int `json:"unrelated"`
	// NotSeen says what may hide further dependents.
	NotSeen []string `json:"notSeen"`
	// Time is that of the snapshot.
	Time time.Time `json:"time,omitzero"`
	// Objects has each node's object, or nil.
	Objects []*snapshot.Object `json:"-"`
}

// Options choose what a Tree holds.
type Options struct {
	// Targets are shown with all their dependents, and all the owners of any of those.
	// With no targets, the tree covers the whole namespace.
	Targets []*snapshot.Object
	// Namespace is empty for all.
	Namespace string
	Links     bool
	// MoreLinks are drawn beside those that Links finds.
	MoreLinks []links.Link
	// Readiness, if set, replaces ReadinessOf, so that the caller can cache it.
	Readiness func(*snapshot.Object) Readiness
	// Unrelated keeps objects that have no owner or dependent.
	Unrelated bool
}

type builder struct {
	Tree
	snap *snapshot.Snapshot
	ids  map[*snapshot.Object]int
	// named has the owners that are not present, by node name and UID.
	named     map[[2]string]int
	readiness func(*snapshot.Object) Readiness
}

// Build returns the tree that the options ask for.
func Build(snap *snapshot.Snapshot, options Options) *Tree {
	b := &builder{
		Tree: Tree{Nodes: []Node{}, Edges: []Edge{}, Links: []Link{}, NotSeen: []string{}, Time: snap.Time()},
		snap: snap, ids: map[*snapshot.Object]int{}, named: map[[2]string]int{}, readiness: options.Readiness,
	}
	if b.readiness == nil {
		b.readiness = ReadinessOf
	}
	var all []links.Link
	if options.Links {
		all = append(links.All(snap, options.Targets...), options.MoreLinks...)
	}
	var skipped []*snapshot.Object
	scope := options.Namespace
	if len(options.Targets) > 0 {
		scope = b.addFamilies(options.Targets)
	} else {
		skipped = b.addScope(options, all)
	}
	b.addOwners()
	b.addLinks(all)
	for _, obj := range skipped {
		if _, linked := b.ids[obj]; !linked {
			b.Unrelated++
		}
	}
	if snap.Partial() {
		b.NotSeen = append(b.NotSeen, "the dump may be partial, and lack some dependents")
	}
	for _, gap := range snap.Gaps(scope) {
		if gap.Cause != snapshot.NotInDump {
			b.NotSeen = append(b.NotSeen, gap.String())
		}
	}
	return &b.Tree
}

// addFamilies adds the targets and all their dependents. It returns the namespace that dependents can be in, or "" for any.
func (b *builder) addFamilies(targets []*snapshot.Object) (scope string) {
	scope = targets[0].Namespace
	for _, target := range targets {
		b.Nodes[b.add(target)].Target = true
		if target.Namespace != scope {
			scope = ""
		}
	}
	for i := 0; i < len(b.Objects); i++ { //nolint:intrange // The slice grows.
		owner := b.Objects[i]
		for _, dependent := range b.snap.Dependents(owner.UID) {
			b.add(dependent)
		}
	}
	return scope
}

// addScope adds the objects of the namespace, and returns the unrelated ones that it skipped.
func (b *builder) addScope(options Options, all []links.Link) (skipped []*snapshot.Object) {
	linking := map[*snapshot.Object]bool{}
	for _, link := range all {
		linking[link.From] = true
	}
	objects := b.snap.Objects()
	if options.Namespace != "" {
		objects = b.snap.InNamespace(options.Namespace)
	}
	for _, obj := range objects {
		switch {
		case obj.Is(snapshot.Event):
		case options.Unrelated || len(obj.Owners) > 0 || obj.Terminating || linking[obj] || len(b.snap.Dependents(obj.UID)) > 0:
			b.add(obj)
		default:
			skipped = append(skipped, obj)
		}
	}
	return skipped
}

func (b *builder) add(obj *snapshot.Object) int {
	id, known := b.ids[obj]
	if known {
		return id
	}
	id = len(b.Nodes)
	node := Node{
		ID: id, Object: obj.String(), APIVersion: obj.APIVersion, Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name,
		Presence: Present, Readiness: b.readiness(obj), Created: obj.Created, Deleted: obj.DeletionRequested(), Finalizers: obj.Finalizers,
	}
	if !obj.Manifest {
		node.UID = obj.UID
	}
	b.ids[obj], b.Objects, b.Nodes = id, append(b.Objects, obj), append(b.Nodes, node)
	return id
}

// addOwners follows every reference upward, including those of the owners that it adds.
func (b *builder) addOwners() {
	for id := 0; id < len(b.Objects); id++ { //nolint:intrange // The slice grows.
		obj := b.Objects[id]
		if obj == nil {
			continue
		}
		for _, owner := range b.snap.Owners(obj) {
			b.Edges = append(b.Edges, Edge{
				Owner: b.addOwner(obj, owner), Dependent: id,
				Controller: ptr.Deref(owner.Ref.Controller, false), Blocking: ptr.Deref(owner.Ref.BlockOwnerDeletion, false),
			})
		}
	}
}

func (b *builder) addOwner(dependent *snapshot.Object, owner snapshot.Owner) int {
	if owner.Verdict == snapshot.Found {
		return b.add(owner.Object)
	}
	ref := owner.Ref
	node := Node{
		ID: len(b.Nodes), APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name, UID: ref.UID,
		Presence: PresenceOf(owner), Reason: owner.Reason,
	}
	if kind := b.snap.Kind(snapshot.KindOf(ref).GroupKind()); kind == nil || kind.Namespaced {
		node.Namespace = dependent.Namespace
	}
	node.Object = node.Kind + "/" + node.Namespace + "/" + node.Name
	key := [2]string{node.APIVersion + " " + node.Object, string(ref.UID)}
	if id, known := b.named[key]; known {
		return id
	}
	b.named[key], b.Objects, b.Nodes = node.ID, append(b.Objects, nil), append(b.Nodes, node)
	return node.ID
}

// addLinks adds the links that touch the tree, and the PVs of the PVCs that those links reach.
func (b *builder) addLinks(all []links.Link) {
	owned := len(b.Nodes)
	for _, binds := range []bool{false, true} {
		for _, link := range all {
			from, hasFrom := b.ids[link.From]
			to, hasTo := b.ids[link.To]
			if binds == (link.Relation == links.BoundTo) && (hasFrom && (from < owned || binds) || hasTo && to < owned) {
				b.Links = append(b.Links, Link{From: b.add(link.From), To: b.add(link.To), Relation: link.Relation})
			}
		}
	}
	for id := owned; id < len(b.Nodes); id++ {
		b.Nodes[id].Linked = true
	}
}
