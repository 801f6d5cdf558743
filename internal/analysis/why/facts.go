package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
)

// overdueAfter is how long a built-in controller may take over a step before it counts as overdue.
const overdueAfter = 15 * time.Second

// facts are the indexes of a snapshot, each built on first use.
type facts struct {
	snap      *snapshot.Snapshot
	admission func() *availability.Admission
	apis      func() []availability.API
	events    func() map[types.UID][]event
	uses      *usage.Index
	// garbage caches isGarbage.
	garbage     map[*snapshot.Object]bool
	tools       *tools.Set
	terminating func() []*snapshot.Object
}

func newFacts(snap *snapshot.Snapshot) *facts {
	return &facts{
		snap:  snap,
		tools: tools.New(snap),
		terminating: sync.OnceValue(func() []*snapshot.Object {
			return slices.DeleteFunc(slices.Clone(snap.Objects()), func(obj *snapshot.Object) bool { return !obj.Terminating })
		}),
		admission: sync.OnceValue(func() *availability.Admission { return availability.NewAdmission(snap) }),
		apis:      sync.OnceValue(func() []availability.API { return availability.APIs(snap) }),
		events:    sync.OnceValue(func() map[types.UID][]event { return indexEvents(snap) }),
		uses:      usage.NewIndex(snap), garbage: map[*snapshot.Object]bool{},
	}
}

// event has the fields of both core/v1 and events.k8s.io/v1 Events.
type event struct {
	Type, Reason, Message, Note string
	InvolvedObject, Regarding   struct{ UID types.UID }
	LastTimestamp               time.Time
}

func (e event) String() string { return fmt.Sprintf("Event %s: %s", e.Reason, e.Message) }

// indexEvents keeps the newest Event of each reason for each object, newest first.
func indexEvents(snap *snapshot.Snapshot) map[types.UID][]event {
	var all []event
	for _, obj := range snap.OfKind(snapshot.Event) {
		var e event
		if obj.Decode(&e) {
			e.Message, e.LastTimestamp = cmp.Or(e.Message, e.Note), cmp.Or(e.LastTimestamp, obj.Created)
			all = append(all, e)
		}
	}
	slices.SortStableFunc(all, func(a, b event) int { return b.LastTimestamp.Compare(a.LastTimestamp) })
	index := map[types.UID][]event{}
	for _, e := range all {
		uid := cmp.Or(e.InvolvedObject.UID, e.Regarding.UID)
		if !slices.ContainsFunc(index[uid], func(known event) bool { return known.Reason == e.Reason }) {
			index[uid] = append(index[uid], e)
		}
	}
	return index
}

// eventsOf returns a new slice. A kubelet's Events give its Node's name in place of the UID.
func (f *facts) eventsOf(obj *snapshot.Object) []event {
	if obj.Is(snapshot.For[*corev1.Node]()) && string(obj.UID) != obj.Name {
		return slices.Concat(f.events()[obj.UID], f.events()[types.UID(obj.Name)])
	}
	return slices.Clone(f.events()[obj.UID])
}

func (f *facts) warnings(obj *snapshot.Object) []event {
	return slices.DeleteFunc(f.eventsOf(obj), func(e event) bool { return e.Type != corev1.EventTypeWarning })
}

type condition struct{ Type, Status, Reason, Message string }

func (c condition) String() string {
	text := "condition " + c.Type + "=" + c.Status
	if c.Reason != "" {
		text += " (" + c.Reason + ")"
	}
	return strings.TrimSuffix(text+": "+c.Message, ": ")
}

// conditionsOf reads status.conditions of any object, which may be nil.
func conditionsOf(obj *snapshot.Object) []condition {
	var body struct {
		Status struct{ Conditions []condition }
	}
	if obj != nil {
		obj.Decode(&body)
	}
	return body.Status.Conditions
}

// conditionOf returns the zero value if there is no such condition.
func conditionOf(obj *snapshot.Object, name string) condition {
	for _, c := range conditionsOf(obj) {
		if c.Type == name {
			return c
		}
	}
	return condition{}
}

// longAgo reports whether the controllers have had time to react to something. A plain dump does not say when
// it was taken, so the answer for one is always yes.
func (f *facts) longAgo(then time.Time) bool {
	return !f.snap.Discovered() || f.snap.Time().Sub(then) >= overdueAfter
}

func (f *facts) overdue(obj *snapshot.Object) bool { return obj.Terminating && f.longAgo(obj.Deletion) }

func (f *facts) since(then time.Time) string {
	return duration.HumanDuration(max(f.snap.Time().Sub(then), 0))
}

// terminatingNamespace returns an object's namespace if that is terminating, else nil.
func (f *facts) terminatingNamespace(obj *snapshot.Object) *snapshot.Object {
	if namespace := f.snap.NamespaceNamed(obj.Namespace); namespace != nil && namespace.Terminating {
		return namespace
	}
	return nil
}

// name formats an object for a sentence.
func name(obj *snapshot.Object) string {
	return obj.Kind + " " + strings.TrimPrefix(obj.Namespace+"/"+obj.Name, "/")
}
