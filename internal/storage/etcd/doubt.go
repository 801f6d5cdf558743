package etcd

import (
	"context"
	"errors"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A controller's write that got no answer may have been made, or may land minutes later, when a stalled
// member wakes. The controller's next try would then make a Job one Pod too many. So a barrier comes first:
// it is a claim on which every controller's write is conditional.
const barrierClaim = "barrier"

var errWasInDoubt = errors.New("an earlier write got no answer, and may have changed the grounds for this one")

// doubts counts the controllers' writes that got no answer, and those of them that a barrier has followed.
type doubts struct{ raised, settled atomic.Uint64 }

// settleDoubts returns nil if no write is in doubt. Otherwise it shuts those out that have not landed, waits
// until the mirror shows those that have, and returns an API error, so that the controller decides again.
func (s *Store) settleDoubts(ctx context.Context) error {
	raised := s.doubts.raised.Load()
	if raised == s.doubts.settled.Load() {
		return nil
	}
	answer, err := s.Client.Txn(ctx).Then(clientv3.OpPut(s.claimKey(barrierClaim), ""), clientv3.OpPut(s.headKey(), "")).Commit()
	if err == nil {
		err = s.await(ctx, answer.Header.Revision)
	}
	if err != nil {
		return unavailable(err)
	}
	s.doubts.settled.Store(raised)
	return unavailable(errWasInDoubt)
}
