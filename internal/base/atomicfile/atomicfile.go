// Package atomicfile writes files of mode 0600 atomically. It follows symlinks, and never replaces one.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
)

// ErrNotRegular means that a path leads to something that a rename must not replace: a device, a FIFO, a folder or a file descriptor.
var ErrNotRegular = errors.New("it is not a regular file")

// descriptorFolder matches the folders that paths such as /dev/stdout resolve to.
var descriptorFolder = regexp.MustCompile(`^(/dev|/proc/\d+(/task/\d+)?)/fd$`)

// Resolve follows symlinks to the regular file that a write to path would replace or create.
func Resolve(path string) (string, error) {
	// Stat first, so that the kernel rejects a symlink loop, or another user's symlink in /tmp.
	switch info, err := os.Stat(path); {
	case err == nil && !info.Mode().IsRegular():
		return "", ErrNotRegular
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", withoutPath(err)
	}
	for {
		folder, name := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", withoutPath(err)
		}
		if descriptorFolder.MatchString(folder) {
			return "", ErrNotRegular
		}
		path = filepath.Join(folder, name)
		if info, _ := os.Lstat(path); info == nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return "", err
		}
		if !filepath.IsAbs(path) {
			// Join would drop "link/.." without following the link.
			path = folder + string(filepath.Separator) + path
		}
	}
}

// Write replaces the file at path with one of mode 0600 that holds the content.
func Write(path string, content []byte) error {
	return Stream(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Stream is like Write, but fill produces the content. If fill fails, a regular file stays as it was.
// A device, FIFO or file descriptor is written to directly.
func Stream(path string, fill func(io.Writer) error) error {
	target, err := Resolve(path)
	switch {
	case errors.Is(err, ErrNotRegular):
		return writeInPlace(path, fill)
	case err != nil:
		return err
	}
	return replace(target, fill)
}

func replace(path string, fill func(io.Writer) error) error {
	// A rename would also replace a file that its owner has made read-only.
	old, err := os.OpenFile(path, os.O_WRONLY, 0)
	exists := err == nil
	if exists {
		_ = old.Close() // Nothing was written.
	} else if !errors.Is(err, fs.ErrNotExist) {
		return withoutPath(err)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".kinship-*")
	if err != nil {
		return withoutPath(err)
	}
	err = fill(file)
	if err == nil && exists {
		err = file.Sync() // A power failure must not lose both the old content and the new.
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return withoutPath(err)
	}
	// Reopening stdout or stderr would lose its offset, and fails if it is a socket.
	for _, standard := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := standard.Stat(); err == nil && os.SameFile(info, open) {
			return fill(standard)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return withoutPath(err)
	}
	return errors.Join(fill(file), file.Close())
}

// withoutPath strips the path from an error, since the user may never have typed that path. Callers add the right one.
func withoutPath(err error) error {
	if failed := (*fs.PathError)(nil); errors.As(err, &failed) {
		return failed.Err
	}
	return err
}
