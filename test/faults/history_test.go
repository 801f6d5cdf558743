//go:build e2e

package faults

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
	"k8s.io/apimachinery/pkg/types"
)

const keys = 4

// contents is the value under each key, or 0 where there is no object. No value is written twice, so a
// value also stands for its resourceVersion.
type contents [keys]int

type verb string

// The writes all have a condition: the absence of the object, its resourceVersion, or a JSON patch's test.
const (
	verbGet    verb = "get"
	verbList   verb = "list"
	verbCreate verb = "create"
	verbUpdate verb = "update"
	verbPatch  verb = "patch"
	verbDelete verb = "delete"
)

type outcome string

const (
	succeeded outcome = "succeeded"
	absent    outcome = "absent"
	// refused is AlreadyExists, Conflict, or a failed test.
	refused outcome = "refused"
	// unknown is a write that may take effect at any later time, or never.
	unknown outcome = "unknown"
)

// operation is one request and its response. A write would change its key from base to value.
type operation struct {
	verb             verb
	key, base, value int
	outcome          outcome
	read             contents
	// revision is that of a list, or of the object that a write returned.
	revision         int64
	called, answered time.Duration
}

func (op operation) writes() bool { return op.verb != verbGet && op.verb != verbList }

func byCall(a, b operation) int { return cmp.Compare(a.called, b.called) }

// sighting is a value as a response or a watch event showed it.
type sighting struct {
	value    int
	uid      types.UID
	revision int64
}

// change is a watch event. value is the last one of a deleted object.
type change struct {
	event      string
	key, value int
	revision   int64
	received   time.Duration
}

// stream is what a watcher saw after one list, over any number of connections.
type stream struct {
	from    int64
	initial contents
	changes []change
	// until is the revision up to which it must be complete.
	until int64
}

// history is all that the clients of one store sent and saw.
type history struct {
	operations []operation
	sightings  []sighting
	streams    []*stream
}

func (h history) check() error {
	// The first violation is the most informative.
	for _, check := range []func() error{h.checkIdentities, h.checkRevisions, h.checkLinearizable, h.checkStreams} {
		if err := check(); err != nil {
			return fmt.Errorf("bad history: %w", err)
		}
	}
	return nil
}

// checkIdentities requires each value to keep one UID and a resourceVersion of its own.
func (h history) checkIdentities() error {
	byValue, byRevision := map[int]sighting{}, map[int64]sighting{}
	for _, s := range h.sightings {
		for _, earlier := range []sighting{byValue[s.value], byRevision[s.revision]} {
			if earlier != (sighting{}) && earlier != s {
				return fmt.Errorf("both %+v and %+v were seen", earlier, s)
			}
		}
		byValue[s.value], byRevision[s.revision] = s, s
	}
	return nil
}

// checkRevisions requires that revisions never decrease from one request to a later one.
func (h history) checkRevisions() error {
	calls := slices.DeleteFunc(slices.Clone(h.operations), func(op operation) bool { return op.revision == 0 })
	byAnswer := slices.Clone(calls)
	slices.SortFunc(calls, byCall)
	slices.SortFunc(byAnswer, func(a, b operation) int { return cmp.Compare(a.answered, b.answered) })
	var newest operation
	for _, op := range calls {
		for ; len(byAnswer) > 0 && byAnswer[0].answered < op.called; byAnswer = byAnswer[1:] {
			if byAnswer[0].revision > newest.revision {
				newest = byAnswer[0]
			}
		}
		if op.revision < newest.revision || op.writes() && op.revision == newest.revision {
			return fmt.Errorf("the revision went back: %+v came after %+v", op, newest)
		}
	}
	return nil
}

// modelState is over after the last answer, when the unknown writes that never happened are accounted for.
// If they could also pass as refused, the search would try every subset of them.
type modelState struct {
	contents
	over bool
}

func step(s modelState, op operation) (bool, modelState) {
	switch {
	case s.over:
		return op.outcome == unknown, s
	case op.verb == "":
		return true, modelState{over: true}
	case op.verb == verbList:
		return op.read == s.contents, s
	case op.verb == verbGet:
		return op.read[op.key] == s.contents[op.key], s
	case s.contents[op.key] == op.base:
		s.contents[op.key] = op.value
		return op.outcome == succeeded || op.outcome == unknown, s
	case s.contents[op.key] == 0:
		return op.outcome == absent, s
	}
	return op.outcome == refused, s
}

