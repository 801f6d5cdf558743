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
	// compactionPeriod is kube-apiserver's.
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

// noteGrowth calls for a compaction when the writes since the last amount to half of the cluster. A
// compaction reads the whole database, so its cost for each write then stays the same at any size.
func (s *Store) noteGrowth(writes []memory.Mirrored) {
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

// compact drops etcd's history until Close. An etcd of our own needs none that the mirror has seen. A shared
// one keeps a whole period, for the other replicas and programs.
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
