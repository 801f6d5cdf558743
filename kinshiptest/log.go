package kinshiptest

import (
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"kinship.dev/kinship/internal/base/term"
)

// newLogger returns a logger that writes to t. Call it before registering other cleanup functions, so that they can still log.
func newLogger(t testing.TB) *slog.Logger {
	out := &testOutput{to: t.Output()}
	t.Cleanup(func() {
		out.mu.Lock()
		defer out.mu.Unlock()
		out.to = io.Discard
	})
	return slog.New(slog.NewTextHandler(out, nil))
}

// testOutput discards writes after the test has ended, which would make package testing panic.
type testOutput struct {
	mu sync.Mutex
	to io.Writer
}

func (o *testOutput) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(line)
}

// warningLog logs the warnings that the API server sends to a client.
type warningLog struct{ log *slog.Logger }

func (w warningLog) HandleWarningHeader(_ int, _, text string) { w.log.Warn(text) }

// escapeControls escapes terminal control characters, except for newlines and leading tabs.
func escapeControls(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, "\t")
		lines[i] = line[:len(line)-len(rest)] + term.Safe(rest)
	}
	return strings.Join(lines, "\n")
}
