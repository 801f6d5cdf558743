package view

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/why"
)

// Why is what holds an object, or keeps it from working.
type Why struct {
	Drawing Drawing   `json:"drawing"`
	Subject Ref       `json:"subject"`
	State   why.State `json:"state"`
	// Causes are in the order in which to deal with them.
	Causes  List[RootCause] `json:"causes"`
	Origins List[Origin]    `json:"origins"`
	Users   List[Origin]    `json:"users"`
	Notes   []string        `json:"notes"`
	NotSeen []string        `json:"notSeen"`
}

// RootCause is a cause or a problem.
type RootCause struct {
	// Number is its place in the list, from 1. The drawing shows it too.
	Number int      `json:"number"`
	Code   why.Code `json:"code"`
	// Object has no ID if it was not seen.
	Object   Ref        `json:"object"`
	Reason   string     `json:"reason"`
	Latent   bool       `json:"latent,omitempty"`
	Evidence []string   `json:"evidence"`
	Advice   []why.Step `json:"advice"`
	// Reach is set only in a Survey.
	Reach *Reach `json:"reach,omitempty"`
}

// Origin is an owner or a manager, at some distance, or a user.
type Origin struct {
	Ref
	Reason string `json:"reason"`
}

// Why draws the path from an object to its root causes.
func (m *Moment) Why(subject *snapshot.Object, unfolding Unfolding) Why {
	answer := why.Explain(m.Snapshot, subject, why.Options{Flags: m.KubectlFlags})
	var causes []RootCause
	for _, c := range answer.Causes {
		causes = append(causes, m.rootCause(len(causes)+1, c))
	}
	for _, p := range answer.Problems {
		causes = append(causes, RootCause{len(causes) + 1, p.Code, m.refOf(p.Ref), p.Reason, false, p.Evidence, p.Advice, nil})
	}
	var s *Scene
	if len(answer.Path) > 0 {
		s = m.pathScene(answer.Path, causes)
	} else {
		s = m.problemScene(subject, causes)
	}
	s.add(m.NodeOf(subject))
	s.node(string(subject.UID)).Current, s.node(string(subject.UID)).pinned = true, true
	if len(answer.Path) == 0 {
		m.addUsers(s, subject, m.needing(answer.Users))
	}
	origins := answer.Origins[min(1, len(answer.Origins)):] // The first is the subject.
	return Why{
		Drawing: s.Draw(unfolding), Subject: RefTo(subject), State: answer.State, Causes: listOf(causes, same),
		Origins: listOf(origins, func(hop why.Hop) Origin { return Origin{m.refOf(hop.Ref), hop.Reason} }),
		Users:   listOf(answer.Users, func(user why.User) Origin { return Origin{m.refOf(user.Ref), user.Reason} }),
		Notes:   answer.Notes, NotSeen: answer.NotSeen,
	}
}

func (m *Moment) rootCause(number int, c *why.Cause) RootCause {
	return RootCause{number, c.Code, m.refOf(c.Ref), c.Reason, c.Latent, c.Evidence, c.Advice, nil}
}

func (m *Moment) needing(users []why.User) (objects []*snapshot.Object) {
	for _, user := range users {
		if user.Needs {
			objects = append(objects, m.objectOf(user.Ref))
		}
	}
	return objects
}

// objectOf returns nil for an object that was not seen.
func (m *Moment) objectOf(ref why.Ref) *snapshot.Object { return m.Get(types.UID(m.refOf(ref).ID)) }

func (m *Moment) refOf(ref why.Ref) Ref { return m.named(ref.UID, ref.Object) }

// named returns the Ref of an object that an answer gives by UID, and as Kind/namespace/name.
func (m *Moment) named(uid types.UID, object string) Ref {
	if obj := m.Get(uid); obj != nil {
		return RefTo(obj)
	}
	kind, rest, _ := strings.Cut(object, "/")
	namespace, name, _ := strings.Cut(rest, "/")
	if uid == "" { // Answers do not give the made-up UID of a manifest.
		for _, known := range m.Kinds() {
			if obj := m.Find(known.GroupKind(), namespace, name); known.Name == kind && obj != nil {
				return RefTo(obj)
			}
		}
	}
	return Ref{Kind: kind, Namespace: namespace, Name: name}
}

func causeNode(cause RootCause) Node {
	const causesPinned = 4
	number := strconv.Itoa(cause.Number)
	return Node{
		Ref: Ref{ID: "cause:" + number, Kind: "Cause", Name: number + ". " + string(cause.Code)}, Mark: Cause, Note: cause.Reason,
		Status: cause.Object.Kind + " " + cause.Object.Name, pinned: cause.Number <= causesPinned,
	}
}

// pathScene draws an outline as a graph.
func (m *Moment) pathScene(path []why.Hop, causes []RootCause) *Scene {
	type causeKey struct {
		code   why.Code
		object Ref
	}
	byKey := map[causeKey]RootCause{}
	for _, cause := range causes {
		byKey[causeKey{cause.Code, cause.Object}] = cause
	}
	s := newScene()
	var above []string
	for _, hop := range path {
		ref := m.refOf(hop.Ref)
		obj := m.Get(types.UID(ref.ID))
		var node Node
		switch {
		case hop.Code != "":
			node = causeNode(byKey[causeKey{hop.Code, ref}])
		case obj != nil:
			node = m.NodeOf(obj)
			node.Note = hop.Reason
		default:
			ref.ID = "named:" + hop.Object
			node = Node{Ref: ref, State: Unknown, Note: hop.Reason}
		}
		s.add(node)
		if above = append(above[:min(hop.Depth, len(above))], node.ID); len(above) > 1 {
			s.edges = append(s.edges, waitEdge(above[len(above)-2], node.ID, obj))
		}
	}
	return s
}

// waitEdge returns the edge from an object to one that it waits for. It is an Owns edge if there is an owner reference.
func waitEdge(from, to string, awaited *snapshot.Object) Edge {
	if awaited != nil && string(awaited.UID) == to {
		for _, ref := range awaited.Owners {
			if string(ref.UID) == from {
				controller, blocking := ptr.Deref(ref.Controller, false), ptr.Deref(ref.BlockOwnerDeletion, false)
				return Edge{From: from, To: to, Relation: Owns, Controller: controller, Blocking: blocking}
			}
		}
	}
	return Edge{From: from, To: to, Relation: WaitsFor}
}

// problemScene draws a live object's owners and dependents, with each problem below the object that has it.
func (m *Moment) problemScene(subject *snapshot.Object, problems []RootCause) *Scene {
	s := m.families([]*snapshot.Object{subject})
	for _, problem := range problems {
		node, from := causeNode(problem), problem.Object.ID
		if s.node(from) == nil {
			from = string(subject.UID)
		}
		s.add(node)
		s.edges = append(s.edges, Edge{From: from, To: node.ID, Relation: SuffersFrom})
	}
	return s
}
