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

// roomPeriod is how often the folder is looked after. etcd gives no notice of a spent log file.
const roomPeriod = time.Second

// room holds a member's database to its quota. It is an etcd.Quota.
type room struct {
	*member
	quota int64
	// full is set when the database reaches the quota, and cleared when a tenth of that is free.
	full        atomic.Bool
	objectBytes atomic.Int64
}

func (r *room) Full() bool {
	if r.server.Backend().Size() >= r.quota {
		r.full.Store(true)
	}
	return r.full.Load()
}

func (r *room) Observe(objectBytes int64) { r.objectBytes.Store(objectBytes) }

// start lifts the alarm that etcd's own quota may have left in the folder, and makes room.
func (r *room) start(ctx context.Context) error {
	if len(r.server.Alarms()) > 0 {
		if _, err := r.client.AlarmDisarm(ctx, &clientv3.AlarmMember{}); err != nil {
			return fmt.Errorf("lift the alarm of the full database: %w", err)
		}
	}
	return r.makeRoom(ctx)
}

// keep removes spent log files, and gets a full database going again, until ctx ends.
func (r *room) keep(ctx context.Context) {
	// etcd's own purge comes every 30 s, in which a busy cluster writes hundreds of megabytes.
	purged, purgeFailed := fileutil.PurgeFileWithDoneNotify(zap.NewNop(), r.server.Cfg.WALDir(), "wal", 1, roomPeriod, ctx.Done())
	defer func() { <-purged }()
	// Defragmenting holds up all writes, so it is repeated only once objects have gone, or history has grown by a tenth of the quota.
	retryBelow, retryAbove := int64(math.MaxInt64), int64(0)
	for pause := roomPeriod; ; {
		select {
		case <-ctx.Done():
			return
		case err := <-purgeFailed:
			r.server.Logger().Fatal("cannot remove a spent log file", zap.Error(err))
		case <-time.After(pause):
		}
		began, objectBytes := time.Now(), r.objectBytes.Load()
		worthTrying := objectBytes < retryBelow || r.server.Backend().Size() > retryAbove
		if r.Full() && worthTrying && r.makeRoom(ctx) == nil {
			retryBelow, retryAbove = objectBytes-r.quota/1000, r.server.Backend().Size()+r.quota/10
		}
		if !r.Full() {
			retryBelow = math.MaxInt64
		}
		pause = max(roomPeriod, 4*time.Since(began))
	}
}

// makeRoom shrinks a full database to what it holds now.
func (r *room) makeRoom(ctx context.Context) error {
	if !r.Full() {
		return nil
	}
	_, err := r.client.Compact(ctx, r.server.KV().Rev(), clientv3.WithCompactPhysical())
	if err == nil || errors.Is(err, rpctypes.ErrCompacted) {
		err = r.server.Defragment()
	}
	if err != nil {
		return fmt.Errorf("make room in the full database: %w", err)
	}
	r.full.Store(r.server.Backend().Size() >= r.quota-r.quota/10)
	return nil
}
