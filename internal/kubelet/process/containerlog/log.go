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

// Log is safe for one writer and many readers, none of which can hold up the writer.
type Log struct {
	mu     sync.Mutex
	pieces []piece
	// dropped counts the pieces before the first.
	dropped, size int
	// unfinished is text that waits for its line's end.
	unfinished []byte
	midLine    bool
	closed     bool
	// changed, unless it is nil, is to be closed at the next change.
	changed chan struct{}
}

type piece struct {
	at         time.Time
	text       string
	startsLine bool
}

func (l *Log) Write(output []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for rest := output; len(rest) > 0; {
		size := min(len(rest), pieceSize-len(l.unfinished))
		end := bytes.IndexByte(rest[:size], '\n')
		if end >= 0 {
			size = end + 1
		}
		if l.unfinished, rest = append(l.unfinished, rest[:size]...), rest[size:]; end >= 0 || len(l.unfinished) == pieceSize {
			l.keep(now)
		}
	}
	return len(output), nil
}

// Close ends the log, and with it a last line that has no end of its own.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unfinished) > 0 {
		l.keep(time.Now())
	}
	l.closed = true
	l.announce()
}

func (l *Log) keep(now time.Time) {
	l.pieces = append(l.pieces, piece{now, string(l.unfinished), !l.midLine})
	l.size += len(l.unfinished) + pieceCost
	l.midLine, l.unfinished = l.unfinished[len(l.unfinished)-1] != '\n', l.unfinished[:0]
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

// from returns the pieces from a number on, the number after them, and unless the log is closed, news of more.
func (l *Log) from(number int) (pieces []piece, after int, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil && !l.closed {
		l.changed = make(chan struct{})
	}
	return slices.Clone(l.pieces[max(0, number-l.dropped):]), l.dropped + len(l.pieces), l.changed
}
