// Package snapshot holds the objects of a cluster at one moment, and a record of what could not be seen. It does no I/O and
// reads no clock: packages dump and live read a Snapshot, and snapshottest makes one from inline YAML. A Snapshot is
// immutable, and callers must not modify anything that it returns.
//
// Objects. Every [Object] has its metadata. Find one with [Snapshot.Get] or [Snapshot.Find], and many
// with [Snapshot.Objects], [Snapshot.OfKind], [Snapshot.In] and [Snapshot.InNamespace]; all lists are
// ordered by kind, namespace and name. [Snapshot.Resolve] finds what kubectl's arguments name.
//
// Bodies. The rest of an object is stored compactly, and decoded anew by each call of [As],
// [Object.Decode] or [Object.Unstructured]. A live read holds only the bodies that [Needs] asks for.
// Secrets' values are not held.
//
// Ownership. [Snapshot.Owners] says what became of the owner that each reference names, and
// [Snapshot.Dependents] looks the other way. [Snapshot.NewGraph] gives a graph to change.
//
// Kinds. A [Kind] is built in, defined by a CustomResourceDefinition, discovered, or merely seen.
//
// Gaps. An absent object is known not to exist only if [Snapshot.Sees] its kind in its namespace. Otherwise
// [Snapshot.Unseen] gives the reason. [Snapshot.Gaps] lists everything that is missing from a namespace or from the cluster.
package snapshot

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/ownership"
)

// Needs says what a command needs from a live cluster. The zero value reads the metadata of every object in every namespace.
// Where that is forbidden, it reads the user's own namespace.
type Needs struct {
	// Bodies chooses the kinds that are read whole. CustomResourceDefinitions always are.
	Bodies func(*Kind) bool
	// OneNamespace reads only the chosen namespace and the cluster-scoped objects, unless one of
	// Targets is cluster-scoped.
	OneNamespace bool
	// Targets are the command's arguments. One whose kind may not be listed is read by name, and a
	// Namespace among them counts as the user's own.
	Targets []string
	// Releases reads the Summary of each Helm release in which an object has a resource policy.
	Releases bool
	// Whole chooses more objects to read whole, one by one, given their metadata. It must not read an object's Type.
	Whole func(*Object) bool
}

// BodiesOf returns a Needs.Bodies that chooses the kinds with these names, such as "Pod".
func BodiesOf(names ...string) func(*Kind) bool {
	return func(k *Kind) bool { return slices.Contains(names, k.Name) }
}

// Input is what a reader found.
type Input struct {
	// Objects may hold several copies of one object. New takes ownership of them.
	Objects []*Object
	Record
	// Complete says that every existing object is here, apart from Record.Gaps.
	Complete bool
	// Namespace is given to manifests that need one and name none. The default is "default".
	Namespace string
}

// Snapshot is the objects of one cluster. It is safe for concurrent use.
type Snapshot struct {
	record      Record
	complete    bool
	objects     []*Object
	byUID       map[types.UID]*Object
	byKind      map[*Kind][]*Object
	byNamespace map[string][]*Object
	graph       *ownership.Graph
	kinds       kindSet
	listed      map[Scope]bool
	gaps        map[Scope]Gap
	views       map[view]bool
	presumed    map[types.UID]bool
	// listedSomewhere holds the kinds that a reader listed in any namespace.
	listedSomewhere map[schema.GroupKind]bool
	// unreadable holds a gap for each kind of which a file could not be read, in any namespace.
	unreadable map[schema.GroupKind]Gap
}

// view is one of several kinds that show the same object, as OpenShift's Project shows a Namespace.
type view struct {
	uid  types.UID
	kind *Kind
}

// New indexes what a reader found.
func New(in Input) *Snapshot {
	s := &Snapshot{
		record: in.Record, complete: in.Complete,
		byUID:  make(map[types.UID]*Object, len(in.Objects)),
		byKind: map[*Kind][]*Object{}, byNamespace: map[string][]*Object{}, views: map[view]bool{},
		kinds: newKindSet(in.Kinds, in.Objects), presumed: map[types.UID]bool{},
	}
	s.merge(in.Objects, cmp.Or(in.Namespace, "default"))
	slices.SortFunc(s.objects, Compare)
	for rest := s.objects; len(rest) > 0; {
		kind := rest[0].Type
		n := sort.Search(len(rest), func(i int) bool { return rest[i].Type != kind })
		s.byKind[kind], rest = rest[:n:n], rest[n:]
	}
	s.dropRestatedManifests()
	for _, obj := range s.objects {
		s.byNamespace[obj.Namespace] = append(s.byNamespace[obj.Namespace], obj)
		s.linkByName(obj)
		s.notePresumedOwners(obj)
		obj.Redacted = obj.Redacted || s.holdsPlaceholders(obj)
	}
	s.graph = s.NewGraph()
	s.indexCoverage()
	if s.record.Time.IsZero() {
		s.record.Time = newestTime(s.objects)
	}
	if !s.Discovered() {
		s.serveRetiredVersions()
	}
	return s
}

// Redacted is what troubleshoot.sh leaves in place of a value that it takes out of a support bundle.
const Redacted = "***HIDDEN***"

// redactedUIDPrefix starts the UID that is made up for an object whose own was redacted.
const redactedUIDPrefix = "redacted:"

