package datadir

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// maintenancePeriod is how often the quota is checked and old WAL segments are purged. etcd does not signal when a segment
// is obsolete.
const maintenancePeriod = time.Second

// quotaEnforcer keeps a member's database within its quota. It implements etcd.Quota.
type quotaEnforcer struct {
	*member
	quota int64
	// full is set when the database reaches the quota, and cleared when a tenth of that is free.
	full        atomic.Bool
	objectBytes atomic.Int64
}

func (q *quotaEnforcer) Full() bool {
	if q.server.Backend().Size() >= q.quota {
		q.full.Store(true)
	}
	return q.full.Load()
}

func (q *quotaEnforcer) Observe(objectBytes int64) { q.objectBytes.Store(objectBytes) }

// start disarms any NOSPACE alarm that etcd's own quota left in the folder, and reclaims space if the database is full.
func (q *quotaEnforcer) start(ctx context.Context) error {
	if len(q.server.Alarms()) > 0 {
		if _, err := q.client.AlarmDisarm(ctx, &clientv3.AlarmMember{}); err != nil {
			return fmt.Errorf("disarm the alarm of the full database: %w", err)
		}
	}
	return q.reclaimSpace(ctx)
}

// maintain purges old WAL segments, and reclaims space when the database is full, until ctx ends.
func (q *quotaEnforcer) maintain(ctx context.Context) {
	// etcd's own purge comes every 30 s, in which a busy cluster writes hundreds of megabytes.
	purged, purgeFailed := fileutil.PurgeFileWithDoneNotify(zap.NewNop(), q.server.Cfg.WALDir(), "wal", 1, maintenancePeriod, ctx.Done())
	defer func() { <-purged }()
	// Defragmenting holds up all writes, so it is repeated only once objects have gone, or history has grown by a tenth of the quota.
	retryBelow, retryAbove := int64(math.MaxInt64), int64(0)
	for pause := maintenancePeriod; ; {
		select {
		case <-ctx.Done():
			return
		case err := <-purgeFailed:
			q.server.Logger().Fatal("cannot remove an old WAL segment", zap.Error(err))
		case <-time.After(pause):
		}
		began, objectBytes := time.Now(), q.objectBytes.Load()
		worthTrying := objectBytes < retryBelow || q.server.Backend().Size() > retryAbove
		if q.Full() && worthTrying && q.reclaimSpace(ctx) == nil {
			retryBelow, retryAbove = objectBytes-q.quota/1000, q.server.Backend().Size()+q.quota/10
		}
		if !q.Full() {
			retryBelow = math.MaxInt64
		}
		pause = max(maintenancePeriod, 4*time.Since(began))
	}
}

// reclaimSpace compacts and defragments the database, if it is full.
func (q *quotaEnforcer) reclaimSpace(ctx context.Context) error {
	if !q.Full() {
		return nil
	}
	_, err := q.client.Compact(ctx, q.server.KV().Rev(), clientv3.WithCompactPhysical())
	if err == nil || errors.Is(err, rpctypes.ErrCompacted) {
		err = q.server.Defragment()
	}
	if err != nil {
		return fmt.Errorf("reclaim space in the full database: %w", err)
	}
	q.full.Store(q.server.Backend().Size() >= q.quota-q.quota/10)
	return nil
}
