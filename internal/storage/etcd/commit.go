package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/storage/memory"
)

type (
	leaderKey   struct{}
	handoverKey struct{}
)

// AsLeader returns the context for the controllers' writes. Unless identity is empty, the writes are fenced: etcd refuses
// them once another replica has become the leader.
func AsLeader(ctx context.Context, identity string) context.Context {
	return context.WithValue(ctx, leaderKey{}, identity)
}

// HandingOver returns a context whose write also makes identity the leader, in the same transaction.
func HandingOver(ctx context.Context, identity string) context.Context {
	return context.WithValue(ctx, handoverKey{}, identity)
}

// ErrDeposed is the error for a write by a replica that is no longer the leader.
var ErrDeposed = errors.New("another replica has become the leader")

// Commit writes to etcd, and returns once the watch cache has the write. After a timeout, the write may or may not have been
// applied. A client's write may even be applied later, but a controller's cannot: see barrierClaim.
func (s *Store) Commit(request context.Context, p memory.Proposal) (_ uint64, err error) {
	leader, byController := request.Value(leaderKey{}).(string)
	if err := s.checkQuota(p, byController); err != nil {
		return 0, err
	}
	if byController {
		if s.unconfirmed.pending() {
			// A full store must still accept the deletes that free space in it.
			ctx, cancel := s.writeContext(request)
			defer cancel()
			if err := s.writeBarrier(ctx); !errors.Is(err, rpctypes.ErrNoSpace) {
				return 0, unavailable(cmp.Or(err, errEarlierTimeout))
			}
		}
		defer func() {
			if apierrors.IsTimeout(err) {
				s.resolveTimeout(request)
			}
		}()
		if s.mayShare(p) {
			if revision, err := s.removeShared(p); !errors.Is(err, errNotShared) {
				return revision, err
			}
		}
	}
	ctx, cancel := s.writeContext(request)
	defer cancel()
	conditions, operations := s.conditions(p), s.operations(p)
	if byController {
		conditions = append(conditions, s.noBarrierSince(p.Seen))
	}
	if leader != "" {
		conditions = append(conditions, clientv3.Compare(clientv3.Value(s.leaderKey()), "=", leader))
	}
	if next, handing := request.Value(handoverKey{}).(string); handing {
		operations = append(operations, clientv3.OpPut(s.leaderKey(), next))
	}
	send := func(operations []clientv3.Op) (*clientv3.TxnResponse, error) {
		return s.Client.Txn(ctx).If(conditions...).Then(operations...).Else(clientv3.OpGet(s.headKey()), clientv3.OpGet(s.leaderKey())).Commit()
	}
	response, err := send(operations)
	if errors.Is(err, rpctypes.ErrNoSpace) && p.Remove && p.Claim.Name == "" {
		response, err = send(s.removalWithoutPuts(p.Key))
	}
	if err != nil {
		return 0, writeError(err)
	}
	if response.Succeeded {
		if err := s.await(ctx, response.Header.Revision); err != nil {
			return 0, writeError(err)
		}
		return s.spacing.inCache(response.Header.Revision), nil
	}
	current := response.Responses[1].GetResponseRange().Kvs
	if leader != "" && (len(current) == 0 || string(current[0].Value) != leader) {
		return 0, ErrDeposed
	}
	head := &clientv3.GetResponse{Header: response.Header, Kvs: response.Responses[0].GetResponseRange().Kvs}
	return 0, s.awaitConflictingWrite(ctx, p, head)
}

// writeContext does not end with the request: a cancelled writer still waits for the outcome, so that it holds its locks until then.
func (s *Store) writeContext(request context.Context) (context.Context, context.CancelFunc) {
	deadline := time.Now().Add(writeTimeout)
	if own, has := request.Deadline(); has && own.Before(deadline) {
		deadline = own
	}
	return context.WithDeadline(s.life, deadline)
}

func revisionOf(key, relation string, revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), relation, revision)
}

func (s *Store) conditions(p memory.Proposal) []clientv3.Cmp {
	conditions := []clientv3.Cmp{revisionOf(s.objectKey(p.Key), "=", s.spacing.inEtcd(p.Expected))}
	for _, premise := range p.Unchanged {
		key := s.objectKey(premise.Name)
		conditions = append(conditions, revisionOf(key, ">", 0), revisionOf(key, "<", s.spacing.inEtcd(premise.Revision)+1))
	}
	if p.Claim.Name != "" {
		conditions = append(conditions, revisionOf(s.claimKey(p.Claim.Name), "<", s.spacing.inEtcd(p.Claim.Revision)+1))
	}
	return conditions
}

func (s *Store) operations(p memory.Proposal) []clientv3.Op {
	var operations []clientv3.Op
	if p.Remove {
		operations = append(operations, clientv3.OpDelete(s.objectKey(p.Key)))
	} else {
		operations = append(operations, clientv3.OpPut(s.objectKey(p.Key), string(encodeEntry(p))))
	}
	if p.Claim.Name != "" {
		operations = append(operations, clientv3.OpPut(s.claimKey(p.Claim.Name), ""))
	}
	return append(operations, s.headOperations()...)
}

// awaitConflictingWrite waits until the cache has the write that made the transaction fail, and then returns
// memory.ErrOutdated so that the caller retries.
func (s *Store) awaitConflictingWrite(ctx context.Context, p memory.Proposal, head *clientv3.GetResponse) error {
	if s.spacing.inCache(head.Header.Revision) <= p.Seen {
		// Nothing has been written since the checks, so the watch cache is wrong.
		s.progress.interrupt(errOutOfSync)
		return unavailable(errOutOfSync)
	}
	if err := s.reach(ctx, head); err != nil {
		return unavailable(err)
	}
	return memory.ErrOutdated
}

// writeError returns the API error for a write that etcd refused or did not respond to.
func writeError(cause error) error {
	switch {
	case errors.Is(cause, rpctypes.ErrRequestTooLarge):
		return rpctypes.ErrRequestTooLarge // The API's handlers compare with this exact error.
	case errors.Is(cause, rpctypes.ErrNoSpace):
		return storeFull(cause)
	}
	return apierrors.NewTimeoutError(fmt.Sprintf("etcd did not confirm the write, which may or may not have been made: %v", cause), 0)
}
