package etcd

import (
	"context"
	"errors"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"kinship.dev/kinship/internal/storage/memory"
)

// maxRemovalSenders lets one transaction's removals gather, or be applied, while another's are synced to disk.
const maxRemovalSenders = 2

// errNotShared says that a removal was not made, and needs a transaction of its own.
var errNotShared = errors.New("a shared transaction's conditions failed")

// removals lets the controllers' removals share transactions, since a transaction costs etcd many times what a delete does. No
// removal waits for company: those that arrive while transactions are under way go together in the next.
type removals struct {
	mu      sync.Mutex
	waiting []*removal
	senders int
}

type removal struct {
	proposal memory.Proposal
	// These are the outcome, which is known when done is closed.
	revision uint64
	err      error
	done     chan struct{}
}

// mayShare reports whether a controller's write depends on nothing but its own key.
func (s *Store) mayShare(p memory.Proposal) bool {
	return !s.Shared && p.Remove && p.Claim.Name == "" && len(p.Unchanged) == 0
}

// removeShared returns once the watch cache has the removal, or it has failed.
func (s *Store) removeShared(p memory.Proposal) (revision uint64, err error) {
	r, q := &removal{proposal: p, done: make(chan struct{})}, &s.removals
	q.mu.Lock()
	q.waiting = append(q.waiting, r)
	if q.senders < maxRemovalSenders {
		q.senders++
		go s.sendRemovals() // It ends with the last writer's wait.
	}
	q.mu.Unlock()
	<-r.done
	return r.revision, r.err
}

func (s *Store) sendRemovals() {
	for batch := s.removals.take(); len(batch) > 0; batch = s.removals.take() {
		last, err := s.removeTogether(batch)
		for i, r := range batch {
			if r.err = err; err == nil {
				r.revision = last - uint64(len(batch)-1-i)
			}
			close(r.done)
		}
	}
}

// take returns the removals of the next transaction, which have different keys. If there are none, the sender must end.
func (q *removals) take() (batch []*removal) {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys := make(map[string]bool, min(len(q.waiting), maxSharedRemovals))
	q.waiting = slices.DeleteFunc(q.waiting, func(r *removal) bool {
		fits := len(batch) < maxSharedRemovals && !keys[r.proposal.Key]
		if fits {
			batch, keys[r.proposal.Key] = append(batch, r), true
		}
		return fits
	})
	if len(batch) == 0 {
		q.senders--
	}
	return batch
}

// removeTogether removes all of the objects or none, and returns the cache's revision for the last.
func (s *Store) removeTogether(batch []*removal) (uint64, error) {
	ctx, cancel := context.WithTimeout(s.life, writeTimeout)
	defer cancel()
	seen := batch[0].proposal.Seen
	conditions, operations := make([]clientv3.Cmp, 0, len(batch)+1), make([]clientv3.Op, 0, len(batch))
	for _, r := range batch {
		conditions = append(conditions, s.conditions(r.proposal)...)
		operations = append(operations, s.operations(r.proposal)...)
		seen = min(seen, r.proposal.Seen)
	}
	response, err := s.Client.Txn(ctx).If(append(conditions, s.noBarrierSince(seen))...).Then(operations...).Commit()
	if err == nil && !response.Succeeded {
		return 0, errNotShared
	}
	if err == nil {
		err = s.await(ctx, response.Header.Revision)
	}
	if err != nil {
		return 0, writeError(err)
	}
	return s.spacing.inCache(response.Header.Revision), nil
}
