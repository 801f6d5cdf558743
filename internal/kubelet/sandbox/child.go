//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// outputGrace is how long output is still read after a process has exited, if something that it started keeps the pipe open.
	outputGrace = 200 * time.Millisecond
	// exitKilled is the exit code of a process that died with the keeper.
	exitKilled = 128 + int(unix.SIGKILL)
)

// stdio says what a process's standard streams are connected to.
type stdio struct {
	stdin, terminal, combine bool
	stdout, stderr           io.Writer
}

// child is a process that crun has started: a container's own, or a command in it.
type child struct {
	pid   int
	pidfd *os.File
	// input is the write end of its standard input, or its terminal. outputs are the read ends.
	input    *os.File
	outputs  map[*os.File]io.Writer
	terminal bool

	// exited is closed once code is set, and done once all output has been copied too.
	exited, done chan struct{}
	code         int
}

// startChild sends a request to launch a process, with new pipes and then the given files.
func (h *Host) startChild(request Request[runReply], streams stdio, files ...*os.File) (*child, error) {
	ours, theirs, err := standardPipes()
	if err != nil {
		return nil, err
	}
	given := slices.Concat(theirs, files)
	if streams.combine {
		given[2] = given[1]
	}
	reply, returned, err := Call(h, request, given...)
	closeAll(theirs...)
	if reply.BadSubPath != "" {
		err = SubPathError{errors.New(reply.BadSubPath)}
	}
	if err != nil {
		closeAll(ours...)
		return nil, err
	}
	c := &child{pid: reply.PID, pidfd: returned[0], terminal: streams.terminal, exited: make(chan struct{}), done: make(chan struct{})}
	stdout, stderr := cmp.Or(streams.stdout, io.Discard), cmp.Or(streams.stderr, io.Discard)
	if streams.terminal {
		closeAll(ours...)
		c.input, c.outputs = returned[2], map[*os.File]io.Writer{returned[2]: stdout}
	} else {
		c.input, c.outputs = ours[0], map[*os.File]io.Writer{ours[1]: stdout, ours[2]: stderr}
	}
	if !streams.stdin && !streams.terminal {
		closeAll(c.input)
	}
	go c.wait(returned[1])
	return c, nil
}

// standardPipes returns both ends of pipes for standard input, output and error. Even an unused stream gets a pipe and not
// /dev/null, because crun gives the streams to the container's user.
func standardPipes() (ours, theirs []*os.File, err error) {
	for stream := range 3 {
		read, write, err := os.Pipe()
		if err != nil {
			closeAll(append(ours, theirs...)...)
			return nil, nil, err
		}
		if stream == 0 {
			read, write = write, read
		}
		ours, theirs = append(ours, read), append(theirs, write)
	}
	return ours, theirs, nil
}

func (c *child) wait(status *os.File) {
	var copying sync.WaitGroup
	for from, to := range c.outputs {
		copying.Go(func() { c.copyOutput(to, from) })
	}
	c.code = exitKilled
	var code [1]byte
	if _, err := io.ReadFull(status, code[:]); err == nil {
		c.code = int(code[0])
	}
	close(c.exited)
	for from := range c.outputs {
		_ = from.SetReadDeadline(time.Now().Add(outputGrace)) // It may be closed already.
	}
	copying.Wait()
	closeAll(status, c.pidfd, c.input)
	close(c.done)
}

// copyOutput copies until the output ends, or falls silent after the process has exited. However slow the writer is, nothing is lost.
func (c *child) copyOutput(to io.Writer, from *os.File) {
	if !c.terminal {
		defer closeAll(from)
	}
	buffer := make([]byte, 32<<10)
	// After the exit, no more than a full pipe can be the process's own output. The rest comes from what it left running.
	const maxAfterExit = 1 << 20
	for afterExit := 0; afterExit < maxAfterExit; {
		exited := c.HasExited()
		if exited {
			_ = from.SetReadDeadline(time.Now().Add(outputGrace)) // If the file is closed, the read says so.
		}
		size, err := from.Read(buffer)
		if size > 0 {
			_, err = to.Write(buffer[:size])
		}
		if exited {
			afterExit += size
		} else if errors.Is(err, os.ErrDeadlineExceeded) {
			continue // The deadline was set to wake this read, and may have passed before it began.
		}
		if err != nil {
			return
		}
	}
}

// HasExited reports whether the process has exited.
func (c *child) HasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// Signal signals the process, if it still runs. PID 1 of a container gets only SIGKILL and the signals that it handles.
func (c *child) Signal(signal unix.Signal) {
	control(c.pidfd, func(fd int) { _ = unix.PidfdSendSignal(fd, signal, nil, 0) })
}

// Input returns the process's standard input.
func (c *child) Input() io.Writer { return c.input }

// CloseInput gives the process end-of-file. A terminal stays open, since it also carries the output.
func (c *child) CloseInput() {
	if !c.terminal {
		closeAll(c.input)
	}
}

// Resize sets the size of the process's terminal, if it has one.
func (c *child) Resize(columns, rows uint16) {
	control(c.input, func(fd int) { _ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows}) })
}

// control calls use with a file's descriptor, unless the file is closed.
func control(file *os.File, use func(fd int)) {
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { use(int(fd)) })
	}
}
