package etcd

import (
	"context"
	"errors"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"

	"kinship.dev/kinship/internal/storage/memory"
)

// errNotShared means that a shared transaction removed nothing. Each of its removals must be retried in its own transaction.
var errNotShared = errors.New("a shared transaction's conditions failed")

// removals batches the controllers' removals into shared transactions, since a transaction costs etcd many times what a delete
// does. While one transaction is in flight, another is sent only if it is full. Otherwise a removal is sent at once.
type removals struct {
	mu       sync.Mutex
	waiting  []*removal
	inFlight int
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
	r := &removal{proposal: p, done: make(chan struct{})}
	if batch := s.removals.add(r); batch != nil {
		go s.sendRemovals(batch) // It ends with the last writer's wait.
	}
	<-r.done
	return r.revision, r.err
}

func (s *Store) sendRemovals(batch []*removal) {
	for ; batch != nil; batch = s.removals.finish() {
		last, err := s.removeTogether(batch)
		for i, r := range batch {
			if r.err = err; err == nil {
				r.revision = last - uint64(len(batch)-1-i)
			}
			close(r.done)
		}
	}
}

// add queues a removal. It returns a batch that the caller must send, or nil.
func (q *removals) add(r *removal) []*removal {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, r)
	return q.nextBatch()
}

// finish records that a transaction has ended. It returns a batch that the caller must send, or nil.
func (q *removals) finish() []*removal {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.inFlight--
	return q.nextBatch()
}

// nextBatch takes the removals of the next transaction, which have different keys, if that transaction is due.
func (q *removals) nextBatch() (batch []*removal) {
	if len(q.waiting) == 0 || q.inFlight > 0 && len(q.waiting) < maxSharedRemovals {
		return nil
	}
	q.inFlight++
	keys := make(map[string]bool, min(len(q.waiting), maxSharedRemovals))
	q.waiting = slices.DeleteFunc(q.waiting, func(r *removal) bool {
		fits := len(batch) < maxSharedRemovals && !keys[r.proposal.Key]
		if fits {
			batch, keys[r.proposal.Key] = append(batch, r), true
		}
		return fits
	})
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
