package tools

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// Finalizer is a tool's row in the table of finalizers. It takes precedence over a row of Kubernetes' own.
//
// If the rule is External, the controller may run where no snapshot shows it, so it is assumed to work unless its workload
// is seen to be down. Any other controller works only if a workload that runs one of Programs has a ready Pod.
type Finalizer struct {
	finalizers.Rule
	// Programs are the names of its controller's workload, image or command. A name matches whole words between dashes.
	Programs []string
	// ProgramsFor, if set, gives Programs for a kind. A workload that has one of Excludes in its names runs none of them.
	ProgramsFor func(schema.GroupKind) []string
	Excludes    []string
	// Applies, if set, stands in for the rule's Name and Kind.
	Applies func(kind schema.GroupKind, finalizer string) bool
	// Implied means that the controller adds it to every object of the kind, so a plan assumes that a live one will have it.
	Implied bool
	// Cleanup may be nil.
	Cleanup cleaner
}

// A cleaner says what a controller does once the object, which may still be live, has been deleted.
type cleaner = func(s *Set, obj *snapshot.Object, finalizer string) Cleanup

func (f *Finalizer) matches(kind schema.GroupKind, finalizer string) bool {
	if f.Applies != nil {
		return f.Applies(kind, finalizer)
	}
	return f.Matches(kind, finalizer)
}

// runBy returns the controller's program that a workload runs, or "". f may be nil.
func (f *Finalizer) runBy(w *Workload, kind schema.GroupKind) string {
	if f == nil || slices.ContainsFunc(f.Excludes, w.mentions) {
		return ""
	}
	programs := f.Programs
	if f.ProgramsFor != nil {
		programs = f.ProgramsFor(kind)
	}
	if i := slices.IndexFunc(programs, w.mentions); i >= 0 {
		return programs[i]
	}
	return ""
}

// Cleanup is what a controller does, in this order, before it removes its finalizer from one object.
type Cleanup struct {
	// Blocked is set if the controller does nothing until somebody acts: it is paused, wants a confirmation, or keeps failing.
	Blocked *Block
	// LacksCredentials means that the controller cannot start, since one of the object's Credentials is missing.
	LacksCredentials bool
	// AtOnce are the objects that it deletes straight away, and does not wait for.
	AtOnce []*snapshot.Object
	// Waits are the objects that must be gone first, and that the controller does not delete.
	Waits []Wait
	// Deletes are the objects that it then deletes, with Policy. AwaitsDeleted means that it waits until they are gone.
	// Otherwise it waits only until the API server has accepted each delete.
	Deletes       []*snapshot.Object
	Policy        metav1.DeletionPropagation
	AwaitsDeleted bool
	// Waves has the indexes in Deletes, in ascending order, at which it first waits in that way for all the earlier ones.
	Waves []int
	// Destroys is what it destroys outside the cluster, or nil.
	Destroys *Loss
	// Leaves is a noun phrase for what it is set to keep. Skipping says what a removal by hand costs. Both may be empty.
	Leaves, Skipping string
	// Unseen are the gaps that may hide more Waits or Deletes. An entry may be nil.
	Unseen []*snapshot.Gap
}

// deleteInTurn adds objects that are deleted one at a time, each once all the earlier ones are gone.
func (c *Cleanup) deleteInTurn(objects ...*snapshot.Object) {
	c.AwaitsDeleted = true
	for _, obj := range objects {
		if len(c.Deletes) > 0 {
			c.Waves = append(c.Waves, len(c.Deletes))
		}
		c.Deletes = append(slices.Clip(c.Deletes), obj)
	}
}

// Wait is an object that a finalizer waits for.
type Wait struct {
	Object *snapshot.Object
	// Reason says what the object does to the one that waits, such as "uses the class".
	Reason string
	// Until, if set, is one of the object's finalizers. The wait ends once the object is terminating, and does not have it.
	Until string
	// Passing means that another controller deletes the object in due course, so only what holds it then is a cause.
	Passing bool
	// Evidence is a clause, and Error what the object's status reports. Each may be empty.
	Evidence, Error string
	// Remedy says how to end the wait without a delete, and Harm what a delete costs. Each may be empty.
	Remedy, Harm string
	// Evicts means that the controller deletes the object after Remedy.
	Evicts bool
}

// Guard is an object because of which a tool's webhook refuses to delete another.
type Guard struct {
	Object, Protects *snapshot.Object
	// Replays means that the tool repeats a refused delete once the guard has been deleted.
	Replays bool
}

// Field is a field of an object.
type Field struct {
	Object *snapshot.Object
	Path   []string
}

// Block is why a controller does not start or finish its cleanup.
type Block struct {
	// Reason is a clause, such as "its Cluster is paused".
	Reason string
	// Error is what the controller reports, in its own words. It may be empty.
	Error string
	// Failing means that the controller tries and fails. Otherwise it waits on purpose.
	Failing bool
	// Remedy is one or more sentences that say how to let the controller finish. It may be empty.
	Remedy string
	// Annotation, if set, is the annotation whose Value on the object carries out Remedy.
	Annotation, Value string
	// Unset, if set, is the field whose removal carries out Remedy.
	Unset *Field
}

