package etcd

import (
	"context"
	"errors"
	"sync"
)

// position is a state of the mirror.
type position struct {
	revision int64
	objects  int64
	// headless says that the head is absent.
	headless bool
}

// progress is how far the watch has brought the mirror.
type progress struct {
	mu sync.Mutex
	at position
	// fault is why the mirror is being loaded anew, or nil.
	fault   error
	waiting map[int64]chan struct{}
	// whole ends when the mirror breaks off from the history that it has followed.
	whole      context.Context
	breakWhole context.CancelFunc
	stopWatch  context.CancelCauseFunc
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

// arrival returns nil if the mirror is sound and has the revision, or else a channel that closes when that is so.
func (p *progress) arrival(revision int64) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fault == nil && revision <= p.at.revision {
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

// fail marks the mirror as unsound.
func (p *progress) fail(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = cause
	p.breakWhole()
}

// restart marks the mirror as sound, and newly loaded at a position.
func (p *progress) restart(at position) {
	p.mu.Lock()
	p.fault = nil
	p.whole, p.breakWhole = context.WithCancel(context.Background())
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

// await returns once the mirror has the revision, which must be that of a write under the prefix.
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
	// One member has answered, so the watch may be with another that has stopped.
	s.progress.interrupt(errLagging)
	s.progress.mu.Lock()
	defer s.progress.mu.Unlock()
	if s.progress.fault != nil {
		return s.progress.fault
	}
	return errLagging
}

// Unbroken returns a context that has ended before the mirror skips any part of history, as it must when
// etcd has compacted that away. Whoever relies on the order of changes then starts again, after CatchUp.
func (s *Store) Unbroken() context.Context {
	s.progress.mu.Lock()
	defer s.progress.mu.Unlock()
	return s.progress.whole
}