// merge keeps the best copy of each object.
func (s *Snapshot) merge(objects []*Object, namespace string) {
	for _, obj := range objects {
		obj.Type = s.Kind(obj.GroupVersionKind().GroupKind())
		if !obj.Type.Namespaced {
			obj.Namespace = ""
		} else if obj.Namespace == "" {
			obj.Namespace = namespace
		}
		if obj.UID == "" {
			obj.Manifest = true
			obj.UID = types.UID("manifest:" + obj.Type.Group + "/" + obj.String())
		}
		if strings.Contains(string(obj.UID), Redacted) {
			obj.UID = types.UID(redactedUIDPrefix + obj.Type.Group + "/" + obj.String())
		}
		rival := s.byUID[obj.UID]
		if rival != nil && rival.Type != obj.Type {
			s.views[view{obj.UID, obj.Type}], s.views[view{obj.UID, rival.Type}] = true, true
		}
		if rival == nil || obj.supersedes(rival) {
			s.byUID[obj.UID] = obj
		}
	}
	s.objects = make([]*Object, 0, len(s.byUID))
	for _, obj := range objects {
		if s.byUID[obj.UID] == obj {
			s.objects = append(s.objects, obj)
		}
	}
}

// dropRestatedManifests drops each manifest for which the snapshot also has the live object.
func (s *Snapshot) dropRestatedManifests() {
	restated := func(obj *Object) bool { return s.byUID[obj.UID] == nil }
	for _, obj := range s.objects {
		if obj.Manifest && s.Find(obj.Type.GroupKind(), obj.Namespace, obj.Name) != obj {
			delete(s.byUID, obj.UID)
		}
	}
	if len(s.byUID) == len(s.objects) {
		return
	}
	for kind, objects := range s.byKind {
		s.byKind[kind] = slices.DeleteFunc(slices.Clone(objects), restated)
	}
	s.objects = slices.DeleteFunc(s.objects, restated)
}

// linkByName completes references that have no UID, as in manifests, or a redacted one.
func (s *Snapshot) linkByName(obj *Object) {
	for i, ref := range obj.Owners {
		if ref.UID != "" && !strings.Contains(string(ref.UID), Redacted) {
			continue
		}
		if owner := s.Find(KindOf(ref).GroupKind(), obj.Namespace, ref.Name); owner != nil {
			obj.Owners[i].UID = owner.UID
		}
	}
}

func newestTime(objects []*Object) time.Time {
	var newest time.Time
	for _, obj := range objects {
		newest = later(later(newest, obj.Created), later(obj.DeletionRequested(), obj.touched))
	}
	return newest
}

// Compare orders objects by kind, namespace and name. Of two that share all three, a manifest or
// else the older comes first.
func Compare(a, b *Object) int {
	if a.Type != b.Type {
		return cmp.Or(strings.Compare(a.Type.Name, b.Type.Name), strings.Compare(a.Type.Group, b.Type.Group))
	}
	if order := a.compareName(b.Namespace, b.Name); order != 0 {
		return order
	}
	if a.Manifest != b.Manifest {
		if a.Manifest {
			return -1
		}
		return 1
	}
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.UID, b.UID))
}

// Time is when the snapshot was taken: as recorded, else its newest timestamp. It is zero for
// manifests. Ages are measured from it.
func (s *Snapshot) Time() time.Time { return s.record.Time }

// Objects returns every object.
func (s *Snapshot) Objects() []*Object { return s.objects }

// Get returns the object that has the UID, or nil.
func (s *Snapshot) Get(uid types.UID) *Object { return s.byUID[uid] }

// Find returns the object with that name, or nil. A cluster-scoped kind ignores the namespace.
func (s *Snapshot) Find(gk schema.GroupKind, namespace, name string) *Object {
	kind := s.Kind(gk)
	if kind == nil {
		return nil
	}
	if !kind.Namespaced {
		namespace = ""
	}
	objects := s.byKind[kind]
	after := sort.Search(len(objects), func(i int) bool { return objects[i].compareName(namespace, name) > 0 })
	if after == 0 || objects[after-1].compareName(namespace, name) != 0 {
		return nil
	}
	return objects[after-1]
}

// OfKind returns the objects of a kind, in every namespace.
func (s *Snapshot) OfKind(gk schema.GroupKind) []*Object { return s.byKind[s.Kind(gk)] }

// In returns the objects of a kind in one namespace.
func (s *Snapshot) In(gk schema.GroupKind, namespace string) []*Object {
	objects := s.OfKind(gk)
	from := sort.Search(len(objects), func(i int) bool { return objects[i].Namespace >= namespace })
	to := sort.Search(len(objects), func(i int) bool { return objects[i].Namespace > namespace })
	return objects[from:to:to]
}

// InNamespace returns the objects in a namespace; for "", the cluster-scoped ones.
func (s *Snapshot) InNamespace(namespace string) []*Object {
	return slices.Clip(s.byNamespace[namespace])
}

// Dependents returns the objects that have a reference to the UID, whatever its standing, in a new
// slice.
func (s *Snapshot) Dependents(uid types.UID) []*Object {
	var found []*Object
	for _, dependent := range s.graph.Dependents(uid) {
		found = append(found, s.byUID[dependent.UID])
	}
	return found
}

// Graph returns the graph of all the objects, to read.
func (s *Snapshot) Graph() *ownership.Graph { return s.graph }

// NewGraph returns a graph of all the objects that the caller may change, by putting copies in it.
func (s *Snapshot) NewGraph() *ownership.Graph {
	graph := &ownership.Graph{}
	for _, obj := range s.objects {
		graph.Put(&obj.Object, func(types.UID) {})
	}
	return graph
}
