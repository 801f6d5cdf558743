// Package recorder remembers every object that a cluster has had, for leak checks and failure reports.
package recorder

import (
	"errors"
	"fmt"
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
	// present has each existing object, by its storage key.
	present map[string]*presence
	err     error
}

// presence is an existing object's index in Lives.all, and its latest write, which is read only when it is needed.
type presence struct {
	index  int
	latest registry.Write
}

// Start records every object except Events, beginning with those that exist now.
func Start(reg *registry.Registry) *Lives {
	lives := &Lives{present: map[string]*presence{}}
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
		l.all, l.present, l.err = nil, nil, errTooMany
	}
	if l.present == nil {
		return
	}
	p := l.present[write.Key]
	if p == nil {
		p = &presence{index: len(l.all)}
		l.all = append(l.all, Life{Kind: write.Kind})
		l.present[write.Key] = p
	}
	p.latest = write
	if write.Deleted {
		l.read(p)
		l.all[p.index].Gone, l.all[p.index].CreatedWhenGone = true, len(l.all)
		delete(l.present, write.Key)
	}
}

func (l *Lives) read(p *presence) {
	life := &l.all[p.index]
	obj, err := p.latest.Metadata()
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
	for _, p := range l.present {
		l.read(p)
	}
	return append([]Life(nil), l.all...), l.err
}
