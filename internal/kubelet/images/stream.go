package images

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
)

const bufferSize = 128 << 10

// decompress accepts what containerd does: gzip, zstd or no compression. Media types are often wrong, so the content decides.
func decompress(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	magic, err := buffered.Peek(4)
	switch {
	case err != nil && err != io.EOF:
		return nil, err
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

// verified passes r to use, reads what that left, and compares the whole with want, unless that is empty.
func verified(r io.Reader, want digest.Digest, what string, use func(io.Reader) error) error {
	if want == "" {
		return use(r)
	}
	digester := want.Algorithm().Digester()
	r = io.TeeReader(r, digester.Hash())
	if err := use(r); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, r); err != nil {
		return err
	}
	if got := digester.Digest(); got != want {
		return fmt.Errorf("wrong %s: the content is %s, not %s", what, got, want)
	}
	return nil
}

// contextReader stops reading when its context ends.
type contextReader struct {
	ctx context.Context
	r   io.Reader
}

func (c contextReader) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}

// countingReader reports the size of each read, and stops if that returns an error.
type countingReader struct {
	r     io.Reader
	count func(int) error
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if err := c.count(n); err != nil {
		return 0, err
	}
	return n, err
}