// Loss is something outside the cluster that a cleanup destroys.
type Loss struct {
	// What is a noun phrase, such as "its snapshot on the storage system".
	What string
	// Data means that it holds data.
	Data bool
	// Remedy says, as an imperative clause, what to do before the delete so that it stays. It may be empty.
	Remedy string
}

// Finalization is what becomes of one of a tool's finalizers on one object.
type Finalization struct {
	Rule finalizers.Rule
	Cleanup
	Controller *Controller
	// Proceeds means that the controller can be counted on to carry out the Cleanup: it works, and is not blocked.
	// That is not so if the object is already terminating, and there is nothing that the controller could be waiting for.
	Proceeds bool
}

type finalizerOn struct {
	obj  *snapshot.Object
	name string
}

// row returns nil for a finalizer that is no tool's.
func (s *Set) row(kind *snapshot.Kind, finalizer string) *Finalizer {
	for _, tool := range s.tools {
		for i := range tool.Finalizers {
			if row := &tool.Finalizers[i]; row.matches(kind.GroupKind(), finalizer) {
				return row
			}
		}
	}
	return nil
}

// ControllerFor returns the controller that acts for a manager, or nil if its tool has none.
func (s *Set) ControllerFor(manager *snapshot.Object) *Controller {
	for _, tool := range s.tools {
		for _, row := range tool.Finalizers {
			if row.Kind == manager.Type.GroupKind() {
				return s.ControllerOf(manager, strings.TrimSuffix(row.Name, "*"))
			}
		}
	}
	return nil
}

// FinalizationOf returns nil for a finalizer that is no tool's.
func (s *Set) FinalizationOf(obj *snapshot.Object, finalizer string) *Finalization {
	row := s.row(obj.Type, finalizer)
	if row == nil {
		return nil
	}
	key := finalizerOn{obj, finalizer}
	if known := s.finalizations[key]; known != nil {
		return known
	}
	f := &Finalization{Rule: row.Rule, Controller: s.ControllerOf(obj, finalizer)}
	if row.Cleanup != nil {
		f.Cleanup = row.Cleanup(s, obj, finalizer)
	}
	works := f.Controller.Certain && f.Controller.State == Running || row.External && (!f.Controller.Certain || f.Controller.State != Down)
	waiting := len(f.Waits) > 0 || f.AwaitsDeleted && slices.ContainsFunc(f.Deletes, func(o *snapshot.Object) bool { return o.Terminating })
	able := f.Blocked == nil && !f.LacksCredentials && (!f.Controller.Certain || !s.LacksAccount(f.Controller.Workload))
	f.Proceeds = works && able && (waiting || !obj.Terminating)
	s.finalizations[key] = f
	return f
}

// WaitingFor returns the terminating objects that have a tool's finalizer that waits for obj.
func (s *Set) WaitingFor(obj *snapshot.Object) []*snapshot.Object {
	return s.index("waiters", schema.GroupKind{}, func(waiter *snapshot.Object) (uids []string) {
		if !waiter.Terminating {
			return nil
		}
		for _, finalizer := range waiter.Finalizers {
			f := s.FinalizationOf(waiter, finalizer)
			if f == nil {
				continue
			}
			for _, wait := range f.Waits {
				uids = append(uids, string(wait.Object.UID))
			}
			for i := 0; f.AwaitsDeleted && i < len(f.Deletes); i++ {
				uids = append(uids, string(f.Deletes[i].UID))
			}
		}
		return uids
	})[string(obj.UID)]
}

// ImpliedFinalizers returns those that a live object lacks, and that a working controller is about to add.
func (s *Set) ImpliedFinalizers(obj *snapshot.Object) (implied []string) {
	type impliedOn struct{ kind *snapshot.Kind }
	for _, name := range cached(s, impliedOn{obj.Type}, func() (names []string) {
		for _, tool := range s.tools {
			for _, row := range tool.Finalizers {
				if row.Implied && obj.Is(row.Kind) {
					names = append(names, row.Name)
				}
			}
		}
		return names
	}) {
		if !slices.Contains(obj.Finalizers, name) && s.FinalizationOf(obj, name).Proceeds {
			implied = append(implied, name)
		}
	}
	return implied
}

// GuardsOf returns the guards in which obj is the Object, or the one that is protected.
func (s *Set) GuardsOf(obj *snapshot.Object) []Guard {
	return cached(s, "guards", func() map[*snapshot.Object][]Guard {
		guards := map[*snapshot.Object][]Guard{}
		for _, tool := range s.tools {
			if tool.Guards == nil {
				continue
			}
			for _, guard := range tool.Guards(s) {
				guards[guard.Object] = append(guards[guard.Object], guard)
				guards[guard.Protects] = append(guards[guard.Protects], guard)
			}
		}
		return guards
	})[obj]
}
