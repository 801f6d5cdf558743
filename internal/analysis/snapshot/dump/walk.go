package dump

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"
)

// file is a file of a dump, wherever it lies.
type file struct {
	// name is for messages, and path for what a layout says of the contents.
	name, path string
	// chosen means that the user named this file, so it must hold objects.
	chosen bool
	layers int
	values []*value
	// err is why a member of a folder or archive could not be read.
	err error
}

func (f *file) wrap(err error) error {
	if at := (*lineError)(nil); errors.As(err, &at) {
		return fmt.Errorf("%s, %w", f.name, err)
	}
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", f.name, explainEOF(err))
}

func explainEOF(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

var errTruncated = errors.New("the file ends too soon: it is truncated")

func (f *file) member(name string) *file {
	return &file{name: name + " in " + f.name, path: name, layers: f.layers + 1}
}

// walker finds the files of a dump, and has each cut into values.
type walker struct {
	limits limits
	parser *parser
	// files are those that hold any value, or could not be read.
	files []*file

	entries, pieces   int
	expanded, aliased int64
}

func (w *walker) root(name string, stdin io.Reader) error {
	f := &file{name: displayName(name), chosen: true}
	if name == "-" {
		return w.stream(f, stdin)
	}
	absolute, err := filepath.Abs(name)
	if err != nil {
		return f.wrap(err)
	}
	f.path = filepath.ToSlash(absolute)
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return w.folder(f)
	}
	return w.open(f, func() (io.ReadCloser, error) { return os.Open(name) })
}

// folder follows no symbolic link, so that nothing outside it is opened.
func (w *walker) folder(top *file) error {
	root, err := os.OpenRoot(top.name)
	if err != nil {
		return top.wrap(err)
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		f := &file{name: filepath.Join(top.name, name), path: path.Join(top.path, name)}
		switch {
		case err != nil && name == ".":
			return f.wrap(err)
		case err != nil:
			f.path = "" // A folder's path does not say which kind it holds.
			return w.skip(f, f.wrap(err))
		case entry.Type() == fs.ModeSymlink && promiseOf(name) >= structured:
			// A link's target within the folder is read under its own name.
			if _, err := root.Stat(name); err != nil {
				return w.skip(f, f.wrap(errors.New("it is a symbolic link to no file in the folder")))
			}
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		}
		return w.entry(f, entry.Type(), func() (io.ReadCloser, error) { return root.Open(name) })
	})
}

// entry reads a member of a folder or archive, if its name suggests that it may hold objects.
func (w *walker) entry(f *file, mode fs.FileMode, open func() (io.ReadCloser, error)) error {
	if w.entries++; w.entries > w.limits.files {
		return f.wrap(fmt.Errorf("the dump has more than the limit of %d files", w.limits.files))
	}
	if !mode.IsRegular() || promiseOf(f.path) == noObjects {
		return nil
	}
	if err := w.open(f, open); err != nil {
		return w.skip(f, err)
	}
	return nil
}

// skip notes that a member of a folder or archive cannot be read. The walk goes on, unless the whole
// dump is over a limit.
func (w *walker) skip(f *file, err error) error {
	if w.entries > w.limits.files || w.pieces > w.limits.pieces || w.expanded > w.limits.expanded || w.aliased > w.limits.aliased {
		return err
	}
	// A compressed file is listed before its checksum is read.
	if last := len(w.files) - 1; last < 0 || w.files[last] != f {
		w.files = append(w.files, f)
	}
	f.err = err
	return nil
}

// nameHint is what a file's name says about its contents.
type nameHint int

const (
	noObjects nameHint = iota
	// maybeObjects: the file is read if it starts as an object does.
	maybeObjects
	structured
	archived
)

func promiseOf(name string) nameHint {
	name = trimCompression(strings.ToLower(path.Base(name)))
	switch extension := path.Ext(name); {
	case strings.HasPrefix(name, "._"), name == "logs.txt":
		return noObjects
	case slices.Contains([]string{".json", ".jsonl", ".ndjson", ".yaml", ".yml"}, extension):
		return structured
	case slices.Contains([]string{".tar", ".tgz", ".txz", ".zip"}, extension):
		return archived
	case extension == "", extension == ".txt":
		return maybeObjects
	}
	return noObjects
}

func trimCompression(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".xz")
}

func (w *walker) open(f *file, open func() (io.ReadCloser, error)) error {
	source, err := open()
	if err != nil {
		return f.wrap(err)
	}
	defer source.Close()
	return w.stream(f, source)
}

// stream tells archives from text by their first bytes, since standard input has no name.
func (w *walker) stream(f *file, source io.Reader) error {
	if f.layers > w.limits.layers {
		return f.wrap(fmt.Errorf("archives and compression are nested deeper than the limit of %d", w.limits.layers))
	}
	const tarMagicAt = 257
	buffered := bufio.NewReader(source)
	head, err := buffered.Peek(tarMagicAt + len("ustar\x00"))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return f.wrap(err)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		expanded, err := gzip.NewReader(buffered)
		return w.compressed(f, expanded, err)
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		expanded, err := xz.NewReader(buffered)
		return w.compressed(f, expanded, err)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return w.zip(f, source, buffered)
	case len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")) && bytes.IndexByte(head, 0) >= 0:
		return w.tar(f, buffered)
	case len(head) > tarMagicAt && promiseOf(f.path) == archived && len(bytes.Trim(head, "\x00")) == 0:
		return w.tar(f, buffered) // An empty tar is only zeros.
	}
	if err := w.text(f, buffered); err != nil {
		return f.wrap(err)
	}
	if len(f.values) > 0 {
		w.files = append(w.files, f)
	}
	return nil
}
