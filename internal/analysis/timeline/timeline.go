// Package timeline records the ownership changes that a watch has seen, in order: creations, deletions, and changes
// to finalizers and owner references. It does no I/O and reads no clock.
package timeline

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	// Kept is the minimum number of changes that a Log retains. It drops older ones in batches.
	Kept = 50_000
	// quiet is the pause that ends an episode.
	quiet = 2 * time.Second
)

// Change is one write to one object.
type Change struct {
	// Before is nil for a new object, and After is nil for a removed one. Their Type is not set.
	Before, After *snapshot.Object
	// Seen is when the watch reported it.
	Seen time.Time
	// Earlier and Later are the notes of what happened just before it, and after it if it is the last change.
	Earlier, Later []string
	// number counts the changes of a Log, in the order of their arrival.
	number int
	// revision is the resourceVersion, or zero if the watch missed the change and a relist found it.
	revision uint64
}

// Object returns the latest form of the changed object.
func (c Change) Object() *snapshot.Object { return cmp.Or(c.After, c.Before) }

// Missed reports whether no watch saw the change, so that its place in the order is not known.
func (c Change) Missed() bool { return c.revision == 0 }

// Log is a bounded history. It is safe for concurrent use, and its zero value is ready.
type Log struct {
	mu      sync.Mutex
	changes []Change
	count   int
	notes   []note
}

// A note is something other than a write, such as an injected fault, that happened when the cluster was at a revision.
type note struct {
	revision uint64
	text     string
}

// Note puts a line of text after the change with a revision. Notes must come in order.
func (l *Log) Note(revision uint64, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes = append(l.notes, note{revision, text})
}

// Record keeps a change if it concerns ownership or deletion.
func (l *Log) Record(before, after *snapshot.Object, resourceVersion string, seen time.Time) {
	change := Change{Before: before, After: after, Seen: seen}
	if snapshot.Current(change.Object().GroupVersionKind().GroupKind()) == snapshot.Event || len(change.Phrases()) == 0 {
		return
	}
	change.revision, _ = strconv.ParseUint(resourceVersion, 10, 64) // Without a number, the order is not known.
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.changes) == Kept+Kept/4 {
		l.changes = slices.Clone(l.changes[Kept/4:])
	}
	l.count++
	change.number = l.count
	l.changes = append(l.changes, change)
}

// Episode is a run of changes with no long pause in it, such as one cascade.
type Episode struct {
	// ID stays the same as the episode grows.
	ID    int
	Began time.Time
	// Changes are in the order in which the cluster made them.
	Changes []Change
}

// activity decides when an episode ends: after a pause, unless one of its Pods is still within its grace period.
type activity struct {
	last, graceEnds time.Time
	stopping        map[types.UID]bool
}

func (a *activity) add(change Change) {
	a.last = change.Seen
	obj := change.Object()
	if change.After == nil || obj.Grace == 0 {
		delete(a.stopping, obj.UID)
		return
	}
	a.stopping[obj.UID] = true
	if ends := change.Seen.Add(pods.Seconds(obj.Grace)); ends.After(a.graceEnds) {
		a.graceEnds = ends
	}
}

func (a *activity) endedBy(now time.Time) bool {
	return now.Sub(a.last) >= quiet && (len(a.stopping) == 0 || now.Sub(a.graceEnds) >= quiet)
}

// Episodes returns the history of a namespace and of the cluster-scoped objects, or for "" all of it.
// The oldest comes first.
func (l *Log) Episodes(namespace string) []Episode {
	l.mu.Lock()
	changes, notes := l.changes, l.notes // These arrays are only appended to.
	l.mu.Unlock()
	var episodes []Episode
	var busy activity
	for _, change := range changes {
		if in := change.Object().Namespace; namespace != "" && in != "" && in != namespace {
			continue
		}
		if episodes == nil || busy.endedBy(change.Seen) {
			episodes, busy = append(episodes, Episode{ID: change.number, Began: change.Seen}), activity{stopping: map[types.UID]bool{}}
		}
		open := &episodes[len(episodes)-1]
		open.Changes = append(open.Changes, change)
		busy.add(change)
	}
	var newest *Change
	for _, episode := range episodes {
		orderByRevision(episode.Changes)
		for i := range episode.Changes {
			for newest = &episode.Changes[i]; len(notes) > 0 && notes[0].revision < newest.revision; notes = notes[1:] {
				newest.Earlier = append(newest.Earlier, notes[0].text)
			}
		}
	}
	for ; newest != nil && len(notes) > 0; notes = notes[1:] {
		newest.Later = append(newest.Later, notes[0].text)
	}
	return episodes
}

// orderByRevision sorts changes by resourceVersion, since the watches of different kinds race with each other.
// A missed change stays where it arrived, and nothing moves past it.
func orderByRevision(changes []Change) {
	for len(changes) > 0 {
		end := slices.IndexFunc(changes, Change.Missed)
		if end < 0 {
			end = len(changes)
		}
		slices.SortStableFunc(changes[:end], func(a, b Change) int { return cmp.Compare(a.revision, b.revision) })
		changes = changes[min(end+1, len(changes)):]
	}
}
