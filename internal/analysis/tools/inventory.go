package tools

import (
	"cmp"
	"slices"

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

// Mark is a manager that an object's own labels or annotations name. It need not exist.
type Mark struct {
	Kind, Namespace, Name string
	// Reason says what the manager does to the object, and how that is known.
	Reason string
}

// Inventory is what a tool manages on behalf of one object, and what deleting that object does to it.
type Inventory struct {
	// Kind is the Kind of the Marks that name this manager.
	Kind string
	// Relation says what the manager does to a member, such as "applies it, through Flux".
	Relation string
	// Members are those that were seen in this cluster.
	Members []*snapshot.Object
	// Unseen counts the others, which may be in another cluster.
	Unseen int
	// UnseenPruned are those of the others that may exist, and that are deleted unless they are marked to be kept.
	UnseenPruned []Member
	// Local means that the tool is known to deploy to this cluster.
	Local bool
	// Restores are the members that the tool recreates if they are deleted.
	Restores []*snapshot.Object

	// Finalizer is the tool's own. Its cleanup only deletes Pruned, and only if Cascades is set.
	Finalizer string
	Cascades  bool
	Policy    metav1.DeletionPropagation
	// Pruned are the members that are not marked to be kept.
	Pruned []*snapshot.Object
	// NotKept are those of Pruned with a Helm keep annotation that is not known to be in the stored manifest.
	NotKept []*snapshot.Object
	// Remedy says, as an imperative clause, what to do before the delete so that the members stay.
	Remedy string

	// Pruning is what the tool does to members that leave its source, as if they all did. Set.Prune narrows it.
	Pruning Pruning
	// Applying is how it writes the objects that its source has. The zero value patches them.
	Applying Applying
	// Namespace is given to the source's objects that name none. If ForcesNamespace is set, it is given to all.
	Namespace       string
	ForcesNamespace bool
}

// Pruning is what a tool does to the members that its source no longer has.
type Pruning struct {
	// Deletes are deleted, with Policy. Spared stay, because they or their manager say so.
	Deletes, Spared []*snapshot.Object
	Policy          metav1.DeletionPropagation
	// Unseen may be deleted too, but were not seen or are in another cluster.
	Unseen []Member
	// Awaits is what must happen first, as a clause such as "somebody syncs it with pruning". It is empty if the tool
	// prunes by itself.
	Awaits string
}

// Deletes reports whether deleting the object may delete anything that it manages.
func (in *Inventory) Deletes() bool {
	return in.Cascades && (len(in.Pruned)+in.Unseen > 0 || len(in.Members) == 0)
}

// Managers returns the objects that have an Inventory.
func (s *Set) Managers() (managers []*snapshot.Object) {
	for _, tool := range s.tools {
		if tool.Managers != nil {
			managers = append(managers, tool.Managers(s)...)
		}
	}
	return managers
}

// Marks returns the managers that an object's own labels and annotations name.
func (s *Set) Marks(obj *snapshot.Object) (marks []Mark) {
	for _, tool := range s.tools {
		if tool.Marks != nil {
			marks = append(marks, tool.Marks(obj)...)
		}
	}
	return slices.DeleteFunc(marks, func(mark Mark) bool { return mark.Name == "" })
}

// InventoryOf returns what an object manages, or nil if it is no manager.
func (s *Set) InventoryOf(obj *snapshot.Object) *Inventory {
	if in := s.inventories[obj]; in != nil {
		return in
	}
	for _, tool := range s.tools {
		if tool.Inventory == nil {
			continue
		}
		if in := tool.Inventory(s, obj); in != nil {
			if !obj.Terminating && (isAppliedByArgo(obj) || isAppliedByFlux(obj)) {
				in.Remedy += " (in its source, since GitOps applies it too and would undo an edit)"
			}
			s.inventories[obj] = in
			return in
		}
	}
	return nil
}

// Place returns where the tool applies an object of its source.
func (s *Set) Place(in *Inventory, member Member) Member {
	member.Kind = snapshot.Current(member.Kind)
	switch kind := s.snap.Kind(member.Kind); {
	case member.Kind == snapshot.Namespace && in.ForcesNamespace:
		member.Namespace, member.Name = "", in.Namespace // Kustomize renames it.
	case kind != nil && !kind.Namespaced:
		member.Namespace = ""
	case in.ForcesNamespace:
		member.Namespace = in.Namespace
	default:
		member.Namespace = cmp.Or(member.Namespace, in.Namespace)
	}
	return member
}

// Prune returns what the tool does to an inventory's members once its source has exactly the desired objects.
func (s *Set) Prune(in *Inventory, desired []Member) Pruning {
	wanted := map[Member]bool{}
	for _, member := range desired {
		member = s.Place(in, member)
		wanted[member] = true
		if s.snap.Kind(member.Kind) == nil {
			wanted[Member{Kind: member.Kind, Name: member.Name}] = true // The kind may be cluster-scoped.
		}
	}
	stays := func(obj *snapshot.Object) bool { return wanted[memberOf(obj)] }
	p := in.Pruning
	p.Deletes, p.Spared = slices.DeleteFunc(slices.Clone(p.Deletes), stays), slices.DeleteFunc(slices.Clone(p.Spared), stays)
	p.Unseen = slices.DeleteFunc(slices.Clone(p.Unseen), func(member Member) bool { return wanted[member] })
	return p
}

// split sorts objects into those that are deleted and those that are spared.
func split(objects []*snapshot.Object, spares func(*snapshot.Object) bool) (deleted, spared []*snapshot.Object) {
	for _, obj := range objects {
		if spares(obj) {
			spared = append(spared, obj)
		} else {
			deleted = append(deleted, obj)
		}
	}
	return deleted, spared
}

func (s *Set) find(member Member) *snapshot.Object {
	return s.snap.Find(member.Kind, member.Namespace, member.Name)
}

// gather sets Members, Unseen and UnseenPruned. The members are the marked objects, plus the listed ones. Unless the
// inventory is Local, a listed one must also pass isHere.
func (s *Set) gather(in *Inventory, marked []*snapshot.Object, listed []Member, isHere func(*snapshot.Object) bool) {
	known := map[*snapshot.Object]bool{}
	for _, obj := range marked {
		known[obj] = true
	}
	in.Members = slices.Clone(marked)
	for _, member := range listed {
		switch obj := s.find(member); {
		case known[obj]:
		case obj == nil && in.Local && s.snap.Sees(member.Kind, member.Namespace):
			in.Unseen++ // It is gone.
		case obj == nil || !in.Local && !isHere(obj):
			in.Unseen++
			in.UnseenPruned = append(in.UnseenPruned, member)
		default:
			known[obj], in.Members = true, append(in.Members, obj)
		}
	}
}
