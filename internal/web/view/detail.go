package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Detail is all that is shown of one object.
type Detail struct {
	Node        Node              `json:"node"`
	Deleted     time.Time         `json:"deleted,omitzero"`
	Owners      []Reference       `json:"owners"`
	Dependents  List[Reference]   `json:"dependents"`
	Links       List[Link]        `json:"links"`
	Conditions  []Condition       `json:"conditions"`
	Events      List[Event]       `json:"events"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	YAML        string            `json:"yaml"`
	// Release is the Helm release that it belongs to, if any.
	Release Release `json:"release,omitzero"`
	// Omitted says what the YAML lacks, if anything.
	Omitted string `json:"omitted,omitempty"`
}

// Reference is the other end of an owner reference. An owner that is not there has no ID, and a Fault.
type Reference struct {
	Ref
	UID        types.UID `json:"uid"`
	Controller bool      `json:"controller,omitempty"`
	Blocking   bool      `json:"blocking,omitempty"`
	Fault      string    `json:"fault,omitempty"`
}

// Link is the other end of a link. If Inward is set, the link starts there.
type Link struct {
	Ref
	Relation links.Relation `json:"relation"`
	Inward   bool           `json:"inward,omitempty"`
}

// Condition is one of a status's conditions.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Event is an Event of either API group.
type Event struct {
	Time    time.Time `json:"time,omitzero"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Detail describes an object. whole is the same object, with its body if that could be read.
func (m *Moment) Detail(obj, whole *snapshot.Object) (Detail, error) {
	detail := Detail{
		Node: m.NodeOf(obj), Deleted: obj.DeletionRequested(), Owners: []Reference{}, Events: listOf(m.eventsOf(obj), same),
		Labels: obj.Labels, Annotations: obj.Annotations, Release: m.releaseOf(obj),
		Links: listOf(links.Of(m.Snapshot, obj), func(link links.Link) Link {
			if link.To == obj {
				return Link{RefTo(link.From), link.Relation, true}
			}
			return Link{RefTo(link.To), link.Relation, false}
		}),
		Dependents: listOf(m.Dependents(obj.UID), func(dependent *snapshot.Object) Reference {
			ref := findOwner(dependent.Owners, obj.UID)
			return Reference{RefTo(dependent), dependent.UID, ptr.Deref(ref.Controller, false), ptr.Deref(ref.BlockOwnerDeletion, false), ""}
		}),
	}
	for _, owner := range m.Owners(obj) {
		ref := owner.Ref
		line := Reference{
			Ref: Ref{Kind: ref.Kind, Name: ref.Name}, UID: ref.UID, Fault: owner.Reason,
			Controller: ptr.Deref(ref.Controller, false), Blocking: ptr.Deref(ref.BlockOwnerDeletion, false),
		}
		if owner.Verdict == snapshot.Found {
			line.Ref = RefTo(owner.Object)
		}
		detail.Owners = append(detail.Owners, line)
	}
	var body struct {
		Status struct{ Conditions []Condition }
	}
	whole.Decode(&body)
	detail.Conditions = append([]Condition{}, body.Status.Conditions...)
	switch {
	case obj.Is(snapshot.Secret):
		detail.Omitted = "A Secret's values are left out, and so are those of most of its annotations."
	case whole.Redacted:
		detail.Omitted = "The snapshot left most values out."
	case !whole.HasBody():
		detail.Omitted = "Only the metadata could be read."
	}
	exported := whole.ForExport().Unstructured()
	if value, applied := obj.Annotations[corev1.LastAppliedConfigAnnotation]; applied && value == "" {
		detail.Annotations = maps.Clone(obj.Annotations)
		detail.Annotations[corev1.LastAppliedConfigAnnotation] = "(not kept here; kubectl apply view-last-applied shows it)"
		detail.Omitted = strings.TrimSpace(detail.Omitted + " The annotation last-applied-configuration is left out.")
		unstructured.RemoveNestedField(exported.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	text, err := yaml.Marshal(exported.Object)
	detail.YAML = string(text)
	return detail, err
}

// eventsOf returns an object's Events, newest first.
func (m *Moment) eventsOf(obj *snapshot.Object) (events []Event) {
	for _, event := range m.In(snapshot.Event, cmp.Or(obj.Namespace, corev1.NamespaceDefault)) {
		var body struct {
			InvolvedObject, Regarding   corev1.ObjectReference
			Type, Reason, Message, Note string
			LastTimestamp               time.Time
		}
		event.Decode(&body)
		about := cmp.Or(body.InvolvedObject, body.Regarding)
		// A kubelet gives a Node's name as its UID.
		byName := (about.UID == "" || string(about.UID) == about.Name) && about.Kind == obj.Kind && about.Name == obj.Name
		if about.UID == obj.UID || byName {
			events = append(events, Event{cmp.Or(body.LastTimestamp, event.Created), body.Type, body.Reason, cmp.Or(body.Message, body.Note)})
		}
	}
	slices.Reverse(events) // Within a second, the names are in the order of creation.
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return events
}
