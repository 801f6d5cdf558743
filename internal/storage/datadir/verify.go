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

// verify checks the whole folder without changing it. etcd cannot be left to do that: it repairs files as it reads them, and
// panics at what it cannot repair.
func (d *Dir) verify() (checkpoint, error) {
	last, err := readCheckpoint(d.file(checkpointFile))
	if err == nil {
		err = d.compareWith(last)
	}
	var unread *fs.PathError
	switch {
	case err == nil:
		return last, nil
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return last, err
	case errors.Is(err, fs.ErrNotExist) && errors.As(err, &unread):
		return last, damaged("%s is missing", unread.Path)
	}
	return last, damaged("%w", err)
}

func (d *Dir) compareWith(last checkpoint) error {
	var log walSummary
	if err := guarded(func() error { return log.read(d.file(walFolder), last) }); err != nil {
		return fmt.Errorf("the WAL in %s: %w", walFolder, err)
	}
	d.replayed = log.last - log.snapshot
	d.settings = map[string][]byte{}
	if err := guarded(func() error { return verifyDatabase(d.file(databaseFile), last, log, d.settings) }); err != nil {
		return fmt.Errorf("the database %s: %w", databaseFile, err)
	}
	if last.Seal == 0 {
		return nil
	}
	seal, err := d.seal()
	if err == nil && seal != last.Seal {
		err = fmt.Errorf("the database %s or the WAL in %s has changed since the cluster stopped", databaseFile, walFolder)
	}
	return err
}

// guarded turns a panic into an error, including the fault from a bad pointer into a mapped file.
func guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it cannot be read (%.200v)", cause)
		}
	}()
	return read()
}

// walSummary describes the WAL. The database must agree with it.
type walSummary struct {
	member uint64
	// The WAL has the entries after the index snapshot, up to the index last.
	snapshot, last uint64
}

// read reads the WAL with etcd's reader, which verifies the CRCs. It accepts a torn last record, unless the checkpoint says
// that it was acknowledged.
func (s *walSummary) read(path string, last checkpoint) error {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), path)
	if err != nil {
		return err
	}
	if len(snapshots) == 0 {
		return errors.New("its first segment is missing")
	}
	newest := snapshots[len(snapshots)-1]
	log, err := wal.OpenForRead(zap.NewNop(), path, newest)
	if err != nil {
		return err
	}
	// ReadAll also closes the files.
	header, state, entries, err := log.ReadAll()
	if err != nil {
		return err
	}
	var metadata etcdserverpb.Metadata
	if err := proto.Unmarshal(header, &metadata); err != nil {
		return err
	}
	s.member, s.snapshot, s.last = metadata.GetNodeID(), newest.GetIndex(), newest.GetIndex()+uint64(len(entries))
	if acknowledged := max(last.WALIndex, state.GetCommit()); s.last < acknowledged {
		return fmt.Errorf("it ends at entry %d, but %d were acknowledged", s.last, acknowledged)
	}
	return nil
}

// seal returns a checksum of the database and the WAL. It is never zero.
func (d *Dir) seal() (uint64, error) {
	logs, err := fs.Glob(os.DirFS(d.path), walFolder+"/*.wal")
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
