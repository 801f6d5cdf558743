package browser

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
)

// Program is a kinship process that serves the page.
type Program struct {
	// Page is the address that it printed.
	Page string
	// Process is there to be suspended.
	Process *os.Process
	// Stop ends it, and fails unless it exits with 0. It may be called again.
	Stop func() error
}

// Launch runs a command, and returns once it has printed the page's address.
func Launch(program string, args ...string) (*Program, error) {
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p := &Program{Process: cmd.Process, Stop: sync.OnceValue(func() error {
		// Wait reports on a process that has already ended.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Process.Signal(syscall.SIGCONT)
		_, _ = io.Copy(io.Discard, stdout)
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
		}
		return nil
	})}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if p.Page = strings.TrimSpace(lines.Text()); strings.HasPrefix(p.Page, "http://") {
			return p, nil
		}
	}
	return nil, fmt.Errorf("no address was printed: %w", p.Stop())
}