func (h history) checkLinearizable() error {
	// A write that a watcher saw has happened by then, whatever its client was told.
	witnessed := map[int]time.Duration{}
	for _, s := range h.streams {
		for _, c := range s.changes {
			witnessed[c.value] = min(c.received, cmp.Or(witnessed[c.value], c.received))
		}
	}
	sighted, deleting := map[int]bool{}, map[int]bool{}
	for _, s := range h.sightings {
		sighted[s.value] = true
	}
	timeline := []porcupine.Operation{{Input: operation{}, Call: math.MaxInt64 - 2, Return: math.MaxInt64 - 1}}
	for _, op := range slices.SortedFunc(slices.Values(h.operations), byCall) {
		switch seen, ok := witnessed[op.value]; {
		case op.outcome != unknown:
		case ok:
			op.outcome, op.answered = succeeded, seen
		case sighted[op.value]:
			op.answered = math.MaxInt64
		case op.verb == verbDelete && !deleting[op.base]: // The first can stand for the others.
			op.answered, deleting[op.base] = math.MaxInt64, true
		default:
			continue // Only a value that was seen can be replaced, so the last list would have shown this one.
		}
		timeline = append(timeline, porcupine.Operation{Input: op, Call: int64(op.called), Return: int64(op.answered)})
	}
	model := porcupine.Model{
		Init: func() any { return modelState{} },
		Step: func(state, input, _ any) (bool, any) { return step(state.(modelState), input.(operation)) },
	}
	result, info := porcupine.CheckOperationsVerbose(model, timeline, *waitTimeout)
	if result == porcupine.Ok {
		return nil
	}
	longest := slices.MaxFunc(append(info.PartialLinearizations()[0], nil), func(a, b []int) int { return len(a) - len(b) })
	var reached modelState
	for _, i := range longest {
		_, reached = step(reached, timeline[i].Input.(operation))
		timeline[i].Return = math.MaxInt64
	}
	first := slices.MinFunc(timeline, func(a, b porcupine.Operation) int { return cmp.Compare(a.Return, b.Return) })
	return fmt.Errorf("not linearizable (%s): after %d operations the store holds %v, which does not explain %+v",
		result, len(longest), reached.contents, first.Input)
}

func (h history) checkStreams() error {
	written := map[int]operation{}
	for _, op := range h.operations {
		if op.value != 0 && (op.outcome == succeeded || op.outcome == unknown) {
			written[op.value] = op
		}
	}
	for _, s := range h.streams {
		if err := s.check(h.operations, written); err != nil {
			return fmt.Errorf("the watch from revision %d %w", s.from, err)
		}
	}
	return nil
}

// check replays the stream: each event must follow from the last of its key, and the result must agree
// with every write and list of that time.
func (s *stream) check(operations []operation, written map[int]operation) error {
	revisions, states := []int64{s.from}, []contents{s.initial}
	for i, c := range s.changes {
		now := states[i]
		op, sent := written[c.value]
		switch {
		case c.revision <= revisions[i]:
			return fmt.Errorf("is out of order: %+v came after revision %d", c, revisions[i])
		case !sent:
			return fmt.Errorf("shows %+v, which was refused or never sent", c)
		case c.event == "DELETED" && now[c.key] == c.value:
			now[c.key] = 0
		case c.event != "DELETED" && now[c.key] == op.base && (c.event == "ADDED") == (op.base == 0):
			now[c.key] = c.value
		default:
			return fmt.Errorf("has a gap: %+v cannot follow %v", c, now)
		}
		revisions, states = append(revisions, c.revision), append(states, now)
	}
	for _, op := range operations {
		if op.revision < s.from || op.revision > s.until {
			continue
		}
		i, exact := slices.BinarySearch(revisions, op.revision)
		if !exact {
			i--
		}
		if op.verb == verbList && op.read != states[i] || op.writes() && states[i][op.key] != op.value {
			return fmt.Errorf("has a gap: it shows %v at the revision of %+v", states[i], op)
		}
	}
	return nil
}
