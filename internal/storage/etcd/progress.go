package etcd

import (
	"context"
	"errors"
	"sync"
)

// position is a state of the watch cache.
type position struct {
	revision int64
	objects  int64
	// headless says that the head is absent.
	headless bool
}

// progress is how far the watch has brought the watch cache.
type progress struct {
	mu sync.Mutex
	at position
	// reloadCause is why the cache is being reloaded, or nil.
	reloadCause error
	waiting     map[int64]chan struct{}
	// unbroken ends when the cache is about to skip part of history.
	unbroken    context.Context
	endUnbroken context.CancelFunc
	stopWatch   context.CancelCauseFunc
}

func (p *progress) reached() int64 { return p.position().revision }

func (p *progress) position() position {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at
}

func (p *progress) advance(to position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at = to
	for wanted, arrived := range p.waiting {
		if wanted <= to.revision {
			close(arrived)
			delete(p.waiting, wanted)
		}
	}
}

// arrival returns nil if the cache is in sync and has the revision. Otherwise it returns a channel that is closed once it
// does.
func (p *progress) arrival(revision int64) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reloadCause == nil && revision <= p.at.revision {
		return nil
	}
	if p.waiting == nil {
		p.waiting = map[int64]chan struct{}{}
	}
	if p.waiting[revision] == nil {
		p.waiting[revision] = make(chan struct{})
	}
	return p.waiting[revision]
}

// fail marks the cache as out of sync.
func (p *progress) fail(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reloadCause = cause
	p.endUnbroken()
}

// restart marks the cache as in sync, after a load at a position.
func (p *progress) restart(at position) {
	p.mu.Lock()
	p.reloadCause = nil
	p.unbroken, p.endUnbroken = context.WithCancel(context.Background())
	p.mu.Unlock()
	p.advance(at)
}

// interrupt ends the current watch with a cause.
func (p *progress) interrupt(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopWatch != nil {
		p.stopWatch(cause)
	}
}

var errLagging = errors.New("its watch is behind")

// await returns once the watch cache has the revision, which must be that of a write under the prefix.
func (s *Store) await(ctx context.Context, revision int64) error {
	arrived := s.progress.arrival(revision)
	if arrived == nil {
		return nil
	}
	select {
	case <-arrived:
		return nil
	case <-s.life.Done():
		return s.life.Err()
	case <-ctx.Done():
	}
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ctx.Err()
	}
	// The member that took the request responded, so the watch may be on another member that has stalled.
	s.progress.interrupt(errLagging)
	s.progress.mu.Lock()
	defer s.progress.mu.Unlock()
	if s.progress.reloadCause != nil {
		return s.progress.reloadCause
	}
	return errLagging
}

// Unbroken returns a context that ends before the watch cache skips any part of history, as it must when etcd has compacted
// that part. A caller that relies on the order of changes must then call CatchUp and start again.
func (s *Store) Unbroken() context.Context {
	s.progress.mu.Lock()
	defer s.progress.mu.Unlock()
	return s.progress.unbroken
}
