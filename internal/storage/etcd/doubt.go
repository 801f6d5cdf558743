package etcd

import (
	"context"
	"errors"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A controller's write that got no answer may have been made, or may land minutes later, when a stalled
// member wakes. The controller's next try would then make a Job one Pod too many. So a barrier comes first:
// it is a claim on which every controller's write is conditional.
const barrierClaim = "barrier"

var errWasInDoubt = errors.New("an earlier write got no answer, and may have changed the grounds for this one")

// doubts counts the controllers' writes that got no answer, and those of them that a barrier has followed.
type doubts struct{ raised, settled atomic.Uint64 }

func (d *doubts) open() bool { return d.raised.Load() != d.settled.Load() }

// raiseDoubt returns once the write's fate is in the mirror, so that its controller decides again on the
// facts. If the term ends first, or etcd is full, the doubt stays for the next write to settle.
func (s *Store) raiseDoubt(term context.Context) {
	s.doubts.raised.Add(1)
	for term.Err() == nil && s.life.Err() == nil {
		ctx, cancel := context.WithTimeout(term, readTimeout)
		err := s.settleDoubts(ctx)
		cancel()
		if err == nil || errors.Is(err, rpctypes.ErrNoSpace) {
			return
		}
		s.pause(retryPause)
	}
}

// settleDoubts shuts out the writes in doubt that have not landed, and waits for the mirror to show the rest.
func (s *Store) settleDoubts(ctx context.Context) error {
	raised := s.doubts.raised.Load()
	barrier := append([]clientv3.Op{clientv3.OpPut(s.claimKey(barrierClaim), "")}, s.headOperations()...)
	answer, err := s.Client.Txn(ctx).Then(barrier...).Commit()
	if err == nil {
		err = s.await(ctx, answer.Header.Revision)
	}
	if err == nil {
		s.doubts.settled.Store(raised)
	}
	return err
}
