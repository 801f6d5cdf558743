package links

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Member names an object in an inventory.
type Member struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

func memberOf(obj *snapshot.Object) Member {
	return Member{obj.Type.GroupKind(), obj.Namespace, obj.Name}
}

// Inventory is what Argo CD or Flux manages on behalf of one object, and what deleting that object does to it.
type Inventory struct {
	// Members are those that were seen in this cluster.
	Members []*snapshot.Object
	// Unseen counts the others, which may be in another cluster.
	Unseen int
	// UnseenPruned are those of the others that may exist, and that are deleted unless they are marked to be kept.
	UnseenPruned []Member
	// Local means that the tool is known to deploy to this cluster.
	Local bool
	// Heals means that the tool recreates a member that is deleted.
	Heals bool

	// Finalizer is the tool's own. Its cleanup only deletes Pruned, and only if Cascades is set.
	Finalizer string
	Cascades  bool
	Policy    metav1.DeletionPropagation
	// Pruned are the members that are not marked to be kept.
	Pruned []*snapshot.Object
	// NotKept are those of Pruned with a Helm keep annotation that is not known to be in the stored manifest.
	NotKept []*snapshot.Object
	// Unconfirmed are the members for which Argo CD awaits a confirmation before it deletes any.
	Unconfirmed []Member
	// Remedy says, as an imperative clause, what to do before the delete so that the members stay.
	Remedy string
}

// Deletes reports whether deleting the object may delete anything that it manages.
func (in *Inventory) Deletes() bool {
	return in.Cascades && (len(in.Pruned)+in.Unseen > 0 || len(in.Members) == 0)
}

// InventoryKinds returns the kinds that have an Inventory.
func InventoryKinds() []schema.GroupKind {
	return []schema.GroupKind{Application, Kustomization, HelmRelease}
}

// Tools answers questions about Helm, Argo CD and Flux in one snapshot. It is not safe for concurrent use.
type Tools struct {
	snap        *snapshot.Snapshot
	inventories map[*snapshot.Object]*Inventory
	// tracked indexes objects by the Application that their annotation names, and installed by their HelmRelease.
	tracked, installed func() map[string][]*snapshot.Object
	// localClusters has the names that Argo CD's cluster Secrets give to this cluster.
	localClusters func() []string
	// records has each Helm release's newest record, by the namespace that stores it.
	records func() map[Release]*snapshot.Object
	// manifests caches manifestOf, by release record.
	manifests map[*snapshot.Object]map[Member]bool
}

// NewTools returns a Tools. It builds each index on first use.
func NewTools(snap *snapshot.Snapshot) *Tools {
	index := func(keyOf func(*snapshot.Object) string) func() map[string][]*snapshot.Object {
		return sync.OnceValue(func() map[string][]*snapshot.Object {
			objects := map[string][]*snapshot.Object{}
			for _, obj := range snap.Objects() {
				if key := keyOf(obj); key != "" {
					objects[key] = append(objects[key], obj)
				}
			}
			return objects
		})
	}
	return &Tools{
		snap: snap, inventories: map[*snapshot.Object]*Inventory{}, manifests: map[*snapshot.Object]map[Member]bool{},
		tracked: index(trackingApplication), installed: index(installingHelmRelease),
		localClusters: sync.OnceValue(func() []string { return localClusters(snap) }),
		records:       sync.OnceValue(func() map[Release]*snapshot.Object { return newestRecords(snap) }),
	}
}

// InventoryOf returns what an object manages, or nil if it is not of InventoryKinds. The result is shared.
func (t *Tools) InventoryOf(obj *snapshot.Object) *Inventory {
	in := t.inventories[obj]
	switch {
	case in != nil:
		return in
	case obj.Is(Application):
		in = t.application(obj)
	case obj.Is(Kustomization):
		in = t.kustomization(obj)
	case obj.Is(HelmRelease):
		in = t.helmRelease(obj)
	default:
		return nil
	}
	if !obj.Terminating && (trackingApplication(obj) != "" || isAppliedByFlux(obj)) {
		in.Remedy += " (in its source, since GitOps applies it too and would undo an edit)"
	}
	t.inventories[obj] = in
	return in
}

func (t *Tools) find(member Member) *snapshot.Object {
	return t.snap.Find(member.Kind, member.Namespace, member.Name)
}

// gather sets Members, Unseen and UnseenPruned. The members are the marked objects, plus the listed ones. Unless the
// inventory is Local, a listed one must also pass isHere.
func (t *Tools) gather(in *Inventory, marked []*snapshot.Object, listed []Member, isHere func(*snapshot.Object) bool) {
	known := map[*snapshot.Object]bool{}
	for _, obj := range marked {
		known[obj] = true
	}
	in.Members = slices.Clone(marked)
	for _, member := range listed {
		switch obj := t.find(member); {
		case known[obj]:
		case obj == nil && in.Local && t.snap.Sees(member.Kind, member.Namespace):
			in.Unseen++ // It is gone.
		case obj == nil || !in.Local && !isHere(obj):
			in.Unseen++
			in.UnseenPruned = append(in.UnseenPruned, member)
		default:
			known[obj], in.Members = true, append(in.Members, obj)
		}
	}
}
