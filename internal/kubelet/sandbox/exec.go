//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Command is a further program to run in a container, as its user, in its working directory and with its environment.
type Command struct {
	Args []string
	// Timeout, unless it is zero, is when the command is killed, and Exec returns context.DeadlineExceeded.
	Timeout time.Duration
	// Any of these may be nil. Stdout and Stderr are written from different goroutines.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal joins all three in a terminal, whose columns and rows follow Sizes.
	Terminal bool
	Sizes    iter.Seq2[uint16, uint16]
}

// Exec returns the command's exit code. If ctx ends first, the command loses its input and output, and is left to end by itself.
func (p *Process) Exec(ctx context.Context, c Command) (int, error) {
	if p.HasExited() {
		return 0, errors.New("the container has exited")
	}
	spec := p.spec
	spec.Command, spec.Terminal = c.Args, c.Terminal
	process, err := spec.process(p.host.ids)
	if err != nil {
		return 0, err
	}
	streams := stdio{stdin: c.Stdin != nil, terminal: c.Terminal, stdout: c.Stdout, stderr: c.Stderr}
	command, err := p.host.startChild(execRequest{p.launch, process}, streams)
	if err != nil {
		return 0, fmt.Errorf("OCI runtime exec failed: %w", err)
	}
	var timedOut atomic.Bool
	if c.Timeout > 0 {
		time.AfterFunc(c.Timeout, func() {
			timedOut.Store(!command.HasExited())
			command.Signal(unix.SIGKILL)
		})
	}
	if c.Stdin != nil {
		go func() {
			_, _ = io.Copy(command.Input(), c.Stdin) // A command need not read its input.
			command.CloseInput()
		}()
	}
	if c.Sizes != nil {
		go func() {
			for columns, rows := range c.Sizes {
				command.Resize(columns, rows)
			}
		}()
	}
	select {
	case <-command.done:
		if timedOut.Load() {
			return 0, context.DeadlineExceeded
		}
		return command.code, nil
	case <-ctx.Done():
		closeAll(command.input)
		for output := range command.outputs {
			closeAll(output)
		}
		return 0, ctx.Err()
	}
}
