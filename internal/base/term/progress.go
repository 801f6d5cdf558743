package term

import (
	"io"
	"strings"
	"time"
)

const (
	// quietStart delays the bar, so that it does not flicker when the work is quick.
	quietStart  = 250 * time.Millisecond
	redrawEvery = 50 * time.Millisecond
	barWidth    = 24
	eraseLine   = "\r\x1b[K"
)

// Progress is a one-line progress bar. It prints nothing unless its output is a terminal.
type Progress struct {
	out   io.Writer
	width int
	due   time.Time
	drawn bool
}

// NewProgress returns a bar that has not been drawn yet.
func NewProgress(w io.Writer) *Progress {
	return &Progress{out: w, width: Width(w), due: time.Now().Add(quietStart)}
}

// Show draws the bar, unless it has just been drawn.
func (p *Progress) Show(done, total int, label string) {
	if p.width == 0 || time.Now().Before(p.due) {
		return
	}
	p.due, p.drawn = time.Now().Add(redrawEvery), true
	filled := min(barWidth*done/max(total, 1), barWidth)
	line := []rune(strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled) + " " + Safe(label))
	// A line that wrapped could not be erased.
	_, _ = io.WriteString(p.out, eraseLine+string(line[:min(len(line), p.width-1)]))
}

// Clear erases the bar.
func (p *Progress) Clear() {
	if p.drawn {
		_, _ = io.WriteString(p.out, eraseLine)
	}
}
