//go:build e2e

package faults

import (
	"strings"
	"testing"
	"time"
)

// soundHistory creates, updates and deletes a key. The update's answer is lost, and so is a create that never happens.
func soundHistory() history {
	h := history{
		operations: []operation{
			{verb: verbCreate, value: 1, outcome: succeeded, revision: 11},
			{verb: verbCreate, value: 2, outcome: refused},
			{verb: verbUpdate, base: 1, value: 3, outcome: unknown},
			{verb: verbGet, outcome: succeeded, read: contents{1}},
			{verb: verbList, outcome: succeeded, read: contents{3}, revision: 13},
			{verb: verbDelete, base: 1, outcome: refused},
			{verb: verbDelete, base: 3, outcome: succeeded},
			{verb: verbCreate, value: 4, outcome: unknown},
			{verb: verbPatch, base: 3, value: 5, outcome: absent},
			{verb: verbList, outcome: succeeded, revision: 15},
		},
		sightings: []sighting{{1, "a", 11}, {1, "a", 11}, {3, "a", 12}},
		streams: []*stream{{from: 10, until: 15, changes: []change{
			{"ADDED", 0, 1, 11, time.Hour}, {"MODIFIED", 0, 3, 12, time.Hour}, {"DELETED", 0, 3, 14, time.Hour},
		}}},
	}
	for i := range h.operations {
		h.operations[i].called, h.operations[i].answered = time.Duration(2*i), time.Duration(2*i+1)
	}
	return h
}

func TestCheckerAcceptsASoundHistory(t *testing.T) { must(t, soundHistory().check()) }

func TestCheckerFindsEachAnomaly(t *testing.T) {
	for _, anomaly := range []struct {
		name, want string
		cause      func(*history, *stream)
	}{
		{"a lost write", "not linearizable", func(h *history, _ *stream) { h.operations[3].read = contents{} }},
		{"a stale read", "not linearizable", func(h *history, _ *stream) { h.operations[9].read = contents{3} }},
		{"a second create", "not linearizable", func(h *history, _ *stream) { h.operations[1].outcome = succeeded }},
		{"an ignored precondition", "not linearizable", func(h *history, _ *stream) { h.operations[5].outcome = succeeded }},
		{"an event of a write that is lost", "not linearizable", func(h *history, s *stream) {
			s.changes = append(s.changes, change{"ADDED", 0, 4, 16, h.operations[7].answered})
		}},
		{"a new UID", "were seen", func(h *history, _ *stream) { h.sightings[1].uid = "b" }},
		{"a revision used twice", "were seen", func(h *history, _ *stream) { h.sightings[2].revision = 11 }},
		{"a revision that goes back", "went back", func(h *history, _ *stream) { h.operations[9].revision = 12 }},
		{"a repeated event", "out of order", func(_ *history, s *stream) { s.changes[1] = s.changes[0] }},
		{"a missing first event", "has a gap", func(_ *history, s *stream) { s.changes = s.changes[1:] }},
		{"a missing last event", "has a gap", func(_ *history, s *stream) { s.changes = s.changes[:2] }},
		{"an event of a refused write", "was refused", func(_ *history, s *stream) { s.changes[1].value = 2 }},
	} {
		h := soundHistory()
		anomaly.cause(&h, h.streams[0])
		if err := h.check(); err == nil || !strings.Contains(err.Error(), anomaly.want) {
			t.Errorf("%s gives %v, not %q", anomaly.name, err, anomaly.want)
		}
	}
}
