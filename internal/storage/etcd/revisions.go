package etcd

import (
	"context"
	"fmt"
	"strconv"

	"kinship.dev/kinship/internal/storage/memory"
)

const (
	spacingSetting = "spaced-after"
	// maxSharedRemovals is how many removals may share a transaction, and so one of etcd's revisions.
	maxSharedRemovals = 100
)

// spacing translates between etcd's revisions and the cache's, which clients see as resourceVersions. Each change needs a
// resourceVersion of its own, so that a watch can resume after any of them. So each of etcd's revisions after a certain one
// stands for maxSharedRemovals of the cache's, of which a transaction's changes take the last.
//
// The zero value translates nothing. It is for a shared etcd, where removals share no transaction.
type spacing struct{ after int64 }

// readSpacing returns the cluster's spacing. One that has none yet gets it from now on, so its objects keep their resourceVersions.
func (l Location) readSpacing(ctx context.Context) (spacing, error) {
	if l.Shared {
		return spacing{}, nil
	}
	text, err := l.Keep(ctx, spacingSetting, func() ([]byte, error) {
		head, err := l.Client.Get(ctx, l.headKey())
		if err != nil {
			return nil, fmt.Errorf("read etcd's revision: %w", err)
		}
		return strconv.AppendInt(nil, head.Header.Revision, 10), nil
	})
	if err != nil {
		return spacing{}, err
	}
	after, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || after < 1 {
		return spacing{}, fmt.Errorf("the setting %q %w", spacingSetting, errDamaged)
	}
	return spacing{after}, nil
}

// inCache returns the cache's revision once it has all the changes of one of etcd's.
func (s spacing) inCache(revision int64) uint64 {
	if s.after == 0 || revision <= s.after {
		return uint64(revision)
	}
	return uint64(s.after + (revision-s.after)*maxSharedRemovals)
}

// inEtcd returns the revision of the transaction that made a change.
func (s spacing) inEtcd(revision uint64) int64 {
	if s.after == 0 || int64(revision) <= s.after {
		return int64(revision)
	}
	return s.after + (int64(revision)-s.after+maxSharedRemovals-1)/maxSharedRemovals
}

// numberSharedRemovals gives each of the writes that shared a transaction its own revision. etcd's watch never splits a transaction.
func numberSharedRemovals(writes []memory.BackendWrite) {
	for i := len(writes) - 2; i >= 0; i-- {
		writes[i].Revision = min(writes[i].Revision, writes[i+1].Revision-1)
	}
}
