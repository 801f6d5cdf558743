// Package recorder remembers every object that a cluster has had, for the leak checks and failure reports of kinshiptest.
package recorder

import (
	"errors"
	"fmt"
	"sync"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Life is one object, from its creation to its removal.
type Life struct {
	Kind *catalog.Kind
	// Object holds the latest metadata. Do not modify it.
	catalog.Object
	Gone bool
}

// String returns Kind/namespace/name.
func (l Life) String() string { return l.Kind.Name + "/" + l.GetNamespace() + "/" + l.GetName() }

// Lives lists objects in order of creation. Their timestamps are too coarse to give that order.
type Lives struct {
	mu  sync.Mutex
	all []Life
	// present maps the storage key of each existing object to its index in all.
	present map[string]int
	// undecoded holds each object's latest write by index, so that a write costs only a map entry.
	undecoded map[int]registry.Write
	err       error
}

// Start records every object except Events, beginning with those that exist now.
func Start(reg *registry.Registry) *Lives {
	lives := &Lives{present: map[string]int{}, undecoded: map[int]registry.Write{}}
	reg.ObserveWrites(lives.observe)
	return lives
}

func (l *Lives) observe(write registry.Write) {
	if write.Kind.Policy == catalog.Ignored {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	index, known := l.present[write.Key]
	if !known {
		index = len(l.all)
		l.all = append(l.all, Life{Kind: write.Kind})
		l.present[write.Key] = index
	}
	l.undecoded[index] = write
	if write.Deleted {
		l.decode(index) // Otherwise every deleted object would stay in memory in full.
		l.all[index].Gone = true
		delete(l.present, write.Key)
	}
}

func (l *Lives) decode(index int) {
	life := &l.all[index]
	obj, err := l.undecoded[index].Metadata()
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("decode a stored %s: %w", life.Kind, err))
	}
	life.Object = obj
	delete(l.undecoded, index)
}

// Count returns how many objects have been recorded.
func (l *Lives) Count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.all)
}

// All returns every object so far, oldest first. It reflects every write that has returned.
func (l *Lives) All() ([]Life, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for index := range l.undecoded {
		l.decode(index)
	}
	return append([]Life(nil), l.all...), l.err
}
