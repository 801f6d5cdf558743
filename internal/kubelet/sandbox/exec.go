//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"kinship.dev/kinship/internal/base/shell"
)

// lingering is how long a command's output stays open once it has ended, if something that it started still holds that.
const lingering = 200 * time.Millisecond

// Command is a further program to run in a sandbox, as its user, in its folder and with its environment.
type Command struct {
	Args []string
	// Timeout, unless it is zero, is when the command and its children are killed.
	Timeout time.Duration
	// Any of these may be nil. Stdout and Stderr are written from different goroutines.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal joins all three in a terminal, whose columns and rows follow Sizes.
	Terminal bool
	Sizes    iter.Seq2[uint16, uint16]
}

// Exec returns the command's exit code. If ctx ends first, the command loses its input and output, and is left to end.
func (p *Process) Exec(ctx context.Context, c Command) (int, error) {
	if p.HasEnded() {
		return 0, errors.New("the container has ended")
	}
	cmd, connect := p.enter(c), p.connectPipes
	if c.Terminal {
		connect = p.connectTerminal
	}
	var w wiring
	defer func() { closeAll(w.ours...) }()
	err := connect(&w, cmd, c)
	if err == nil {
		err = cmd.Start()
	}
	closeAll(w.theirs...)
	if err != nil {
		return 0, err
	}
	exited := make(chan struct{})
	var finished sync.WaitGroup
	finished.Go(func() {
		_ = cmd.Wait() // The status is read below.
		close(exited)
	})
	go keepGoing(cmd.Process.Pid, exited)
	for from, to := range w.outputs {
		finished.Go(func() { drain(to, from, exited) })
	}
	done := make(chan struct{})
	go func() {
		finished.Wait()
		close(done)
	}()
	select {
	case <-done:
		return shell.Status(cmd.ProcessState), nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// keepGoing wakes nsenter's process group. It stops when its command is stopped, and would then never reap it, so that
// the sandbox could not end.
func keepGoing(group int, exited <-chan struct{}) {
	for {
		select {
		case <-exited:
			return
		case <-time.After(time.Second):
			_ = unix.Kill(-group, unix.SIGCONT) // It may have just ended.
		}
	}
}

// enter returns the command line. The sandbox's variables travel under other names until env sets them inside it, so
// that one such as LD_PRELOAD has no hold on the programs outside, and no value shows in the list of processes.
func (p *Process) enter(c Command) *exec.Cmd {
	variables := maps.Clone(p.env)
	if _, set := variables["TERM"]; c.Terminal && !set {
		variables["TERM"] = "xterm"
	}
	carriers, script := []string{"DIR=" + cmp.Or(p.dir, "/")}, "-i -C ${DIR} --"
	for i, name := range slices.Sorted(maps.Keys(variables)) {
		carrier := "V" + strconv.Itoa(i)
		carriers, script = append(carriers, carrier+"="+name+"="+variables[name]), script+" ${"+carrier+"}"
	}
	args := []string{
		"--", p.host.nsenter, "--target", strconv.Itoa(p.pid), "--user", "--mount", "--pid", "--net", "--ipc", "--uts", "--preserve-credentials", "--",
		"/usr/bin/env", "-S", script, "/usr/bin/setpriv", "--no-new-privs", "/usr/bin/setsid", "--wait",
	}
	if c.Terminal {
		args = append(args, "--ctty")
	}
	args = append(args, "--")
	if c.Timeout > 0 {
		args = append(args, "/usr/bin/timeout", "--signal", "KILL", strconv.FormatFloat(c.Timeout.Seconds(), 'f', 3, 64))
	}
	cmd := p.host.belowKeeper(nil, append(args, c.Args...)...)
	cmd.Env = carriers
	return cmd
}

// wiring is the files between a command and its caller.
type wiring struct {
	ours, theirs []*os.File
	outputs      map[*os.File]io.Writer
}

func (*Process) connectPipes(w *wiring, cmd *exec.Cmd, c Command) error {
	w.outputs = map[*os.File]io.Writer{}
	for place, to := range map[*io.Writer]io.Writer{&cmd.Stdout: c.Stdout, &cmd.Stderr: c.Stderr} {
		if to == nil {
			continue
		}
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		w.ours, w.theirs, w.outputs[ours], *place = append(w.ours, ours), append(w.theirs, theirs), to, theirs
	}
	if c.Stdin == nil {
		return nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	w.ours, w.theirs, cmd.Stdin = append(w.ours, ours), append(w.theirs, theirs), theirs
	go func() {
		_, _ = io.Copy(ours, c.Stdin) // A command need not read its input.
		closeAll(ours)
	}()
	return nil
}

// connectTerminal takes a terminal from the sandbox's own /dev, where programs can find its name.
func (p *Process) connectTerminal(w *wiring, cmd *exec.Cmd, c Command) error {
	ours, err := openBeneath(p.procPath("root"), "dev/pts/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, unix.RESOLVE_NO_SYMLINKS)
	if err != nil {
		return err
	}
	w.ours, w.outputs = []*os.File{ours}, map[*os.File]io.Writer{ours: cmp.Or(c.Stdout, io.Discard)}
	conn, err := ours.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := conn.Control(func(fd uintptr) { w.theirs, err = openPeer(fd) })
	if err := errors.Join(err, controlErr); err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = w.theirs[0], w.theirs[0], w.theirs[0]
	if c.Stdin != nil {
		go func() { _, _ = io.Copy(ours, c.Stdin) }()
	}
	if c.Sizes != nil {
		go func() {
			for columns, rows := range c.Sizes {
				// It fails only once the terminal is closed.
				_ = conn.Control(func(fd uintptr) {
					_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: columns, Row: rows})
				})
			}
		}()
	}
	return nil
}

func openPeer(terminal uintptr) ([]*os.File, error) {
	if err := unix.IoctlSetPointerInt(int(terminal), unix.TIOCSPTLCK, 0); err != nil {
		return nil, os.NewSyscallError("unlock a terminal", err)
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, terminal, unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC)
	if errno != 0 {
		return nil, os.NewSyscallError("open a terminal", errno)
	}
	return []*os.File{os.NewFile(peer, "terminal")}, nil
}

// drain copies output until it ends, or falls silent after the command has exited. However slow the reader, it loses
// nothing. If the reader has gone, so does the pipe.
func drain(to io.Writer, from *os.File, exited <-chan struct{}) {
	defer closeAll(from)
	buffer := make([]byte, 32<<10)
	for {
		last := false
		select {
		case <-exited:
			last = true
		default:
		}
		_ = from.SetReadDeadline(time.Now().Add(lingering)) // If the file is closed, the read says so.
		size, err := from.Read(buffer)
		if size > 0 {
			_, err = to.Write(buffer[:size])
		}
		if err != nil && (last || !errors.Is(err, os.ErrDeadlineExceeded)) {
			return
		}
	}
}
