package etcd

import (
	"context"
	"errors"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// barrierClaim fences off controller writes that timed out. Such a write may have been applied, or may be applied minutes
// later when a stalled etcd member resumes. The controller's retry could then give a Job one Pod too many. So every
// controller write is conditional on this claim, and Kinship writes the claim before any retry.
const barrierClaim = "barrier"

var errEarlierTimeout = errors.New("an earlier write timed out, and may have changed the objects that this one depends on")

// noBarrierSince is the condition of a controller's write whose checks began at a revision of the cache.
func (s *Store) noBarrierSince(seen uint64) clientv3.Cmp {
	return revisionOf(s.claimKey(barrierClaim), "<", s.spacing.inEtcd(seen)+1)
}

// unconfirmedWrites counts the controllers' writes that timed out, and how many of them a barrier has since fenced off.
type unconfirmedWrites struct{ timedOut, fenced atomic.Uint64 }

func (u *unconfirmedWrites) pending() bool { return u.timedOut.Load() != u.fenced.Load() }

// resolveTimeout returns once the watch cache shows whether a timed-out write was applied, so that its controller can decide
// again. If the leader's term ends first, or etcd is full, the next write has to write the barrier.
func (s *Store) resolveTimeout(term context.Context) {
	s.unconfirmed.timedOut.Add(1)
	for term.Err() == nil && s.life.Err() == nil {
		ctx, cancel := context.WithTimeout(term, readTimeout)
		err := s.writeBarrier(ctx)
		cancel()
		if err == nil || errors.Is(err, rpctypes.ErrNoSpace) {
			return
		}
		s.pause(retryPause)
	}
}

// writeBarrier fences off the unconfirmed writes that have not been applied, and waits for the cache to show those that
// have.
func (s *Store) writeBarrier(ctx context.Context) error {
	timedOut := s.unconfirmed.timedOut.Load()
	barrier := append([]clientv3.Op{clientv3.OpPut(s.claimKey(barrierClaim), "")}, s.headOperations()...)
	response, err := s.Client.Txn(ctx).Then(barrier...).Commit()
	if err == nil {
		err = s.await(ctx, response.Header.Revision)
	}
	if err == nil {
		s.unconfirmed.fenced.Store(timedOut)
	}
	return err
}
