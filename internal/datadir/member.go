package datadir

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

const memberName = "kinship"

// etcd allocates each log file whole, and one more ahead: at its own 64 MB, an empty cluster takes 128.
func init() { wal.SegmentSizeBytes = 8 << 20 }

// member is an etcd cluster of one.
type member struct {
	server *etcdserver.EtcdServer
	client *clientv3.Client
}

func startMember(ctx context.Context, path string, quota int64) (*member, error) {
	server, err := etcdserver.NewServer(memberConfig(path, quota))
	if err != nil {
		return nil, fmt.Errorf("start etcd: %w", err)
	}
	server.Start()
	select {
	case <-server.ReadyNotify():
		return &member{server: server, client: v3client.New(server)}, nil
	case <-server.StopNotify():
		return nil, errors.New("etcd stopped as it started")
	case <-ctx.Done():
		server.HardStop()
		return nil, context.Cause(ctx)
	}
}

func memberConfig(path string, quota int64) config.ServerConfig {
	// A member must name an address for its peers. It has none, and nothing listens or dials there.
	nowhere := types.MustNewURLs([]string{"http://127.0.0.1:0"})
	log := zap.NewNop()
	return config.ServerConfig{
		Name: memberName, DataDir: path, Logger: log, ServerFeatureGate: features.NewDefaultServerFeatureGate(memberName, log),
		NewCluster: true, PeerURLs: nowhere, InitialPeerURLsMap: types.URLsMap{memberName: nowhere}, InitialClusterToken: memberName,
		// It elects itself after one or two ticks.
		TickMs: 20, ElectionTicks: 2,
		// The log is needed only back to the last snapshot, since no follower will ask for more.
		SnapshotCount: 500, SnapshotCatchUpEntries: 1, MaxSnapFiles: 1, MaxWALFiles: 1,
		QuotaBackendBytes: quota, BackendFreelistType: bbolt.FreelistMapType,
		MaxTxnOps: 1024, MaxRequestBytes: 10 << 20,
		WarningApplyDuration: time.Hour, BcryptCost: 10, MaxLearners: 1, V2Deprecation: config.V2DeprDefault,
	}
}

func (m *member) stop() {
	_ = m.client.Close() // It reports only that it was closed.
	m.server.HardStop()
}
