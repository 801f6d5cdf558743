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

// commitDelay is etcd's usual time from a write's entry in the log to its commit to the database.
const commitDelay = 100 * time.Millisecond

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// testimony is the least that etcd's files must hold. By itself etcd takes a shortened log for a torn one,
// and believes whatever its database says. On disk the fields are big-endian, and a CRC-32C follows.
type testimony struct {
	// Logged is the index of an entry that is in the log, and Latest a revision that replaying the log reaches.
	Logged uint64
	Latest int64
	// The database has the entry Applied, and at Revision its keys add up to Digest.
	Applied  uint64
	Revision int64
	Digest   uint64
	// Fixed is the sum of etcd's records about itself, or zero while those may change.
	Fixed uint64
	// Seal is the files' checksum after a clean stop, and otherwise zero.
	Seal uint64
}

func (t testimony) encode() []byte {
	text, _ := binary.Append(nil, binary.BigEndian, t) // It fails only on a type of no fixed size.
	return binary.BigEndian.AppendUint32(text, crc32.Checksum(text, castagnoli))
}

func readTestimony(path string) (t testimony, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return t, err
	}
	if _, err := binary.Decode(text, binary.BigEndian, &t); err != nil || string(t.encode()) != string(text) {
		return t, fmt.Errorf("the file %s fails its checksum", witnessFile)
	}
	return t, nil
}

// digest adds up the checksums of the keys that exist, each with its value and revision.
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

// witness keeps the testimony up to date. It states only what etcd has already synced, so it need not sync
// its own file: after a loss of power an older testimony is still true.
type witness struct {
	file      *os.File
	testimony testimony
	server    *etcdserver.EtcdServer
	// digest is that of the revision testimony.Latest.
	digest digest
}

// openWitness breaks the seal, since etcd is about to write.
func openWitness(path string, last testimony) (*witness, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	w := &witness{file: file, testimony: last}
	w.testimony.Fixed = 0
	return w, w.seal(0)
}

func (w *witness) seal(checksum uint64) error {
	w.testimony.Seal = checksum
	return errors.Join(w.write(), w.file.Sync())
}

func (w *witness) write() error {
	_, err := w.file.WriteAt(w.testimony.encode(), 0)
	return err
}

func (w *witness) start(ctx context.Context, server *etcdserver.EtcdServer) error {
	w.server = server
	if reached := server.KV().Rev(); reached < w.testimony.Latest {
		return fmt.Errorf("it is damaged: its log leads to revision %d, but %d was acknowledged", reached, w.testimony.Latest)
	}
	return errors.Join(w.recount(ctx), w.file.Sync())
}

func (w *witness) recount(ctx context.Context) error {
	all, err := w.server.KV().Range(ctx, []byte{0}, []byte{}, mvcc.RangeOptions{})
	if err != nil {
		return err
	}
	w.digest, w.testimony.Latest = digest{}, all.Rev
	for _, kv := range all.KVs {
		w.digest.apply(kv, false)
	}
	return w.commit()
}

func (w *witness) commit() (err error) {
	t := &w.testimony
	if t.Fixed == 0 {
		if t.Fixed, err = fixedOf(w.server); err != nil {
			return err
		}
	}
	t.Logged, t.Applied, t.Revision, t.Digest = w.server.CommittedIndex(), w.server.AppliedIndex(), t.Latest, w.digest.sum
	w.server.Backend().ForceCommit()
	return w.write()
}

// follow testifies to each write until ctx ends.
func (w *witness) follow(ctx context.Context) {
	for ctx.Err() == nil {
		err := w.watch(ctx)
		if errors.Is(err, mvcc.ErrCompacted) {
			err = w.recount(ctx)
		}
		if err != nil && ctx.Err() == nil {
			w.server.Logger().Fatal("cannot keep the file "+witnessFile, zap.Error(err))
		}
	}
}

func (w *witness) watch(ctx context.Context) error {
	stream := w.server.Watchable().NewWatchStream()
	defer stream.Close()
	_, err := stream.Watch(ctx, 0, []byte{0}, []byte{}, w.testimony.Latest+1)
	for due := (<-chan time.Time)(nil); err == nil; {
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
				w.testimony.Latest = event.Kv.ModRevision
			}
			w.testimony.Logged = w.server.CommittedIndex()
			if err = w.write(); due == nil {
				due = time.After(commitDelay)
			}
		}
	}
	return err
}
