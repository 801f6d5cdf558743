package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// verifyMetadata loads etcd's records about itself with the functions that etcd uses when it starts, and checks that
// they agree with the WAL. Those functions panic on a corrupt record.
func verifyMetadata(db readOnlyBackend, last checkpoint, log walSummary) error {
	logger := zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))
	if err := verifyRecordNames(db); err != nil {
		return err
	}
	applied, _ := schema.ReadConsistentIndex(db)
	if least := max(last.AppliedIndex, log.snapshot); applied < least || applied > log.last {
		return fmt.Errorf("it has applied the WAL up to entry %d, and should be between %d and %d", applied, least, log.last)
	}
	if err := schema.Validate(logger, db); err != nil {
		return err
	}

	cluster := membership.NewCluster(logger)
	cluster.SetBackend(readOnlyMembers{schema.NewMembershipBackend(logger, db)})
	cluster.Recover(api.UpdateCapability)
	id := types.ID(log.member)
	member := cluster.Member(id)
	if member == nil || member.ID != id || member.IsLearner || cluster.IsIDRemoved(id) {
		return errors.New("it belongs to another etcd member than the WAL")
	}

	auth := schema.NewAuthBackend(logger, db).ReadTx()
	auth.UnsafeReadAuthRevision()
	hasAuth := auth.UnsafeReadAuthEnabled() || len(auth.UnsafeGetAllUsers()) > 0 || len(auth.UnsafeGetAllRoles()) > 0
	if hasAuth || len(schema.MustUnsafeGetAllLeases(db)) > 0 {
		return errors.New("it has etcd users, roles or leases, which Kinship never creates")
	}
	_, err := schema.NewAlarmBackend(logger, db).GetAllAlarms()
	return err
}

var recordName = regexp.MustCompile(`^[[:alpha:]][[:graph:]]*$`)

// verifyRecordNames finds a record whose offset is corrupt. etcd's readers would take it for absent, and bbolt would
// crash when it next rewrites the bucket.
func verifyRecordNames(db readOnlyBackend) error {
	for _, bucket := range []backend.Bucket{schema.Meta, schema.Cluster, schema.Auth} {
		err := db.UnsafeForEach(bucket, func(key, _ []byte) error {
			if !recordName.Match(key) {
				return fmt.Errorf("its bucket %q is corrupt", bucket.Name())
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readOnlyMembers keeps SetBackend from creating buckets.
type readOnlyMembers struct{ membership.MembershipBackend }

func (readOnlyMembers) MustCreateBackendBuckets() {}

// readOnlyBackend lets etcd's schema package read from a bbolt transaction. etcd's own backend cannot be used here,
// because opening it writes to the file.
type readOnlyBackend struct {
	// Backend is nil: the readers call only ReadTx.
	backend.Backend
	tx *bbolt.Tx
}

func (b readOnlyBackend) ReadTx() backend.ReadTx { return b }
func (readOnlyBackend) RLock()                   {}
func (readOnlyBackend) RUnlock()                 {}

// UnsafeRange returns the records in [start, end) or, if end is empty, the one at start. It scans the bucket: all are tiny.
func (b readOnlyBackend) UnsafeRange(bucket backend.Bucket, start, end []byte, _ int64) (keys, values [][]byte) {
	_ = b.UnsafeForEach(bucket, func(key, value []byte) error { // Only the visitor could fail.
		if bytes.Equal(key, start) || bytes.Compare(key, start) > 0 && bytes.Compare(key, end) < 0 {
			keys, values = append(keys, key), append(values, value)
		}
		return nil
	})
	return keys, values
}

// UnsafeForEach treats a missing bucket as empty, as etcd does.
func (b readOnlyBackend) UnsafeForEach(bucket backend.Bucket, visit func(key, value []byte) error) error {
	if stored := b.tx.Bucket(bucket.Name()); stored != nil {
		return stored.ForEach(visit)
	}
	return nil
}
