package datadir

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"reflect"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"

	"kinship.dev/kinship/internal/storage/etcd"
)

// verifyDatabase checks the bbolt file without changing it. It may panic, because bbolt does on a corrupt page.
func verifyDatabase(path string, last checkpoint, log walSummary, settings map[string][]byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return errors.New("it is empty")
	}
	// bbolt's offsets have 32 bits. With 4 GiB mapped past the end of the file, a corrupt offset causes a fault, and cannot read
	// unrelated memory.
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
		return errors.Join(verifyMetadata(readOnlyBackend{tx: tx}, last, log), verifyKeys(tx, last, log, settings))
	})
	if errors.Is(err, errInconsistent) {
		return err // A goroutine of bbolt's check may still be reading, and Close would unmap the file under it.
	}
	return errors.Join(err, db.Close())
}

var errInconsistent = errors.New("its pages are inconsistent")

// verifyPages runs bbolt's consistency check. That check runs in goroutines of its own, where a bad memory access
// would crash the process, so everything that it will read is read here first, where guarded can recover.
func verifyPages(tx *bbolt.Tx) error {
	err := tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
		if bucket.Root() == 0 && !isInlineBucketIntact(bucket) {
			return fmt.Errorf("its bucket %.20q is corrupt", name)
		}
		return bucket.ForEach(func(key, value []byte) error {
			// Unlike bytes.Equal, a checksum reads the bytes even when both slices are the same memory.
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
	for problem := range tx.Check() {
		err = fmt.Errorf("%w (%.200s)", errInconsistent, problem.Error())
	}
	if err != nil {
		return err
	}
	return tx.Bucket(schema.Key.Name()).ForEach(func(_, value []byte) error { return verifyNotFree(tx, value) })
}

// isInlineBucketIntact checks a bucket that is stored within its parent's page, which bbolt's check skips.
func isInlineBucketIntact(bucket *bbolt.Bucket) bool {
	// In bbolt's file format, a page and each of its records have a header of this size.
	const headerSize = 16
	stated := bucket.Stats().InlineBucketInuse
	if stated == 0 {
		return false // Its page is not a leaf, and a cursor would loop forever.
	}
	size := headerSize
	cursor := bucket.Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		size += headerSize + len(key) + len(value)
	}
	return size == stated
}

// verifyNotFree covers a gap in bbolt's check. etcd stores no freelist, so bbolt takes every unreachable page for free. If a
// page understates its length, the check passes, and the end of a value is later overwritten.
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

// verifyKeys checks every revision in the database, and compares the keys at the checkpoint's revision with its digest.
// It fills in the cluster's settings.
func verifyKeys(tx *bbolt.Tx, last checkpoint, log walSummary, settings map[string][]byte) error {
	location := etcd.Location{Prefix: etcd.DefaultPrefix}
	var keys digest
	newest := last.Latest
	err := tx.Bucket(schema.Key.Name()).ForEach(func(row, value []byte) error {
		kv, revision, deleted := &mvccpb.KeyValue{}, mvcc.BytesToRev(row).Main, mvcc.IsTombstone(row)
		err := proto.Unmarshal(value, kv)
		// Each revision takes a WAL entry, and Kinship uses no etcd leases.
		plausible := uint64(revision) <= log.last && kv.Lease == 0 && (deleted || kv.ModRevision == revision)
		if err != nil || !plausible {
			return fmt.Errorf("revision %d is corrupt", revision)
		}
		newest = max(newest, revision)
		if revision <= last.Revision {
			keys.apply(kv, deleted)
		}
		if deleted {
			return nil
		}
		if name, isSetting := location.SettingAt(kv.Key); isSetting {
			settings[name] = kv.Value
		}
		// The digest covers neither history nor the last writes before a crash, so check each object's own checksum too.
		return location.CheckEntry(kv.Key, kv.Value)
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
	case compacted > newest:
		return fmt.Errorf("it is compacted to revision %d, which it never had", compacted)
	case compacted <= last.Revision && keys.sum != last.Digest:
		return fmt.Errorf("its contents at revision %d fail their checksum", last.Revision)
	}
	return nil
}
