//go:build linux

package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"kinship.dev/kinship/internal/base/shell"
)

const (
	// ExitNotStarted is what container runtimes report of a program that they could not start.
	ExitNotStarted = 128
	// buildPatience ends a sandbox that hangs as it is built, as on a mount point that is a named pipe.
	buildPatience = 30 * time.Second
)

// Process is the program of one sandbox. All else in the sandbox ends with it.
type Process struct {
	host *Host
	env  map[string]string
	dir  string
	// pid is its number in the keeper's namespace, and folder its entry in the keeper's /proc, which no later process
	// of that number inherits. Neither is set if it ended at once.
	pid    int
	folder *os.File
	ended  chan struct{}
	exit   Exit
}

// Exit is how a Process ended.
type Exit struct {
	Code int
	// NotStarted means that the program never ran. Its output then says why.
	NotStarted bool
}

// report is a line that bubblewrap writes: one once it has forked, and one once a program that did start has ended.
type report struct {
	PID      int  `json:"child-pid"`
	ExitCode *int `json:"exit-code"`
}

// Start returns once the program is running, or has ended.
func (h *Host) Start(spec Spec) (*Process, error) {
	network, err := spec.Network.openNamespace()
	if err != nil {
		return nil, err
	}
	defer network.Close()
	cmd, reports, err := h.launch(spec, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), network.Fd()))
	if err != nil {
		return nil, err
	}
	p := &Process{host: h, env: spec.Env, dir: spec.Dir, ended: make(chan struct{})}
	decoder := json.NewDecoder(reports)
	var first report
	if decoder.Decode(&first) == nil {
		p.pid = first.PID
		p.folder, _ = os.Open(p.procPath()) // It may have gone already.
	}
	go p.wait(cmd, decoder, reports)
	p.awaitProgram()
	return p, nil
}

func (h *Host) launch(spec Spec, network string) (cmd *exec.Cmd, reports *os.File, err error) {
	var l launch
	defer func() { closeAll(l.files...) }()
	if err := l.describe(spec, h.system); err != nil {
		return nil, nil, err
	}
	reports, reporting, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	l.add("--json-status-fd", l.pass(reporting))
	options, err := l.passOptions()
	if err == nil {
		cmd = h.belowKeeper(l.files, append([]string{"--net=" + network, "--", h.bwrap, "--args", options, "--"}, spec.Command...)...)
		cmd.Stdout, cmd.Stderr = spec.Output, spec.Output
		err = cmd.Start()
	}
	if err != nil {
		closeAll(reports)
		return nil, nil, err
	}
	return cmd, reports, nil
}

func (p *Process) procPath(parts ...string) string {
	return filepath.Join(fmt.Sprintf("/proc/%d/root/proc/%d", p.host.keeper.Process.Pid, p.pid), filepath.Join(parts...))
}

func (p *Process) wait(cmd *exec.Cmd, decoder *json.Decoder, reports *os.File) {
	defer close(p.ended)
	// Reading comes first, since that takes no thread.
	var last report
	for err := error(nil); err == nil; {
		err = decoder.Decode(&last)
	}
	_ = cmd.Wait() // The status is read below.
	closeAll(reports, p.folder)
	switch code := shell.Status(cmd.ProcessState); {
	case last.ExitCode != nil:
		p.exit.Code = *last.ExitCode
	case code > ExitNotStarted:
		p.exit.Code = code // Bubblewrap itself was killed.
	default:
		p.exit = Exit{Code: ExitNotStarted, NotStarted: true}
	}
}

// awaitProgram waits until bubblewrap's child has built the sandbox and become the program. Nothing announces that.
func (p *Process) awaitProgram() {
	defer time.AfterFunc(buildPatience, func() { p.Signal(unix.SIGKILL) }).Stop()
	building := []byte(p.host.bwrap + "\x00--args\x00")
	for pause := time.Millisecond; ; pause = min(2*pause, 16*time.Millisecond) {
		if line, _ := os.ReadFile(p.procPath("cmdline")); len(line) > 0 && !bytes.HasPrefix(line, building) {
			return
		}
		select {
		case <-p.ended:
			return
		case <-time.After(pause):
		}
	}
}

// HasEnded reports whether the sandbox is empty, and all its output written.
func (p *Process) HasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Exit waits for the end.
func (p *Process) Exit() Exit {
	<-p.ended
	return p.exit
}

// Signal signals the program, if it still runs. Being the first process of its namespace, it gets only SIGKILL and
// the signals that it handles.
func (p *Process) Signal(signal unix.Signal) {
	if conn, err := p.folder.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _ = unix.PidfdSendSignal(int(fd), signal, nil, 0) })
	}
}

// Explanation returns the cause in the output of a sandbox whose program did not start.
func Explanation(output string) string {
	return strings.TrimPrefix(strings.TrimSpace(output), "bwrap: ")
}
