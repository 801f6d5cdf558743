package etcd

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"kinship.dev/kinship/internal/storage/memory"
)

const (
	// Even with the largest objects, a page stays under gRPC's limit of 2 GiB.
	pageSize    = 1000
	pageTimeout = 30 * time.Second
	// replayedRevisions is how far back a new watch cache's history goes, if etcd's does.
	replayedRevisions = 5000
)

// loadWithHistory loads a recent revision and replays the changes since, so that clients can resume their watches and paged
// lists after a restart, or on another replica.
func (s *Store) loadWithHistory(ctx context.Context) error {
	replaying, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	// History is optional. Only a failure to load the current state is an error.
	if s.replay(replaying) != nil {
		return s.load(ctx, 0)
	}
	return nil
}

func (s *Store) replay(ctx context.Context) error {
	head, err := s.Client.Get(ctx, s.headKey())
	if err != nil {
		return err
	}
	from, last := max(head.Header.Revision-replayedRevisions, 1), head.Header.Revision
	if s.Shared {
		if len(head.Kvs) == 0 {
			return s.load(ctx, 0)
		}
		last = head.Kvs[0].ModRevision
	}
	if err = s.load(ctx, from); errors.Is(err, rpctypes.ErrCompacted) {
		// Only a watch reports the compacted revision.
		asking, cancel := context.WithCancel(ctx)
		from = (<-s.Client.Watch(asking, s.headKey(), clientv3.WithRev(from))).CompactRevision
		cancel()
		err = s.load(ctx, from)
	}
	if err != nil || s.progress.reached() >= last {
		return err
	}
	return s.watch(ctx, last)
}

// load replaces the watch cache's contents with etcd's at a revision, or at its newest if that is zero.
func (s *Store) load(ctx context.Context, revision int64) error {
	var objects []memory.BackendWrite
	from, end := s.objectKey(objectsRoot), clientv3.GetPrefixRangeEnd(s.objectKey(objectsRoot))
	for {
		reading, cancel := context.WithTimeout(ctx, pageTimeout)
		page, err := s.Client.Get(reading, from, clientv3.WithRange(end), clientv3.WithRev(revision), clientv3.WithLimit(pageSize))
		cancel()
		if err != nil {
			return err
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		for _, kv := range page.Kvs {
			if objects, err = s.appendObject(objects, kv, false); err != nil {
				return err
			}
		}
		if !page.More {
			break
		}
		from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
	}
	reading, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	head, err := s.Client.Get(reading, s.headKey(), clientv3.WithRev(revision))
	if err != nil {
		return err
	}
	s.db.Replace(objects, s.spacing.inCache(revision))
	s.reportSize()
	s.progress.restart(position{revision: revision, objects: int64(len(objects)), headless: len(head.Kvs) == 0})
	return nil
}
