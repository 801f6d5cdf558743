package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/base/atomicfile"
	"kinship.dev/kinship/internal/base/filelock"
)

// format is the version of the folder's layout. It must also rise when the layout of the keys in etcd changes, because
// reading that version means starting etcd, which changes the folder.
const format = 2

// What a data folder holds.
const (
	formatFile     = "format"
	etcdFolder     = "etcd"
	walFolder      = "etcd/member/wal"
	databaseFile   = "etcd/member/snap/db"
	checkpointFile = "witness"
	portFile       = "port"
	// runtimeFolder is there once Pods have run as processes.
	runtimeFolder = "runtime"
	// firstStartFile exists until the folder is fully initialized. Until then, no write has been acknowledged.
	firstStartFile = "kinship-first-start"
)

// lock creates the folder if need be, and locks it until the file is closed or the process ends.
func lock(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, errors.New("it is a file, not a folder")
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := filelock.Try(folder); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// UsedRuntimeFolder returns the RuntimeFolder of a data folder whose Pods have run for real, or else nothing. It changes nothing.
func UsedRuntimeFolder(path string) string {
	folder := filepath.Join(path, runtimeFolder)
	_, formatErr := os.Stat(filepath.Join(path, formatFile))
	if _, err := os.Stat(folder); err != nil || formatErr != nil {
		return ""
	}
	return folder
}

// isFresh reports whether the folder holds no cluster yet.
func (d *Dir) isFresh() (bool, error) {
	names, err := d.lock.Readdirnames(0)
	if err != nil {
		return false, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" })
	switch {
	case len(names) == 0 || slices.Contains(names, firstStartFile):
		return true, nil
	case slices.Contains(names, formatFile):
		return false, nil
	case slices.Contains(names, checkpointFile):
		return false, damaged("the file %s is missing", formatFile)
	}
	return false, fmt.Errorf("it is not empty (it holds %q) and has no file %s, so it is not Kinship's: name an empty or a new folder",
		slices.Min(names), formatFile)
}

func (d *Dir) checkFormat() error {
	text, err := os.ReadFile(d.file(formatFile))
	if err != nil {
		return err
	}
	version, err := strconv.ParseUint(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), 10, 64)
	switch {
	case err != nil || version == 0:
		return damaged("the file %s holds %.20q, which is no format version", formatFile, text)
	case version > format:
		return fmt.Errorf("it has format version %d, and this Kinship reads only up to %d: use a newer one", version, format)
	}
	return nil
}

// beginFirstStart marks the folder as incomplete, and removes what an interrupted first start left.
func (d *Dir) beginFirstStart() error {
	if err := d.writeDurably(firstStartFile, nil); err != nil {
		return err
	}
	return os.RemoveAll(d.file(etcdFolder))
}

func (d *Dir) endFirstStart() error {
	// etcd syncs its files, but not all the folders that lead to them.
	for _, folder := range []string{filepath.Dir(databaseFile), filepath.Dir(walFolder), etcdFolder, ".."} {
		if err := syncFolder(d.file(folder)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if err := d.writeFormat(); err != nil {
		return err
	}
	if err := os.Remove(d.file(firstStartFile)); err != nil {
		return err
	}
	return d.lock.Sync()
}

// writeFormat replaces the file whole, since a folder with an empty one would not open. Format 1 needs no other migration: package
// etcd adds the setting that it lacks.
func (d *Dir) writeFormat() error {
	text := fmt.Appendln(nil, format)
	if written, err := os.ReadFile(d.file(formatFile)); err == nil && bytes.Equal(written, text) {
		return nil
	}
	if err := atomicfile.Write(d.file(formatFile), text); err != nil {
		return err
	}
	return d.lock.Sync()
}

func (d *Dir) writeDurably(name string, content []byte) error {
	file, err := os.OpenFile(d.file(name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), d.lock.Sync())
}

// sweep removes the files that etcd leaves behind when it repairs a torn WAL, or is killed while it defragments.
func (d *Dir) sweep() error {
	for _, pattern := range []string{walFolder + "/*.broken", databaseFile + ".tmp*"} {
		names, err := fs.Glob(os.DirFS(d.path), pattern)
		for _, name := range names {
			err = errors.Join(err, os.Remove(d.file(name)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func damaged(cause string, args ...any) error {
	return fmt.Errorf("it is damaged: %w; nothing was changed, so restore it from a backup or name another folder", fmt.Errorf(cause, args...))
}
