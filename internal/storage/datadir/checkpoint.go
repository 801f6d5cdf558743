package datadir

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"
)

// commitDelay is etcd's default time between writing to the WAL and committing to the database.
const commitDelay = 100 * time.Millisecond

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A checkpoint records what has been acknowledged, and so what etcd's files must contain. etcd cannot tell by itself:
// it takes a truncated WAL for a torn write, and trusts its database. On disk the fields are big-endian, and a CRC-32C follows.
type checkpoint struct {
	// WALIndex is the last acknowledged WAL entry. Replaying the WAL must reach at least the revision Latest.
	WALIndex uint64
	Latest   int64
	// The database has applied the WAL up to AppliedIndex, and its keys at Revision add up to Digest.
	AppliedIndex uint64
	Revision     int64
	Digest       uint64
	// Unused keeps the layout of format 1, where it may hold any value. It is written as zero.
	Unused uint64
	// Seal is the checksum of the WAL and the database after a clean stop, and otherwise zero.
	Seal uint64
}

func (c checkpoint) encode() []byte {
	text, _ := binary.Append(nil, binary.BigEndian, c) // It fails only on a type of no fixed size.
	return binary.BigEndian.AppendUint32(text, crc32.Checksum(text, castagnoli))
}

func readCheckpoint(path string) (c checkpoint, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if _, err := binary.Decode(text, binary.BigEndian, &c); err != nil || string(c.encode()) != string(text) {
		return c, fmt.Errorf("the file %s fails its checksum", checkpointFile)
	}
	return c, nil
}

// digest is the sum of the checksums of the live keys, each with its value and revision. etcd's own KV hash would not do: it
// reads all of history each time, and changes with each compaction.
type digest struct {
	sum   uint64
	parts map[string]uint32
}

func (d *digest) apply(kv *mvccpb.KeyValue, deleted bool) {
	if d.parts == nil {
		d.parts = map[string]uint32{}
	}
	d.sum -= uint64(d.parts[string(kv.Key)])
	if deleted {
		delete(d.parts, string(kv.Key))
		return
	}
	part := crc32.Update(crc32.Update(uint32(kv.ModRevision), castagnoli, kv.Key), castagnoli, kv.Value)
	d.parts[string(kv.Key)] = part
	d.sum += uint64(part)
}

// checkpointer keeps the checkpoint file up to date. It records only what etcd has already synced, so it need not sync its
// own file: after a power failure, an older checkpoint is still true.
type checkpointer struct {
	file    *os.File
	current checkpoint
	server  *etcdserver.EtcdServer
	// digest is of the keys at the revision current.Latest.
	digest digest
}

// openCheckpointer clears the seal, because etcd is about to write.
func openCheckpointer(path string, last checkpoint) (*checkpointer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &checkpointer{file: file, current: last}
	w.current.Unused = 0
	return w, w.seal(0)
}

func (w *checkpointer) seal(checksum uint64) error {
	w.current.Seal = checksum
	return errors.Join(w.write(), w.file.Sync())
}

func (w *checkpointer) write() error {
	_, err := w.file.WriteAt(w.current.encode(), 0)
	return err
}

func (w *checkpointer) start(ctx context.Context, server *etcdserver.EtcdServer) error {
	w.server = server
	if reached := server.KV().Rev(); reached < w.current.Latest {
		return fmt.Errorf("it is damaged: its WAL leads to revision %d, but %d was acknowledged", reached, w.current.Latest)
	}
	return errors.Join(w.recount(ctx), w.file.Sync())
}

func (w *checkpointer) recount(ctx context.Context) error {
	all, err := w.server.KV().Range(ctx, []byte{0}, []byte{}, mvcc.RangeOptions{})
	if err != nil {
		return err
	}
	w.digest, w.current.Latest = digest{}, all.Rev
	for _, kv := range all.KVs {
		w.digest.apply(kv, false)
	}
	return w.commit()
}

// commit flushes etcd's database, and records what it now holds.
func (w *checkpointer) commit() error {
	c := &w.current
	c.WALIndex, c.AppliedIndex = w.server.CommittedIndex(), w.server.AppliedIndex()
	c.Revision, c.Digest = c.Latest, w.digest.sum
	w.server.Backend().ForceCommit()
	return w.write()
}

// follow updates the checkpoint after each write, until ctx ends.
func (w *checkpointer) follow(ctx context.Context) {
	for ctx.Err() == nil {
		err := w.watch(ctx)
		if errors.Is(err, mvcc.ErrCompacted) {
			err = w.recount(ctx)
		}
		if err != nil && ctx.Err() == nil {
			w.server.Logger().Fatal("cannot update the file "+checkpointFile, zap.Error(err))
		}
	}
}

func (w *checkpointer) watch(ctx context.Context) error {
	stream := w.server.Watchable().NewWatchStream()
	defer stream.Close()
	_, err := stream.Watch(ctx, 0, []byte{0}, []byte{}, w.current.Latest+1)
	var due <-chan time.Time
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-due:
			due, err = nil, w.commit()
		case response := <-stream.Chan():
			if response.CompactRevision != 0 {
				return mvcc.ErrCompacted
			}
			for _, event := range response.Events {
				w.digest.apply(event.Kv, event.Type == mvccpb.Event_DELETE)
				w.current.Latest = event.Kv.ModRevision
			}
			w.current.WALIndex = w.server.CommittedIndex()
			err = w.write()
			if due == nil {
				due = time.After(commitDelay)
			}
		}
	}
	return err
}
