package etcd

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// In a shared etcd, every write also puts the head key, so the head's revision is that of the cluster's last write. Our
// watch never sees the revisions that other programs use. The head shows that all revisions after its own are of that sort.
//
// A full etcd refuses every put, so there a delete removes the head instead. While the head is absent, objects have only
// been deleted, so their count shows whether the cache has caught up.

// headOperations returns the operations that go with every write.
func (s *Store) headOperations() []clientv3.Op {
	if !s.Shared {
		return nil
	}
	return []clientv3.Op{clientv3.OpPut(s.headKey(), "")}
}

// removalWithoutPuts returns the operations that remove an object from a full etcd.
func (s *Store) removalWithoutPuts(key string) []clientv3.Op {
	return []clientv3.Op{clientv3.OpDelete(s.objectKey(key)), clientv3.OpDelete(s.headKey())}
}

// reach waits until the watch cache is at the revision at which the head was read.
func (s *Store) reach(ctx context.Context, head *clientv3.GetResponse) (err error) {
	if !s.Shared {
		return s.await(ctx, head.Header.Revision)
	}
	if len(head.Kvs) > 0 {
		err = s.await(ctx, head.Kvs[0].ModRevision)
	} else {
		err = s.awaitRemovals(ctx, head.Header.Revision)
	}
	if err == nil {
		s.db.Ingest(nil, uint64(head.Header.Revision))
	}
	return err
}

// awaitRemovals returns once the watch cache has every write up to a revision at which the head is absent.
func (s *Store) awaitRemovals(ctx context.Context, revision int64) error {
	stored, err := s.Client.Get(ctx, s.objectKey(objectsRoot), clientv3.WithPrefix(), clientv3.WithCountOnly(), clientv3.WithRev(revision))
	for err == nil {
		at := s.progress.position()
		if at.revision >= revision || at.headless && at.objects == stored.Count {
			return s.await(ctx, at.revision)
		}
		err = s.await(ctx, at.revision+1)
	}
	return err
}
