package etcd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"kinship.dev/kinship/internal/storage/memory"
)

// errOutOfSync is wrapped by every error after which the watch cannot resume, so that the cache must be reloaded.
var errOutOfSync = errors.New("the watch cache is out of sync with etcd")

var (
	errWentBack = fmt.Errorf("%w, whose revision has gone back", errOutOfSync)
	errForeign  = fmt.Errorf("%w, where another program has changed objects", errOutOfSync)
)

// follow feeds the watch cache until Close.
func (s *Store) follow() {
	for s.life.Err() == nil {
		err := s.watch(s.life, 0)
		if errors.Is(err, errOutOfSync) {
			s.log.Warn("reloading the cluster from etcd", "cause", err)
			s.reload(err)
		} else if !errors.Is(err, errLagging) {
			s.pause(retryPause)
		}
	}
}

func (s *Store) reload(cause error) {
	for delay := retryPause; s.life.Err() == nil; delay = min(2*delay, 2*time.Second) {
		s.progress.fail(cause)
		err := s.load(s.life, 0)
		if err == nil {
			return
		}
		if err.Error() != cause.Error() && s.life.Err() == nil {
			s.log.Error("cannot read the cluster from etcd", "error", err)
		}
		cause = err
		s.pause(delay)
	}
}

func (s *Store) pause(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-s.life.Done():
	}
}

// watch applies changes until it fails or, if last is not zero, until the watch cache has that revision.
func (s *Store) watch(ctx context.Context, last int64) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.progress.mu.Lock()
	s.progress.stopWatch = stop
	s.progress.mu.Unlock()

	// Without WithRequireLeader, a member that is cut off from the others would keep the watch open and send nothing.
	changes := s.Client.Watch(clientv3.WithRequireLeader(ctx), s.Prefix+"/", clientv3.WithPrefix(), clientv3.WithRev(s.progress.reached()+1))
	for response := range changes {
		if err := response.Err(); errors.Is(err, rpctypes.ErrCompacted) {
			return fmt.Errorf("%w: %w", errOutOfSync, err)
		} else if err != nil && ctx.Err() == nil {
			return err
		}
		if err := s.apply(response.Events); err != nil {
			return err
		}
		if last != 0 && s.progress.reached() >= last {
			return nil
		}
	}
	if ctx.Err() == nil {
		return errors.New("the watch has ended")
	}
	return context.Cause(ctx)
}

func (s *Store) apply(events []*clientv3.Event) (err error) {
	if len(events) == 0 {
		return nil
	}
	writes := make([]memory.BackendWrite, 0, len(events))
	next, headKey := s.progress.position(), s.headKey()
	for _, event := range events {
		deleted, before := event.Type == clientv3.EventTypeDelete, len(writes)
		if writes, err = s.appendObject(writes, event.Kv, deleted); err != nil {
			return fmt.Errorf("%w: %w", errOutOfSync, err)
		}
		switch isObject := len(writes) > before; {
		case isObject && deleted:
			next.objects--
		case isObject && event.IsCreate():
			next.objects++
		case string(event.Kv.Key) == headKey:
			next.headless = deleted
		}
		next.revision = event.Kv.ModRevision
	}
	if !s.Shared {
		numberSharedRemovals(writes)
	}
	if !s.db.Ingest(writes, s.spacing.inCache(next.revision)) {
		return errForeign
	}
	s.progress.advance(next)
	s.reportSize()
	s.noteGrowth(writes)
	return nil
}
