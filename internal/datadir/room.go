package datadir

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// roomPeriod is how often the folder is looked after. etcd gives notice neither of an alarm nor of a spent log file.
const roomPeriod = time.Second

// keepRoom removes spent log files, and gets a full database going again, until ctx ends.
func (m *member) keepRoom(ctx context.Context) {
	// etcd's own purge comes every 30 s, in which a busy cluster writes hundreds of megabytes.
	purged, purgeFailed := fileutil.PurgeFileWithDoneNotify(zap.NewNop(), m.server.Cfg.WALDir(), "wal", 1, roomPeriod, ctx.Done())
	defer func() { <-purged }()
	var triedAt int64
	for pause := roomPeriod; ; {
		select {
		case <-ctx.Done():
			return
		case err := <-purgeFailed:
			m.server.Logger().Fatal("cannot remove a spent log file", zap.Error(err))
		case <-time.After(pause):
		}
		began := time.Now()
		if revision := m.server.KV().Rev(); !m.isFull() {
			triedAt = 0
		} else if revision != triedAt && m.makeRoom(ctx) == nil {
			triedAt = revision
		}
		// Defragmenting holds up the removals that are making the room.
		pause = max(roomPeriod, 4*time.Since(began))
	}
}

func (m *member) isFull() bool {
	return slices.ContainsFunc(m.server.Alarms(), func(alarm *etcdserverpb.AlarmMember) bool {
		return alarm.Alarm == etcdserverpb.AlarmType_NOSPACE
	})
}

// makeRoom shrinks a full database to what it holds now, and lifts etcd's alarm if a tenth of the quota is then free.
func (m *member) makeRoom(ctx context.Context) error {
	quota := m.server.Cfg.QuotaBackendBytes
	if !m.isFull() && m.server.Backend().Size() < quota {
		return nil
	}
	_, err := m.client.Compact(ctx, m.server.KV().Rev(), clientv3.WithCompactPhysical())
	if err == nil || errors.Is(err, rpctypes.ErrCompacted) {
		err = m.server.Defragment()
	}
	if err == nil && m.server.Backend().Size() < quota-quota/10 {
		_, err = m.client.AlarmDisarm(ctx, &clientv3.AlarmMember{})
	}
	if err != nil {
		return fmt.Errorf("make room in the full database: %w", err)
	}
	return nil
}
