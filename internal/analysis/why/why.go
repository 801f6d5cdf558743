// Package why explains one object of a snapshot: what it comes from, what keeps it from working, and
// if it is terminating, what holds it and how to release it. It does no I/O and reads no clock.
package why

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Ref names an object.
type Ref struct {
	// Object is Kind/namespace/name.
	Object     string    `json:"object"`
	APIVersion string    `json:"apiVersion"`
	UID        types.UID `json:"uid,omitempty"`
}

func refTo(obj *snapshot.Object) Ref {
	ref := Ref{Object: obj.String(), APIVersion: obj.APIVersion}
	if !obj.Manifest {
		ref.UID = obj.UID
	}
	return ref
}

// State says whether an object is being deleted, and whether that is stuck.
type State string

// The states.
const (
	Live State = "live"
	// Terminating means that no cause was seen, so the deletion should finish by itself.
	Terminating State = "terminating"
	Stuck       State = "stuck"
)

// Answer is the whole explanation of an object. Its strings may contain text from the cluster.
type Answer struct {
	Ref
	State   State     `json:"state"`
	Time    time.Time `json:"time,omitzero"`
	Deleted time.Time `json:"deleted,omitzero"`
	// Origins is an outline that starts at the object and leads to its owners and managers.
	Origins []Hop `json:"origins"`
	// Users are the objects that use it.
	Users []User `json:"users"`
	// Path is an outline that starts at a terminating object and leads down to each cause.
	Path []Hop `json:"path"`
	// Causes hold a terminating object. They are in the order in which to deal with them.
	Causes []*Cause `json:"causes"`
	// Problems keep a live object, or something that it owns, from working.
	Problems []Problem `json:"problems"`
	Notes    []string  `json:"notes"`
	// NotSeen lists what could not be read, and may hide further causes.
	NotSeen []string `json:"notSeen"`
}

// Hop is one line of an outline. Its parent is the last line before it with a smaller Depth.
type Hop struct {
	Ref
	Depth int `json:"depth"`
	// Reason says how the object relates to its parent.
	Reason string `json:"reason"`
	// Code is set where the line stands for a cause.
	Code Code `json:"code,omitempty"`
	// Repeated means that the object's children were listed earlier.
	Repeated bool `json:"repeated,omitempty"`
}

// Cause is one root cause.
type Cause struct {
	Code Code `json:"code"`
	Ref
	Diagnosis Diagnosis `json:"diagnosis,omitempty"`
	Reason    string    `json:"reason"`
	// Latent means that it holds nothing yet, but will once the other causes have been dealt with.
	Latent   bool     `json:"latent,omitempty"`
	Evidence []string `json:"evidence"`
	// Advice has the least destructive step first.
	Advice []Step `json:"advice"`
	// holds is where the walk first met it.
	holds *visit
}

// Problem is one reason why a live object does not work.
type Problem struct {
	Code Code `json:"code"`
	Ref
	Reason   string   `json:"reason"`
	Evidence []string `json:"evidence"`
	Advice   []Step   `json:"advice"`
}

// Options adapt the suggested commands to their reader.
type Options struct {
	// Flags are the kubectl flags that select the cluster, such as --context and its value.
	Flags []string
}

// NeedsBody reports whether Explain reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	return kind.Origin != snapshot.Builtin || availability.NeedsBody(kind) || links.NeedsBody(kind) || slices.Contains([]string{
		"Namespace", "Node", "Event", "Lease", "PersistentVolume", "StorageClass", "ResourceClaim", "ServiceCIDR",
		"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job",
		"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding",
	}, kind.Name)
}

// inquiry is the state of one call of Explain.
type inquiry struct {
	*facts
	commands
	target *snapshot.Object
	answer *Answer
	said   map[string]bool
	// everyKind remembers the results of seesEveryKind.
	everyKind map[string]bool
	// predictions caches those that several steps may share.
	predictions map[predictionKey]*prediction
}

func newInquiry(snap *snapshot.Snapshot, target *snapshot.Object, answer *Answer, options Options) *inquiry {
	q := (&inquiry{facts: newFacts(snap), commands: commands{options.Flags}, everyKind: map[string]bool{}}).about(target)
	q.answer = answer
	return q
}

// about returns an inquiry into another object, which shares this one's facts but has an answer of its own.
func (q *inquiry) about(target *snapshot.Object) *inquiry {
	return &inquiry{
		facts: q.facts, commands: q.commands, target: target, answer: &Answer{},
		said: map[string]bool{}, everyKind: q.everyKind, predictions: map[predictionKey]*prediction{},
	}
}

// Explain explains one object of the snapshot.
func Explain(snap *snapshot.Snapshot, target *snapshot.Object, options Options) *Answer {
	answer := &Answer{
		Ref: refTo(target), State: Live, Time: snap.Time(), Deleted: target.DeletionRequested(),
		Path: []Hop{}, Causes: []*Cause{}, Problems: []Problem{}, Notes: []string{}, NotSeen: []string{},
	}
	q := newInquiry(snap, target, answer, options)
	answer.Origins, answer.Users = q.origins(target), q.usersOf(target)
	if target.Terminating {
		answer.State = Terminating
		newWalk(q).run(target)
	} else {
		q.findProblems()
	}
	if len(answer.Causes) > 0 {
		answer.State = Stuck
	}
	q.assessSteps()
	return answer
}

func (q *inquiry) note(sentence string) { q.once(&q.answer.Notes, sentence) }

func (q *inquiry) once(list *[]string, text string) {
	if !q.said[text] {
		q.said[text] = true
		*list = append(*list, text)
	}
}

// sees reports whether all the gaps are nil. It adds the others to the answer's NotSeen.
func (q *inquiry) sees(gaps ...*snapshot.Gap) bool {
	all := true
	for _, gap := range gaps {
		if gap != nil {
			all = false
			q.once(&q.answer.NotSeen, gap.String())
		}
	}
	return all
}

// seesEveryKind is like sees, for every kind in a namespace. An empty namespace means the whole cluster.
func (q *inquiry) seesEveryKind(namespace string) bool {
	if q.snap.Partial() {
		q.once(&q.answer.NotSeen, "the dump may lack objects of any kind; if it omits nothing, add --complete")
		return false
	}
	all, known := q.everyKind[namespace]
	if !known {
		gaps := q.snap.Gaps(namespace)
		for i := range gaps {
			q.sees(&gaps[i])
		}
		all = len(gaps) == 0
		q.everyKind[namespace] = all
	}
	return all
}
