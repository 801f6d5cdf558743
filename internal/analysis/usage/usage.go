// Package usage indexes who uses what: the objects that Pods, workloads, routes, bindings and the like name in their specs.
// Kubernetes enforces few of these references, so a delete succeeds and its users break later.
package usage

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Ref names an object, which need not exist. Namespace is empty if its kind is known to be cluster-scoped.
type Ref struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

func refTo(obj *snapshot.Object) Ref { return Ref{obj.Type.GroupKind(), obj.Namespace, obj.Name} }

// String returns Kind/namespace/name.
func (r Ref) String() string { return r.Kind.Kind + "/" + r.Namespace + "/" + r.Name }

// Use is one object's use of another.
type Use struct {
	User *snapshot.Object
	Used Ref
	Way  Way
	// Optional means that the user works without it.
	Optional bool
	// Idle means that the user will not run again, as a finished Pod will not.
	Idle bool
	// Through is set for an indirect use. It is the role binding or ServiceAccount that names Used.
	Through *snapshot.Object
}

// Needs reports whether the user is harmed if the object is deleted.
func (u Use) Needs() bool { return !u.Optional && !u.Idle }

// A reader finds the uses that objects of some kinds declare.
type reader struct {
	kinds []schema.GroupKind
	// uses are the kinds that it can find. Nil means any.
	uses []schema.GroupKind
	// far means that it can find a use of an object in another namespace.
	far  bool
	read func(*reading)
}

var readers = []reader{
	{kinds: []schema.GroupKind{podKind}, uses: podNeeds, read: readPod},
	{kinds: workloadKinds, uses: append([]schema.GroupKind{serviceKind}, podNeeds...), read: readWorkload},
	{kinds: []schema.GroupKind{accountKind}, uses: []schema.GroupKind{snapshot.Secret}, read: readAccount},
	{kinds: []schema.GroupKind{claimKind}, read: readClaim},
	{
		kinds: []schema.GroupKind{volumeKind}, uses: []schema.GroupKind{snapshot.Secret, storageClassKind, attributesKind},
		far: true, read: readVolume,
	},
	{kinds: []schema.GroupKind{storageClassKind}, uses: []schema.GroupKind{snapshot.Secret}, far: true, read: readStorageClass},
	{kinds: []schema.GroupKind{volumeSnapshotKind}, uses: []schema.GroupKind{snapshotClassKind}, read: readVolumeSnapshot},
	{kinds: []schema.GroupKind{deviceClaimKind, deviceTemplateKind}, uses: []schema.GroupKind{deviceClassKind}, read: readDeviceClaim},
	{kinds: []schema.GroupKind{ingressKind}, read: readIngress},
	{kinds: []schema.GroupKind{ingressClassKind}, far: true, read: readIngressClass},
	{kinds: []schema.GroupKind{openShiftRouteKind}, uses: []schema.GroupKind{serviceKind, snapshot.Secret}, read: readOpenShiftRoute},
	{kinds: gatewayKinds, far: true, read: readGatewayAPI},
	{kinds: bindingKinds, uses: slices.Concat(bindingKinds, roleKinds, []schema.GroupKind{accountKind}), far: true, read: readRoleBinding},
	{kinds: callerKinds, uses: []schema.GroupKind{serviceKind}, far: true, read: readCaller},
	{kinds: autoscalerKinds, read: readAutoscaler},
	{kinds: policyKinds, uses: []schema.GroupKind{snapshot.CustomResourceDefinition}, read: readPolicy},
	{kinds: policyBindingKinds, far: true, read: readPolicyBinding},
	{kinds: []schema.GroupKind{flowSchemaKind}, uses: []schema.GroupKind{priorityLevelKind}, read: readFlowSchema},
}

// readerOf returns the reader of a kind, or nil. Any custom kind that has none of its own may be a workload.
func readerOf(kind *snapshot.Kind) *reader {
	for i := range readers {
		if slices.Contains(readers[i].kinds, kind.GroupKind()) {
			return &readers[i]
		}
	}
	if kind.Origin != snapshot.Builtin {
		return &reader{uses: podNeeds, read: readWorkload}
	}
	return nil
}

// NeedsBody reports whether an Index reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool { return readerOf(kind) != nil }

