// Package containerlog keeps the latest output of a container's run in memory.
package containerlog

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// Capacity is how much memory one log may take. Past that, its oldest lines go.
	Capacity = 4 << 20
	// A line is kept in pieces of at most pieceSize, each of which takes pieceCost beside its text.
	pieceSize = 16 << 10
	pieceCost = 64
)

// Log is safe for concurrent use. No reader can hold up a writer.
type Log struct {
	mu     sync.Mutex
	pieces []piece
	// dropped counts the pieces before the first.
	dropped, size  int
	stdout, stderr line
	closed         bool
	// changed, unless it is nil, is closed at the next change.
	changed chan struct{}
}

type piece struct {
	at         time.Time
	text       string
	startsLine bool
}

// line is the line that a stream is writing. Each stream has its own, so that two streams never mix within a line.
type line struct {
	text []byte
	// continued says that a piece of this line is in the log already.
	continued bool
}

// Write adds to standard output.
func (l *Log) Write(output []byte) (int, error) { return l.write(&l.stdout, output) }

// Stderr returns a writer that adds to standard error.
func (l *Log) Stderr() io.Writer { return stderr{l} }

type stderr struct{ log *Log }

func (s stderr) Write(output []byte) (int, error) { return s.log.write(&s.log.stderr, output) }

func (l *Log) write(current *line, output []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for rest := output; len(rest) > 0; {
		size := min(len(rest), pieceSize-len(current.text))
		end := bytes.IndexByte(rest[:size], '\n')
		if end >= 0 {
			size = end + 1
		}
		current.text, rest = append(current.text, rest[:size]...), rest[size:]
		if end >= 0 || len(current.text) == pieceSize {
			l.keep(current, now)
		}
	}
	return len(output), nil
}

// Close ends the log, and adds last lines that have no newline.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, last := range []*line{&l.stdout, &l.stderr} {
		if len(last.text) > 0 {
			l.keep(last, time.Now())
		}
	}
	l.closed = true
	l.announce()
}

func (l *Log) keep(current *line, now time.Time) {
	l.pieces = append(l.pieces, piece{now, string(current.text), !current.continued})
	l.size += len(current.text) + pieceCost
	current.continued, current.text = !bytes.HasSuffix(current.text, []byte("\n")), current.text[:0]
	for l.size > Capacity {
		l.size -= len(l.pieces[0].text) + pieceCost
		l.pieces[0] = piece{}
		l.pieces, l.dropped = l.pieces[1:], l.dropped+1
	}
	l.announce()
}

func (l *Log) announce() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// Selection says which lines to read, and how. The zero value is all that there are now.
type Selection struct {
	// Tail, unless it is nil, is how many of the last lines to begin with.
	Tail  *int64
	Since time.Time
	// Bytes, unless it is zero, is the most to write.
	Bytes      int64
	Follow     bool
	Timestamps bool
}

// timestampLayout is RFC 3339 at a fixed width, so that lines sort by it.
const timestampLayout = "2006-01-02T15:04:05.000000000Z07:00 "

// Copy writes lines until it has written those chosen, or ctx ends.
func (l *Log) Copy(ctx context.Context, to io.Writer, chosen Selection) error {
	next, written := l.start(chosen.Tail), int64(0)
	for {
		pieces, after, changed := l.from(next)
		text := chosen.format(pieces)
		if chosen.Bytes > 0 && int64(len(text)) >= chosen.Bytes-written {
			text, changed = text[:chosen.Bytes-written], nil
		}
		if _, err := to.Write(text); err != nil || changed == nil || !chosen.Follow {
			return err
		}
		next, written = after, written+int64(len(text))
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Last returns at most so many of the last lines, cut to their last bytes.
func (l *Log) Last(lines int64, size int) string {
	pieces, _, _ := l.from(l.start(&lines))
	text := Selection{}.format(pieces)
	return string(text[max(0, len(text)-size):])
}

func (s Selection) format(pieces []piece) (text []byte) {
	for _, p := range pieces {
		if p.at.Before(s.Since) {
			continue
		}
		if s.Timestamps && p.startsLine {
			text = p.at.UTC().AppendFormat(text, timestampLayout)
		}
		text = append(text, p.text...)
	}
	return text
}

// start returns the number of the piece with which the last lines begin.
func (l *Log) start(tail *int64) int {
	if tail == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	i := len(l.pieces)
	for lines := *tail; lines > 0 && i > 0; {
		if i--; l.pieces[i].startsLine {
			lines--
		}
	}
	return l.dropped + i
}

// from returns the pieces from a number on, the number after them, and, unless the log is closed, a channel that signals more.
func (l *Log) from(number int) (pieces []piece, after int, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil && !l.closed {
		l.changed = make(chan struct{})
	}
	return slices.Clone(l.pieces[max(0, number-l.dropped):]), l.dropped + len(l.pieces), l.changed
}
