package datadir

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

// verify reads the whole folder and changes nothing. etcd repairs as it reads, and panics at what it cannot.
func (d *Dir) verify() (testimony, error) {
	t, err := readTestimony(d.file(witnessFile))
	if err == nil {
		err = d.compareWith(t)
	}
	var unread *fs.PathError
	switch {
	case err == nil:
		return t, nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return t, err
	case errors.Is(err, fs.ErrNotExist) && errors.As(err, &unread):
		return t, damaged("%s is missing", unread.Path)
	}
	return t, damaged("%w", err)
}

func (d *Dir) compareWith(t testimony) error {
	var log logSummary
	if err := guarded(func() error { return log.read(d.file(logFolder), t) }); err != nil {
		return fmt.Errorf("the log in %s: %w", logFolder, err)
	}
	d.replayed = log.last - log.snapshot
	if err := guarded(func() error { return verifyDatabase(d.file(databaseFile), t, log) }); err != nil {
		return fmt.Errorf("the database %s: %w", databaseFile, err)
	}
	if t.Seal == 0 {
		return nil
	}
	seal, err := d.seal()
	if err == nil && seal != t.Seal {
		err = fmt.Errorf("the database %s or the log in %s has changed since the cluster stopped", databaseFile, logFolder)
	}
	return err
}

// guarded turns a panic into an error, even that from a wild pointer into a mapped file.
func guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it cannot be read (%.200v)", cause)
		}
	}()
	return read()
}

// logSummary is what the database must agree with.
type logSummary struct {
	member uint64
	// The log has the entries after snapshot, up to last.
	snapshot, last uint64
}

// read accepts a torn last record, unless the witness has seen it whole.
func (s *logSummary) read(path string, t testimony) error {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), path)
	if err != nil {
		return err
	}
	if len(snapshots) == 0 {
		return errors.New("its beginning is gone")
	}
	newest := snapshots[len(snapshots)-1]
	log, err := wal.OpenForRead(zap.NewNop(), path, newest)
	if err != nil {
		return err
	}
	// Reading all of it closes its files.
	header, state, entries, err := log.ReadAll()
	if err != nil {
		return err
	}
	var metadata etcdserverpb.Metadata
	if err := proto.Unmarshal(header, &metadata); err != nil {
		return err
	}
	s.member, s.snapshot, s.last = metadata.GetNodeID(), newest.GetIndex(), newest.GetIndex()+uint64(len(entries))
	if acknowledged := max(t.Logged, state.GetCommit()); s.last < acknowledged {
		return fmt.Errorf("it ends at entry %d, but %d were acknowledged", s.last, acknowledged)
	}
	return nil
}

// seal returns a checksum of the database and the log, which is never zero.
func (d *Dir) seal() (uint64, error) {
	logs, err := fs.Glob(os.DirFS(d.path), logFolder+"/*.wal")
	if err != nil {
		return 0, err
	}
	sum := crc32.New(castagnoli)
	for _, name := range append(logs, databaseFile) {
		file, err := os.Open(d.file(name))
		if err != nil {
			return 0, err
		}
		// The checksum must hold after a loss of power too, hence the sync.
		_, err = io.Copy(sum, file)
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return 0, err
		}
	}
	return 1<<32 | uint64(sum.Sum32()), nil
}
