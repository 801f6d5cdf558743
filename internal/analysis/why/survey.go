package why

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// stalledAfter is how far past its deadline a deletion counts as stuck even though no cause was seen.
const stalledAfter = 5 * time.Minute

// Survey is all that is stuck or broken in a namespace or a cluster. Its strings may contain text from the cluster.
type Survey struct {
	// Namespace is empty for the whole cluster.
	Namespace string    `json:"namespace,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	Examined  int       `json:"examined"`
	// Causes has those that hold deletions first, in the order in which to deal with them.
	Causes []*RootCause `json:"causes"`
	// Terminating objects have no cause, and should go by themselves.
	Terminating []Ref    `json:"terminating"`
	Notes       []string `json:"notes"`
	NotSeen     []string `json:"notSeen"`
}

// RootCause is a cause or a problem, with all that follows from it.
type RootCause struct {
	// Cause has the evidence and advice for one object.
	Cause
	// Alike are the other objects that have the same cause, such as one controller's finalizer.
	Alike []Ref `json:"alike"`
	// Stuck are the terminating objects that it holds, and Broken the live ones that it keeps from working.
	Stuck  []Ref `json:"stuck"`
	Broken []Ref `json:"broken"`

	// found is the inquiry that first met it.
	found *inquiry
	// held are the objects that it holds directly.
	held   []Ref
	listed map[listing]bool
}

type listing struct {
	list *[]Ref
	ref  Ref
}

// add puts an object on one of the lists, unless it is there.
func (r *RootCause) add(list *[]Ref, ref Ref) {
	if !r.listed[listing{list, ref}] {
		r.listed[listing{list, ref}], *list = true, append(*list, ref)
	}
}

// Count returns how many objects are stuck, and how many are broken.
func (s *Survey) Count() (stuck, broken int) {
	distinct := func(list func(*RootCause) []Ref) int {
		seen := map[Ref]bool{}
		for _, cause := range s.Causes {
			for _, ref := range list(cause) {
				seen[ref] = true
			}
		}
		return len(seen)
	}
	return distinct(func(c *RootCause) []Ref { return c.Stuck }), distinct(func(c *RootCause) []Ref { return c.Broken })
}

// rootKey is what the members of a RootCause have in common.
type rootKey struct {
	code  Code
	about string
}

// surveyor is the state of one call of SurveyOf. Its own inquiry gathers the notes of the others.
type surveyor struct {
	*inquiry
	survey *Survey
	roots  map[rootKey]*RootCause
	// holders has one root cause of each stuck object.
	holders map[*snapshot.Object]*RootCause
	// succeeded caches isSpent, by Job.
	succeeded map[types.UID]bool
}

// SurveyOf examines every object of a namespace, with the Namespace and its PVs. An empty namespace means the whole cluster.
func SurveyOf(snap *snapshot.Snapshot, namespace string, options Options) *Survey {
	objects := scopeOf(snap, namespace)
	s := &surveyor{
		inquiry: newInquiry(snap, nil, &Answer{Notes: []string{}, NotSeen: []string{}}, options),
		roots:   map[rootKey]*RootCause{}, holders: map[*snapshot.Object]*RootCause{}, succeeded: map[types.UID]bool{},
		survey: &Survey{Namespace: namespace, Time: snap.Time(), Examined: len(objects), Causes: []*RootCause{}, Terminating: []Ref{}},
	}
	s.seesEveryKind(namespace)
	s.findStuck(objects)
	s.findBroken(objects)
	rank := func(c *RootCause) int {
		if len(c.Stuck) > 0 {
			return c.Code.urgency()
		}
		return Finalizer.urgency() + 1
	}
	slices.SortStableFunc(s.survey.Causes, func(a, b *RootCause) int {
		return cmp.Or(rank(a)-rank(b), len(b.Stuck)+len(b.Broken)-len(a.Stuck)-len(a.Broken))
	})
	budget := &forecast{}
	for _, cause := range s.survey.Causes {
		budget.inquiry, cause.found.answer.Notes = cause.found, nil
		budget.assess(cause.Advice, cause.holds)
		for _, note := range cause.found.answer.Notes {
			s.note(note)
		}
	}
	s.survey.Notes, s.survey.NotSeen = s.answer.Notes, s.answer.NotSeen
	return s.survey
}

func scopeOf(snap *snapshot.Snapshot, namespace string) []*snapshot.Object {
	if namespace == "" {
		return snap.Objects()
	}
	objects := slices.Clone(snap.InNamespace(namespace))
	if obj := snap.NamespaceNamed(namespace); obj != nil {
		objects = append(objects, obj)
	}
	for _, obj := range snap.OfKind(snapshot.For[*corev1.PersistentVolume]()) {
		var body struct {
			Spec struct{ ClaimRef struct{ Namespace string } }
		}
		if obj.Decode(&body) && body.Spec.ClaimRef.Namespace == namespace {
			objects = append(objects, obj)
		}
	}
	return objects
}

// file adds a cause to its group, which it starts if need be.
func (s *surveyor) file(key rootKey, cause Cause, found *inquiry) *RootCause {
	root := s.roots[key]
	switch {
	case root == nil:
		root = &RootCause{Cause: cause, Alike: []Ref{}, Stuck: []Ref{}, Broken: []Ref{}, found: found, listed: map[listing]bool{}}
		root.listed[listing{&root.Alike, cause.Ref}] = true
		s.roots[key], s.survey.Causes = root, append(s.survey.Causes, root)
	case cause.Object != root.Object:
		root.add(&root.Alike, cause.Ref)
	}
	root.Latent = root.Latent && cause.Latent
	return root
}

func (s *surveyor) gatherGaps(q *inquiry) {
	for _, gap := range q.answer.NotSeen {
		s.once(&s.answer.NotSeen, gap)
	}
}

// findStuck walks down from each terminating object. The walks share what they have finished, so no object is examined twice.
func (s *surveyor) findStuck(objects []*snapshot.Object) {
	terminating := slices.DeleteFunc(slices.Clone(objects), func(obj *snapshot.Object) bool { return !obj.Terminating })
	// A namespace goes first, since its deletion changes what its content waits for.
	others := slices.DeleteFunc(slices.Clone(terminating), (*snapshot.Object).IsNamespace)
	terminating = append(slices.DeleteFunc(terminating, func(obj *snapshot.Object) bool { return !obj.IsNamespace() }), others...)
	shared, waiting := newWalk(s.inquiry), map[Ref][]Ref{}
	for _, obj := range terminating {
		if _, done := shared.closed[obj]; !done {
			w := newWalk(s.about(obj))
			w.closed, w.foreground, w.emptied, w.conversions = shared.closed, shared.foreground, shared.emptied, shared.conversions
			w.run(obj)
			s.fileWalk(w.inquiry, waiting)
		}
		switch {
		case shared.closed[obj]:
		case s.snap.Time().Sub(obj.Deletion) < stalledAfter:
			s.survey.Terminating = append(s.survey.Terminating, refTo(obj))
		default:
			root := s.file(rootKey{code: Stalled}, Cause{
				Code: Stalled, Ref: refTo(obj), Reason: "is still terminating, and no cause was seen",
				Evidence: []string{"it was deleted " + s.since(obj.DeletionRequested()) + " ago"},
				Advice:   []Step{{Text: "See what it waits for, and what could not be seen.", Command: s.why(obj)}},
			}, s.about(obj))
			root.held = append(root.held, refTo(obj))
		}
	}
	for _, root := range s.survey.Causes {
		s.spread(root, waiting)
	}
}

// fileWalk files a walk's causes, and adds to waiting, for each object on its path, the objects that wait for it.
func (s *surveyor) fileWalk(q *inquiry, waiting map[Ref][]Ref) {
	roots := map[causeKey]*RootCause{}
	for _, cause := range q.answer.Causes {
		key := rootKey{cause.Code, cause.Object}
		if cause.Code == Finalizer { // One controller is to blame for all that have its finalizer.
			key.about = string(cause.Diagnosis) + " " + cause.Reason
		}
		roots[causeKey{cause.Code, cause.Object}] = s.file(key, *cause, q)
	}
	var above []Ref
	for _, hop := range q.answer.Path {
		switch above = append(above[:hop.Depth], hop.Ref); {
		case hop.Depth == 0:
		case hop.Code == "":
			waiting[hop.Ref] = append(waiting[hop.Ref], above[hop.Depth-1])
		default:
			root := roots[causeKey{hop.Code, hop.Object}]
			root.held = append(root.held, above[hop.Depth-1])
		}
	}
	s.gatherGaps(q)
}

// spread lists the terminating objects that a cause holds, directly or through others.
func (s *surveyor) spread(root *RootCause, waiting map[Ref][]Ref) {
	seen := map[Ref]bool{}
	for pending := root.held; len(pending) > 0; pending = pending[1:] {
		if ref := pending[0]; !seen[ref] {
			seen[ref], pending = true, append(pending, waiting[ref]...)
			if obj := s.snap.Get(ref.UID); obj == nil || obj.Terminating { // A manifest's Ref has no UID.
				root.Stuck, s.holders[obj] = append(root.Stuck, ref), root
			}
		}
	}
}
