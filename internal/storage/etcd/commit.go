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

// AsLeader returns the context of the controllers' writes. Unless identity is empty, etcd refuses them
// if the last handover was to another.
func AsLeader(ctx context.Context, identity string) context.Context {
	return context.WithValue(ctx, leaderKey{}, identity)
}

// HandingOver returns a context whose write, in the same transaction, makes identity the leader.
func HandingOver(ctx context.Context, identity string) context.Context {
	return context.WithValue(ctx, handoverKey{}, identity)
}

// ErrDeposed is the answer to a write by a replica that is no longer the leader.
var ErrDeposed = errors.New("another replica has become the leader")

// Commit makes a write in etcd, and returns once the mirror has it. After a timeout the write may have
// been made. A client's may also land later, and a controller's may not.
func (s *Store) Commit(asked context.Context, p memory.Proposal) (_ uint64, err error) {
	// A writer that is cancelled still waits for the outcome, so that it holds its locks until then.
	deadline := time.Now().Add(writeTimeout)
	if own, has := asked.Deadline(); has && own.Before(deadline) {
		deadline = own
	}
	ctx, cancel := context.WithDeadline(s.life, deadline)
	defer cancel()
	conditions, operations := s.conditions(p), s.operations(p)
	leader, byController := asked.Value(leaderKey{}).(string)
	if err := s.checkQuota(p, byController); err != nil {
		return 0, err
	}
	if byController {
		if s.doubts.open() {
			// A full store must still take the deletes that make room in it.
			if err := s.settleDoubts(ctx); !errors.Is(err, rpctypes.ErrNoSpace) {
				return 0, unavailable(cmp.Or(err, errWasInDoubt))
			}
		}
		defer func() {
			if apierrors.IsTimeout(err) {
				s.raiseDoubt(asked)
			}
		}()
		conditions = append(conditions, revisionOf(s.claimKey(barrierClaim), "<", p.Seen+1))
	}
	if leader != "" {
		conditions = append(conditions, clientv3.Compare(clientv3.Value(s.leaderKey()), "=", leader))
	}
	if next, handing := asked.Value(handoverKey{}).(string); handing {
		operations = append(operations, clientv3.OpPut(s.leaderKey(), next))
	}
	send := func(operations []clientv3.Op) (*clientv3.TxnResponse, error) {
		return s.Client.Txn(ctx).If(conditions...).Then(operations...).Else(clientv3.OpGet(s.headKey()), clientv3.OpGet(s.leaderKey())).Commit()
	}
	answer, err := send(operations)
	if errors.Is(err, rpctypes.ErrNoSpace) && p.Remove && p.Claim.Name == "" {
		answer, err = send(s.removalWithoutPuts(p.Key))
	}
	if err != nil {
		return 0, refusal(err)
	}
	if answer.Succeeded {
		if err := s.await(ctx, answer.Header.Revision); err != nil {
			return 0, refusal(err)
		}
		return uint64(answer.Header.Revision), nil
	}
	if current := answer.Responses[1].GetResponseRange().Kvs; leader != "" && (len(current) == 0 || string(current[0].Value) != leader) {
		return 0, ErrDeposed
	}
	return 0, s.learnWhatCameFirst(ctx, p, &clientv3.GetResponse{Header: answer.Header, Kvs: answer.Responses[0].GetResponseRange().Kvs})
}

func revisionOf(key, relation string, revision uint64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(key), relation, int64(revision))
}

func (s *Store) conditions(p memory.Proposal) []clientv3.Cmp {
	conditions := []clientv3.Cmp{revisionOf(s.objectKey(p.Key), "=", p.Expected)}
	for _, premise := range p.Unchanged {
		key := s.objectKey(premise.Name)
		conditions = append(conditions, revisionOf(key, ">", 0), revisionOf(key, "<", premise.Revision+1))
	}
	if p.Claim.Name != "" {
		conditions = append(conditions, revisionOf(s.claimKey(p.Claim.Name), "<", p.Claim.Revision+1))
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

// learnWhatCameFirst returns memory.ErrOutdated once another attempt can fare better.
func (s *Store) learnWhatCameFirst(ctx context.Context, p memory.Proposal, head *clientv3.GetResponse) error {
	if uint64(head.Header.Revision) <= p.Seen {
		// Nothing has been written since the checks, so the mirror is wrong.
		s.progress.interrupt(errAstray)
		return unavailable(errAstray)
	}
	if err := s.reach(ctx, head); err != nil {
		return unavailable(err)
	}
	return memory.ErrOutdated
}

// refusal returns the API error for a write that etcd refused, or did not answer.
func refusal(cause error) error {
	switch {
	case errors.Is(cause, rpctypes.ErrRequestTooLarge):
		return rpctypes.ErrRequestTooLarge // The API's handlers know this very error.
	case errors.Is(cause, rpctypes.ErrNoSpace):
		return storeFull(cause)
	}
	return apierrors.NewTimeoutError(fmt.Sprintf("etcd did not confirm the write, which may or may not have been made: %v", cause), 0)
}