// Index answers who uses what. It reads only the objects that a question needs, each once. It is not safe for concurrent use.
type Index struct {
	// Ignore, if set before the first question, names objects whose own uses are of no interest. They are not read.
	Ignore func(*snapshot.Object) bool

	snap    *snapshot.Snapshot
	readers map[*snapshot.Kind]*reader
	// declared has what each object that was read declares.
	declared map[*snapshot.Object][]Use
	// users has the uses of the filed objects. asked and loaded record which those are.
	users         map[Ref][]Use
	filed         map[*snapshot.Object]bool
	asked, loaded map[place]bool
	// workloads caches workloadsOf.
	workloads map[*snapshot.Object][]Use

	// The rest are nil until they are needed. claims has the PVCs that end in an ordinal, by the rest of their names.
	claims       map[Ref][]*snapshot.Object
	grants       map[crossing][]*snapshot.Object
	defaultClass *string
}

// place is a kind in a namespace, or in all if that is empty.
type place struct {
	kind      *snapshot.Kind
	namespace string
}

// NewIndex returns the index of a snapshot.
func NewIndex(snap *snapshot.Snapshot) *Index {
	return &Index{
		snap: snap, readers: map[*snapshot.Kind]*reader{}, declared: map[*snapshot.Object][]Use{}, users: map[Ref][]Use{},
		filed: map[*snapshot.Object]bool{}, asked: map[place]bool{}, loaded: map[place]bool{}, workloads: map[*snapshot.Object][]Use{},
	}
}

func (x *Index) readerOf(kind *snapshot.Kind) *reader {
	found, known := x.readers[kind]
	if !known {
		found = readerOf(kind)
		x.readers[kind] = found
	}
	return found
}

// Find returns the object that a Ref names, or nil.
func (x *Index) Find(ref Ref) *snapshot.Object { return x.snap.Find(ref.Kind, ref.Namespace, ref.Name) }

// Declared returns the uses that an object's spec declares. It is their user, except that a role binding also declares
// its ServiceAccounts' use of it.
func (x *Index) Declared(obj *snapshot.Object) []Use {
	reader := x.readerOf(obj.Type)
	if reader == nil {
		return nil
	}
	uses, known := x.declared[obj]
	if !known {
		r := &reading{Index: x, obj: obj}
		reader.read(r)
		uses = r.distinct()
		x.declared[obj] = uses
	}
	return uses
}

// own leaves out of Declared what a ReplicaSet or Job only repeats from the template of its controller.
func (x *Index) own(obj *snapshot.Object) []Use {
	uses, ref := x.Declared(obj), obj.Controller()
	if ref == nil || len(uses) == 0 || !slices.Contains(stampedKinds, obj.Type.GroupKind()) {
		return uses
	}
	controller := x.snap.Get(ref.UID)
	if controller == nil || slices.Contains(stampedKinds, controller.Type.GroupKind()) || x.Ignore != nil && x.Ignore(controller) {
		return uses
	}
	repeated := map[Ref]bool{}
	for _, use := range x.Declared(controller) {
		repeated[use.Used] = true
	}
	return slices.DeleteFunc(slices.Clone(uses), func(use Use) bool { return repeated[use.Used] })
}

// All returns every direct use, in the snapshot's order.
func (x *Index) All() []Use {
	var all []Use
	for _, obj := range x.snap.Objects() {
		all = append(all, x.own(obj)...)
	}
	return all
}

// Direct returns one use for each object that uses obj directly, in no particular order. The result is shared.
func (x *Index) Direct(obj *snapshot.Object) []Use {
	if at := (place{obj.Type, obj.Namespace}); !x.asked[at] {
		x.asked[at] = true
		for _, kind := range x.snap.Kinds() {
			switch reader := x.readerOf(kind); {
			case reader == nil, reader.uses != nil && !slices.Contains(reader.uses, obj.Type.GroupKind()):
			case reader.far:
				x.load(place{kind, ""})
			default:
				x.load(place{kind, obj.Namespace})
			}
		}
	}
	return x.users[refTo(obj)]
}

