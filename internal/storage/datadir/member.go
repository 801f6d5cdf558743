package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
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
	"go.uber.org/zap/zapcore"

	"kinship.dev/kinship/internal/base/term"
)

const memberName = "kinship"

// etcd preallocates each WAL segment, and the next one too. With its default of 64 MB, an empty cluster would take 128 MB.
func init() { wal.SegmentSizeBytes = 8 << 20 }

// member is an etcd cluster of one.
type member struct {
	server *etcdserver.EtcdServer
	client *clientv3.Client
}

func startMember(ctx context.Context, path string, replayed uint64, log *zap.Logger) (*member, error) {
	server, err := etcdserver.NewServer(memberConfig(path, replayed, log))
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

func memberConfig(path string, replayed uint64, log *zap.Logger) config.ServerConfig {
	// etcd requires a peer URL. There are no peers, and nothing listens on it or dials it.
	nowhere := types.MustNewURLs([]string{"http://127.0.0.1:0"})
	return config.ServerConfig{
		Name: memberName, DataDir: path, Logger: log, ServerFeatureGate: features.NewDefaultServerFeatureGate(memberName, log),
		NewCluster: true, PeerURLs: nowhere, InitialPeerURLsMap: types.URLsMap{memberName: nowhere}, InitialClusterToken: memberName,
		// It elects itself after one or two ticks.
		TickMs: 20, ElectionTicks: 2,
		// The WAL is needed only back to the last snapshot, since there is no follower to ask for more.
		SnapshotCount: 1000, MaxSnapFiles: 1,
		// Keep the replayed entries. Otherwise etcd may compact them before raft learns that they are applied, and an election at
		// that moment panics.
		SnapshotCatchUpEntries: replayed + 1,
		// The checkpointer commits the database sooner than this.
		BackendBatchInterval: 10 * commitDelay,
		// Kinship enforces the quota itself: see quotaEnforcer.
		QuotaBackendBytes: -1, BackendFreelistType: bbolt.FreelistMapType, BootstrapDefragThresholdMegabytes: 64,
		// These are etcd's defaults, so that the same writes fit here as there.
		MaxTxnOps: 128, MaxRequestBytes: 1536 << 10,
		WarningApplyDuration: time.Hour, BcryptCost: 10, MaxLearners: 1, V2Deprecation: config.V2DeprDefault,
	}
}

// log returns a logger for etcd that prints only fatal errors, such as a full disk.
func (d *Dir) log() *zap.Logger {
	return zap.NewNop().WithOptions(zap.WithFatalHook(exitHook(d.path)), zap.WithPanicHook(exitHook(d.path)))
}

// exitHook exits the program, as etcd requires after a fatal error, with one line that names the folder at this path.
type exitHook string

func (path exitHook) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	message := fmt.Sprintf("data folder %s: etcd cannot go on: %s", path, entry.Message)
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			message += ": " + cause.Error()
		}
	}
	fmt.Fprintln(os.Stderr, "kinship:", term.Safe(message))
	os.Exit(2)
}

func (m *member) stop() {
	_ = m.client.Close() // It reports only that it was closed.
	m.server.HardStop()
}
