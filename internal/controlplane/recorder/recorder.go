// Package recorder remembers every object that a cluster has had, for leak checks and failure reports.
package recorder

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/catalog"
)

// maxLives bounds the memory that recording takes. Past it, recording stops for good.
const maxLives = 100_000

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
	// births, which is sorted, and latest have an element for each in all. An object's latest write is read only when it is needed.
	births []uint64
	latest []registry.Write
	// outOfOrder has the indexes of the existing objects that were first seen after a younger one, as happens at the start.
	outOfOrder map[uint64]int
	err        error
}

// Start records every object except Events, beginning with those that exist now.
func Start(reg *registry.Registry) *Lives {
	lives := &Lives{outOfOrder: map[uint64]int{}}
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
		l.all, l.births, l.latest, l.outOfOrder, l.err = nil, nil, nil, nil, errTooMany
	}
	if l.outOfOrder == nil {
		return
	}
	index := l.indexOf(write)
	l.latest[index] = write
	if write.Deleted {
		l.read(index)
		l.all[index].Gone, l.all[index].CreatedWhenGone, l.latest[index] = true, len(l.all), registry.Write{}
		delete(l.outOfOrder, write.Birth())
	}
}

// indexOf returns the place of the written object, and adds one if it is new.
func (l *Lives) indexOf(write registry.Write) int {
	birth := write.Birth()
	if index, known := l.outOfOrder[birth]; known {
		return index
	}
	index, known := slices.BinarySearch(l.births, birth)
	if known {
		return index
	}
	if index < len(l.births) {
		l.outOfOrder[birth], birth = len(l.all), l.births[len(l.births)-1]
	}
	l.all, l.births, l.latest = append(l.all, Life{Kind: write.Kind}), append(l.births, birth), append(l.latest, write)
	return len(l.all) - 1
}

func (l *Lives) read(index int) {
	life := &l.all[index]
	obj, err := l.latest[index].Metadata()
	if err != nil {
		l.err = errors.Join(l.err, fmt.Errorf("decode a stored %s: %w", life.Kind, err))
	}
	life.Object = obj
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
	for index, life := range l.all {
		if !life.Gone {
			l.read(index)
		}
	}
	return append([]Life(nil), l.all...), l.err
}