func (x *Index) load(at place) {
	objects := x.snap.OfKind(at.kind.GroupKind())
	if len(objects) == 0 || x.loaded[at] {
		return
	}
	x.loaded[at] = true
	if at.namespace != "" {
		objects = x.snap.In(at.kind.GroupKind(), at.namespace)
	}
	for _, obj := range objects {
		if x.filed[obj] || x.Ignore != nil && x.Ignore(obj) {
			continue
		}
		x.filed[obj] = true
		for _, use := range x.own(obj) {
			x.users[use.Used] = append(x.users[use.Used], use)
		}
	}
}

// Users returns one use for each user of an object, in the snapshot's order. It follows a role to the ServiceAccounts that
// are bound to it, and those accounts' permissions and pull secrets to the workloads that run as them.
func (x *Index) Users(obj *snapshot.Object) []Use {
	direct := x.Direct(obj)
	uses := slices.Clone(direct)
	for _, first := range direct {
		accounts := []Use{first}
		if first.Way == Binds {
			accounts = x.Direct(first.User)
			for _, use := range accounts {
				uses = append(uses, Use{User: use.User, Used: first.Used, Way: use.Way, Through: first.User})
			}
		}
		for _, account := range accounts {
			if !account.User.Is(accountKind) || !account.Needs() {
				continue
			}
			for _, use := range x.workloadsOf(account.User) {
				uses = append(uses, Use{User: use.User, Used: first.Used, Way: account.Way, Through: first.User})
			}
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return cmp.Or(snapshot.Compare(a.User, b.User), byNeed(a, b)) })
	return slices.CompactFunc(uses, func(a, b Use) bool { return a.User == b.User })
}

// workloadsOf returns what runs as a ServiceAccount, without the Pods that another of those controls.
func (x *Index) workloadsOf(account *snapshot.Object) []Use {
	uses, known := x.workloads[account]
	if !known {
		uses = Outermost(x.snap, slices.DeleteFunc(slices.Clone(x.Direct(account)), func(use Use) bool { return !use.Needs() }))
		x.workloads[account] = uses
	}
	return uses
}

// Outermost leaves out each use whose user is controlled by another of the users, as a Deployment's Pods are.
func Outermost(snap *snapshot.Snapshot, uses []Use) []Use {
	users := map[*snapshot.Object]bool{}
	for _, use := range uses {
		users[use.User] = true
	}
	// A Pod is at most this far below a workload. The limit also ends a cycle.
	const levels = 3
	outermost := slices.DeleteFunc(slices.Clone(uses), func(use Use) bool {
		above := use.User
		for range levels {
			ref := above.Controller()
			if ref == nil {
				return false
			}
			if above = snap.Get(ref.UID); above == nil || users[above] {
				return above != nil
			}
		}
		return false
	})
	if len(outermost) == 0 {
		return uses
	}
	return outermost
}

// byNeed puts a need before any other use.
func byNeed(a, b Use) int {
	switch {
	case a.Needs() == b.Needs():
		return 0
	case a.Needs():
		return -1
	}
	return 1
}

// reading collects the uses that one object declares.
type reading struct {
	*Index
	obj  *snapshot.Object
	idle bool
	uses []Use
}

// need records a need of an object in the user's namespace.
func (r *reading) need(way Way, kind schema.GroupKind, name string) {
	r.use(way, Ref{Kind: kind, Name: name}, false)
}

// use records a use. A Ref with no namespace is in the user's, and one with no name is ignored.
func (r *reading) use(way Way, ref Ref, optional bool) {
	if ref.Name == "" {
		return
	}
	ref.Kind, ref.Namespace = snapshot.Current(ref.Kind), cmp.Or(ref.Namespace, r.obj.Namespace)
	if kind := r.snap.Kind(ref.Kind); kind != nil && !kind.Namespaced {
		ref.Namespace = ""
	}
	r.uses = append(r.uses, Use{User: r.obj, Used: ref, Way: way, Optional: optional, Idle: r.idle})
}

// distinct keeps one use for each user and object: the first need, or else the first use.
func (r *reading) distinct() []Use {
	type pair struct {
		user *snapshot.Object
		used Ref
	}
	slices.SortStableFunc(r.uses, byNeed)
	seen := map[pair]bool{}
	return slices.DeleteFunc(r.uses, func(use Use) bool {
		known := seen[pair{use.User, use.Used}]
		seen[pair{use.User, use.Used}] = true
		return known
	})
}
