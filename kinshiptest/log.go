package kinshiptest

import (
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"kinship.dev/kinship/internal/term"
)

// newLogger must come before the test's other clean-ups, so that it falls silent after them.
func newLogger(t testing.TB) *slog.Logger {
	out := &testOutput{to: t.Output()}
	t.Cleanup(func() {
		out.mu.Lock()
		defer out.mu.Unlock()
		out.to = io.Discard
	})
	return slog.New(slog.NewTextHandler(out, nil))
}

// testOutput drops what comes after the test's end, at which package testing would panic.
type testOutput struct {
	mu sync.Mutex
	to io.Writer
}

func (o *testOutput) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

type warningLog struct{ log *slog.Logger }

func (w warningLog) HandleWarningHeader(_ int, _, text string) { w.log.Warn(text) }

// harmless escapes what a terminal would obey, but for the breaks and indents of lines.
func harmless(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, "\t")
		lines[i] = line[:len(line)-len(rest)] + term.Safe(rest)
	}
	return strings.Join(lines, "\n")
}
