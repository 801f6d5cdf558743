package etcd

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/storage/memory"
)

const (
	// compactionPeriod is the same as in kube-apiserver.
	compactionPeriod = 5 * time.Minute
	minGrowth        = 1 << 20
	// entryOverhead is about what etcd adds to a key and its value.
	entryOverhead = 64
)

// compaction counts how much etcd's history has grown. Only the watch touches growth.
type compaction struct {
	growth int64
	due    chan struct{}
}

// noteGrowth triggers a compaction when the writes since the last one add up to half the size of the cluster. A compaction
// reads the whole database, so this keeps its cost per write the same at any size.
func (s *Store) noteGrowth(writes []memory.BackendWrite) {
	if s.Shared {
		return
	}
	c := &s.compaction
	for _, w := range writes {
		c.growth += int64(len(w.Key) + len(w.Value) + entryOverhead)
	}
	if c.growth >= minGrowth && c.growth >= s.db.Bytes()/2 {
		c.growth = 0
		wake.Up(c.due)
	}
}

// compact compacts etcd's history until Close. An embedded etcd needs no revision that the watch cache has seen. A shared
// etcd keeps one period of history, for the other replicas and programs.
func (s *Store) compact() {
	ticker := time.NewTicker(compactionPeriod)
	defer ticker.Stop()
	periodAgo := s.progress.reached()
	for {
		upTo := periodAgo
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
			periodAgo = s.progress.reached()
		case <-s.compaction.due:
			upTo = s.progress.reached()
		}
		ctx, cancel := context.WithTimeout(s.life, writeTimeout)
		_, err := s.Client.Compact(ctx, upTo)
		cancel()
		if err != nil && !errors.Is(err, rpctypes.ErrCompacted) && s.life.Err() == nil {
			s.log.Warn("cannot compact etcd's history", "error", err)
		}
	}
}
