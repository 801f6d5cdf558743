package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/timeline"
	"kinship.dev/kinship/internal/analysis/tree"
)

// Replay is one episode of the timeline, stopped at a step.
type Replay struct {
	Drawing Drawing `json:"drawing"`
	// Episodes has the newest first, and Episode is the ID of the one that is drawn.
	Episodes List[EpisodeTitle] `json:"episodes"`
	Episode  int                `json:"episode"`
	// The drawing shows the objects after Step of the episode's Steps changes.
	Step  int `json:"step"`
	Steps int `json:"steps"`
	// Changes are those near the step.
	Changes []ChangeLine `json:"changes"`
}

// EpisodeTitle identifies an episode in the list of episodes.
type EpisodeTitle struct {
	ID    int        `json:"id"`
	Began time.Time  `json:"began"`
	Steps int        `json:"steps"`
	First ChangeLine `json:"first"`
}

// ChangeLine is a change in words.
type ChangeLine struct {
	Ref
	Step int    `json:"step"`
	What string `json:"what"`
	// Missed changes happened while nothing was watching, in an order that is not known.
	Missed bool `json:"missed,omitempty"`
	// Earlier and Later are notes to show above and below it.
	Earlier []string `json:"earlier,omitempty"`
	Later   []string `json:"later,omitempty"`
}

func lineOf(change timeline.Change, step int) ChangeLine {
	return ChangeLine{RefTo(change.Object()), step, strings.Join(change.Phrases(), ", and "), change.Missed(), change.Earlier, change.Later}
}

// Replay draws the episode with an ID, or else the newest, after a step. A negative step is the end.
func (m *Moment) Replay(episodes []timeline.Episode, id, step int, unfolding Unfolding) Replay {
	slices.Reverse(episodes)
	drawn := Replay{Changes: []ChangeLine{}, Episodes: listOf(episodes, func(e timeline.Episode) EpisodeTitle {
		return EpisodeTitle{e.ID, e.Began, len(e.Changes), lineOf(e.Changes[0], 1)}
	})}
	var changes []timeline.Change
	at := max(0, slices.IndexFunc(episodes, func(e timeline.Episode) bool { return e.ID == id }))
	if len(episodes) > 0 {
		drawn.Episode, drawn.Steps, changes = episodes[at].ID, len(episodes[at].Changes), episodes[at].Changes
	}
	drawn.Step = min(step, drawn.Steps)
	if step < 0 {
		drawn.Step = drawn.Steps
	}
	from := max(0, min(drawn.Step-listed/2, drawn.Steps-listed))
	for i := from; i < min(from+listed, drawn.Steps); i++ {
		drawn.Changes = append(drawn.Changes, lineOf(changes[i], i+1))
	}
	drawn.Drawing = m.before(episodes[:at]).replayScene(changes, drawn.Step).Draw(unfolding)
	return drawn
}

// history is one object in an episode.
type history struct {
	// now is the object at the step, or nil if it does not exist then.
	// last is its latest version up to the step, or its first if it is created later.
	now, last *snapshot.Object
	changed   bool
	// owners are all that it had in the episode.
	owners []metav1.OwnerReference
}

func historiesOf(changes []timeline.Change, step int) (ordered []*history) {
	byUID := map[types.UID]*history{}
	for i, change := range changes {
		h := byUID[change.Object().UID]
		if h == nil {
			h = &history{now: change.Before, last: cmp.Or(change.Before, change.After)}
			byUID[h.last.UID], ordered = h, append(ordered, h)
			h.owners = slices.Clone(h.last.Owners)
		}
		if i < step {
			h.now, h.last, h.changed = change.After, change.Object(), true
		}
		for _, ref := range change.Object().Owners {
			if findOwner(h.owners, ref.UID) == nil {
				h.owners = append(h.owners, ref)
			}
		}
	}
	return ordered
}

func findOwner(refs []metav1.OwnerReference, uid types.UID) *metav1.OwnerReference {
	if i := slices.IndexFunc(refs, func(ref metav1.OwnerReference) bool { return ref.UID == uid }); i >= 0 {
		return &refs[i]
	}
	return nil
}

// past is the cluster as it was at the end of an episode.
type past struct {
	*Moment
	// changed has the objects that have changed since, as they were then. Those that were created since are nil.
	changed map[types.UID]*snapshot.Object
}

// before undoes some episodes, which have the newest first.
func (m *Moment) before(episodes []timeline.Episode) past {
	p := past{m, map[types.UID]*snapshot.Object{}}
	for _, episode := range episodes {
		for _, change := range slices.Backward(episode.Changes) {
			p.changed[change.Object().UID] = change.Before
		}
	}
	return p
}

func (p past) get(uid types.UID) *snapshot.Object {
	if then, changed := p.changed[uid]; changed {
		return then
	}
	return p.Get(uid)
}

// addOwner draws an owner that the episode did not change. One that did not exist gets its namesake beside it.
func (p past) addOwner(s *Scene, namespace string, ref metav1.OwnerReference) {
	addUnchanged := func(obj *snapshot.Object) {
		node := nodeOf(obj, tree.Readiness{})
		node.Context = true
		s.add(node)
	}
	if obj := p.get(ref.UID); obj != nil {
		addUnchanged(obj)
		return
	}
	owner := p.Owner(namespace, ref)
	s.add(Node{
		Ref: Ref{string(ref.UID), ref.Kind, namespace, ref.Name}, UID: string(ref.UID), State: State(tree.PresenceOf(owner)), Note: owner.Reason,
	})
	if namesake := owner.Replacement; namesake != nil && p.get(namesake.UID) != nil {
		addUnchanged(p.get(namesake.UID))
	}
}

// replayScene has the same nodes and edges at every step, so that nothing moves. It shows no status,
// since the timeline does not record one.
func (p past) replayScene(changes []timeline.Change, step int) *Scene {
	s, histories := newScene(), historiesOf(changes, step)
	for _, h := range histories {
		node := nodeOf(h.last, tree.Readiness{})
		node.Created = time.Time{}
		if h.now == nil {
			node.Mark, node.State, node.Finalizers = Unborn, "", nil
			if h.changed {
				node.Mark = Gone
			}
		}
		s.add(node)
	}
	for _, h := range histories {
		for _, ref := range h.owners {
			if s.node(string(ref.UID)) == nil {
				p.addOwner(s, h.last.Namespace, ref)
			}
			held := findOwner(h.last.Owners, ref.UID)
			shown := cmp.Or(held, &ref)
			s.edges = append(s.edges, Edge{
				From: string(ref.UID), To: string(h.last.UID), Relation: Owns, Cut: held == nil || h.now == nil,
				Controller: ptr.Deref(shown.Controller, false), Blocking: ptr.Deref(shown.BlockOwnerDeletion, false),
			})
		}
	}
	if step > 0 {
		s.node(string(changes[step-1].Object().UID)).Current = true
	}
	return s
}
