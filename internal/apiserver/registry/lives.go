package registry

import (
	"errors"
	"fmt"
	"sync"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// Life is one object, from its creation to its removal.
type Life struct {
	Kind *catalog.Kind
	// Object has the latest metadata. Do not change it.
	catalog.Object
	Gone bool
}

// String returns Kind/namespace/name.
func (l Life) String() string { return l.Kind.Name + "/" + l.GetNamespace() + "/" + l.GetName() }

// Lives records the order in which objects were created, which their timestamps are too coarse to tell.
type Lives struct {
	mu  sync.Mutex
	all []Life
	// present gives the place in all of each key that exists.
	present map[string]int
	// undecoded holds the latest writes by place, so that a writer pays only for a map's entry.
	undecoded map[int][]byte
	err       error
}

// RecordLives starts a record of every object but Events, with those that exist now.
func (r *Registry) RecordLives() *Lives {
	lives := &Lives{present: map[string]int{}, undecoded: map[int][]byte{}}
	r.db.Observe(func(commit memory.Commit) {
		if kind := r.kindAt(commit.Prefix); kind != nil && kind.Policy != catalog.Ignored {
			lives.observe(kind, commit)
		}
	})
	return lives
}

func (l *Lives) observe(kind *catalog.Kind, commit memory.Commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place, known := l.present[commit.Key]
	if !known {
		place = len(l.all)
		l.all, l.present[commit.Key] = append(l.all, Life{Kind: kind}), place
	}
	l.undecoded[place] = commit.Value
	if commit.Deleted {
		l.decode(place) // Or every object that ever went would be held whole.
		l.all[place].Gone = true
		delete(l.present, commit.Key)
	}
}

func (l *Lives) decode(place int) {
	life := &l.all[place]
	obj, err := pendingChange{kind: life.Kind, value: l.undecoded[place]}.decode(false)
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("decode a stored %s: %w", life.Kind, err))
	}
	life.Object = obj
	delete(l.undecoded, place)
}

// Count returns how many lives have begun.
func (l *Lives) Count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.all)
}

// All returns every life so far, oldest first. It shows every write that has returned.
func (l *Lives) All() ([]Life, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for place := range l.undecoded {
		l.decode(place)
	}
	return append([]Life(nil), l.all...), l.err
}
