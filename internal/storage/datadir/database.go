package datadir

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"reflect"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"

	"kinship.dev/kinship/internal/storage/etcd"
)

// verifyDatabase may panic, as bbolt does on a damaged page.
func verifyDatabase(path string, t testimony, log logSummary) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return errors.New("it is empty")
	}
	// Offsets have 32 bits. With so much mapped past the end, a wrong one faults and reads no other memory.
	mapped := int(min(info.Size()+math.MaxUint32, math.MaxInt/2))
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second, InitialMmapSize: mapped})
	if err != nil {
		return err
	}
	err = db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return fmt.Errorf("it has %d bytes of %d", info.Size(), tx.Size())
		}
		if err := verifyPages(tx); err != nil {
			return err
		}
		return errors.Join(verifyMember(tx, t, log), verifyKeys(tx, t, log))
	})
	if errors.Is(err, errTangled) {
		return err // A goroutine of bbolt's check is still reading, and closing would pull the pages from under it.
	}
	return errors.Join(err, db.Close())
}

var errTangled = errors.New("its pages are tangled")

// verifyPages visits all that bbolt's check will, since a fault in that one's goroutines cannot be caught.
func verifyPages(tx *bbolt.Tx) error {
	err := tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		if !slices.ContainsFunc(schema.AllBuckets, func(known backend.Bucket) bool { return bytes.Equal(known.Name(), name) }) {
			return fmt.Errorf("it has the unknown bucket %.20q", name)
		}
		return bucket.ForEach(func(key, value []byte) error {
			if crc32.ChecksumIEEE(bucket.Get(key)) != crc32.ChecksumIEEE(value) {
				return errors.New("its index is out of order")
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	stats := tx.Cursor().Bucket().Stats()
	pages := stats.BranchPageN + stats.BranchOverflowN + stats.LeafPageN + stats.LeafOverflowN
	if int64(pages)*int64(tx.DB().Info().PageSize) > tx.Size() {
		return errors.New("it claims more pages than it has")
	}
	for fault := range tx.Check() {
		err = fmt.Errorf("%w (%.200s)", errTangled, fault.Error())
	}
	if err != nil {
		return err
	}
	return tx.Bucket(schema.Key.Name()).ForEach(func(_, value []byte) error { return verifyNotFree(tx, value) })
}

// verifyNotFree finds what bbolt's check does not: a page that understates its length, whose end would be written over.
func verifyNotFree(tx *bbolt.Tx, value []byte) error {
	mapping := tx.DB().Info()
	end := uint64(reflect.ValueOf(value).Pointer()-mapping.Data) + uint64(len(value)) - 1
	if end >= uint64(tx.Size()) {
		return nil // bbolt has copied it.
	}
	page, err := tx.Page(int(end) / mapping.PageSize)
	if err == nil && page.Type == "free" {
		err = fmt.Errorf("page %d is both in use and free", page.ID)
	}
	return err
}

func verifyMember(tx *bbolt.Tx, t testimony, log logSummary) error {
	applied := binary.BigEndian.Uint64(tx.Bucket(schema.Meta.Name()).Get(schema.MetaConsistentIndexKeyName))
	if least := max(t.Applied, log.snapshot); applied < least || applied > log.last {
		return fmt.Errorf("it has reached entry %d of the log, and should be between %d and %d", applied, least, log.last)
	}
	var member membership.Member
	record := tx.Bucket(schema.Members.Name()).Get(schema.BackendMemberKey(types.ID(log.member)))
	if err := json.Unmarshal(record, &member); err != nil || uint64(member.ID) != log.member || member.IsLearner {
		return errors.New("it does not belong with the log")
	}
	fixed, err := sumOfFixed(func(bucket backend.Bucket, visit func(key, value []byte) error) error {
		return tx.Bucket(bucket.Name()).ForEach(visit)
	})
	if err != nil || t.Fixed != 0 && fixed != t.Fixed || len(tx.Bucket(schema.Meta.Name()).Get(schema.MetaTermKeyName)) != 8 {
		return errors.New("etcd's own records fail their checksum")
	}
	return tx.Bucket(schema.Alarm.Name()).ForEach(func(alarm, _ []byte) error { return proto.Unmarshal(alarm, &etcdserverpb.AlarmMember{}) })
}

func verifyKeys(tx *bbolt.Tx, t testimony, log logSummary) error {
	var keys digest
	err := tx.Bucket(schema.Key.Name()).ForEach(func(row, value []byte) error {
		kv, revision, deleted := &mvccpb.KeyValue{}, mvcc.BytesToRev(row).Main, mvcc.IsTombstone(row)
		// Each revision takes an entry, and Kinship uses none of etcd's leases.
		if err := proto.Unmarshal(value, kv); err != nil || uint64(revision) > log.last || kv.Lease != 0 || !deleted && kv.ModRevision != revision {
			return fmt.Errorf("revision %d is garbled", revision)
		}
		if revision <= t.Revision {
			keys.apply(kv, deleted)
		}
		if deleted {
			return nil
		}
		// The digest covers neither the last writes before a crash, nor history.
		return etcd.Location{Prefix: etcd.DefaultPrefix}.CheckEntry(kv.Key, kv.Value)
	})
	if err != nil {
		return err
	}
	var compacted int64
	for _, name := range [][]byte{schema.ScheduledCompactKeyName, schema.FinishedCompactKeyName} {
		if row := tx.Bucket(schema.Meta.Name()).Get(name); row != nil {
			compacted = max(compacted, mvcc.BytesToRev(row).Main)
		}
	}
	switch {
	case uint64(compacted) > log.last:
		return fmt.Errorf("it is compacted to revision %d, which it never had", compacted)
	case compacted <= t.Revision && keys.sum != t.Digest:
		return fmt.Errorf("its contents at revision %d fail their checksum", t.Revision)
	}
	return nil
}
