// Package recorder remembers every object that a cluster has had, for leak checks and failure reports.
package recorder

import (
	"errors"
	"fmt"
	"sync"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	// maxLives bounds the memory that recording takes. Past it, recording stops for good.
	maxLives = 100_000
	// maxUndecoded is the size above which a deleted object is cut down to its metadata at once.
	maxUndecoded = 512
)

var errTooMany = fmt.Errorf("leaks cannot be checked in a cluster that has had more than %d objects", maxLives)

// Life is one object, from its creation to its removal.
type Life struct {
	Kind *catalog.Kind
	// Object holds the latest metadata. Do not modify it.
	catalog.Object
	Gone bool
	// Inherited means that it existed when the cluster started, so that its place says nothing of its age.
	Inherited bool
	// CreatedWhenGone is how many objects had been created when it went.
	CreatedWhenGone int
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
	lives.mu.Lock()
	defer lives.mu.Unlock()
	for i := range lives.all {
		lives.all[i].Inherited = true
	}
	return lives
}

func (l *Lives) observe(write registry.Write) {
	if write.Kind.Policy == catalog.Ignored {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.all) == maxLives {
		l.all, l.present, l.undecoded, l.err = nil, nil, nil, errTooMany
	}
	if l.present == nil {
		return
	}
	index, known := l.present[write.Key]
	if !known {
		index = len(l.all)
		l.all = append(l.all, Life{Kind: write.Kind})
		l.present[write.Key] = index
	}
	l.undecoded[index] = write
	if write.Deleted {
		if write.Size() > maxUndecoded {
			l.decode(index)
		}
		l.all[index].Gone, l.all[index].CreatedWhenGone = true, len(l.all)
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
