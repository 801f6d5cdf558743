package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// compressed reads a file through a decompressor, unless opening that gave an error.
func (w *walker) compressed(f *file, expanded io.Reader, err error) error {
	if err != nil {
		return f.wrap(err)
	}
	f.layers++
	inner := &metered{io.NopCloser(expanded), w}
	if err := w.stream(f, inner); err != nil {
		return err
	}
	// Read to the end, because the checksum comes after the end of the tar.
	if _, err := io.Copy(io.Discard, inner); err != nil {
		return f.wrap(err)
	}
	return nil
}

func (w *walker) tar(f *file, source io.Reader) error {
	ending := &zeroTail{Reader: source}
	for archive := tar.NewReader(ending); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if ending.zeros < tarBlock {
				return f.wrap(errTruncated)
			}
			return nil
		}
		if err != nil {
			return f.wrap(err)
		}
		mode := fs.ModeIrregular
		if header.Typeflag == tar.TypeReg {
			mode = 0
		}
		if err := w.entry(f.member(header.Name), mode, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }); err != nil {
			return err
		}
	}
}

// zip reads a zip file in place. One from a pipe or another archive is first read into memory, because its index is at the
// end.
func (w *walker) zip(f *file, source, buffered io.Reader) error {
	var whole io.ReaderAt
	var size int64
	if onDisk, isFile := source.(*os.File); isFile {
		if info, err := onDisk.Stat(); err == nil && info.Mode().IsRegular() {
			whole, size = onDisk, info.Size()
		}
	}
	if whole == nil {
		held, err := io.ReadAll(io.LimitReader(buffered, w.limits.heldZip+1))
		size = int64(len(held))
		if size > w.limits.heldZip {
			err = tooLarge("a zip in a pipe or in another archive", w.limits.heldZip)
		}
		if err != nil {
			return f.wrap(err)
		}
		whole = bytes.NewReader(held)
	}
	archive, err := zip.NewReader(whole, size)
	if err != nil {
		return f.wrap(fmt.Errorf("it is truncated or damaged: %w", err))
	}
	for _, member := range archive.File {
		err := w.entry(f.member(strings.ReplaceAll(member.Name, `\`, "/")), member.Mode(), func() (io.ReadCloser, error) {
			content, err := member.Open()
			return &metered{content, w}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// metered counts what is decompressed against the dump's limit.
type metered struct {
	io.ReadCloser
	walker *walker
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.walker.expanded += int64(n)
	if m.walker.expanded > m.walker.limits.expanded {
		return n, tooLarge("what the dump expands to", m.walker.limits.expanded)
	}
	return n, err
}

const tarBlock = 512

// zeroTail counts the trailing zero bytes that were read. A tar ends in blocks of zeros, and archive/tar does not notice
// that they are missing if the file was truncated between two members.
type zeroTail struct {
	io.Reader
	zeros int
}

func (z *zeroTail) Read(p []byte) (int, error) {
	n, err := z.Reader.Read(p)
	rest := len(bytes.TrimRight(p[:n], "\x00"))
	if rest > 0 {
		z.zeros = 0
	}
	z.zeros += n - rest
	return n, err
}
