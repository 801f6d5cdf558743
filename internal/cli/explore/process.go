package explore

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"kinship.dev/kinship/internal/base/shell"
)

// A process is the operator or the test, with all that it starts.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	// kill returns once nothing of it is left.
	kill func()
}

// thread has the letter for its state that /proc gives.
type thread struct {
	pid   int
	state byte
}

func startProcess(args, env []string, output *os.File) (*process, error) {
	cmd, lifeline, err := startSession(args, env, output)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	p.kill = sync.OnceFunc(func() {
		killSession(cmd.Process.Pid)
		<-p.exited
		_ = lifeline.Close() // Nothing was written.
	})
	go func() {
		_ = cmd.Wait() // status has the result.
		close(p.exited)
	}()
	return p, nil
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// status is valid once the process has exited.
func (p *process) status() int { return shell.Status(p.cmd.ProcessState) }

// isBusy reports whether a thread is running, waiting for a processor or a disk, or stopped by a debugger. p may be nil.
func (p *process) isBusy() bool {
	isBusy := func(t thread) bool { return strings.IndexByte("RDtT", t.state) >= 0 }
	return p != nil && slices.ContainsFunc(threadsOf(p.cmd.Process.Pid), isBusy)
}
