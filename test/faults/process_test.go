//go:build e2e

package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
)

var childAttributes syscall.SysProcAttr

// process is a server that can be started again and again. It is killed when its test ends.
type process struct {
	command []string
	log     string
	running *os.Process
	// ended is closed once the last start has exited, with the result in exit.
	ended chan struct{}
	exit  error
}

func newProcess(t *testing.T, command ...string) *process {
	p := &process{command: command, log: filepath.Join(t.TempDir(), "log")}
	t.Cleanup(func() {
		p.kill()
		if output, _ := os.ReadFile(p.log); t.Failed() {
			t.Logf("%v ended its output with:\n%s", command, output[max(0, len(output)-1200):])
		}
	})
	return p
}

func (p *process) launch(t *testing.T) {
	t.Helper()
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer log.Close()
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &childAttributes
	must(t, cmd.Start())
	p.running, p.ended = cmd.Process, make(chan struct{})
	go func() {
		p.exit = cmd.Wait()
		close(p.ended)
	}()
}

// await waits until the process passes a check, unless it exits first.
func (p *process) await(t *testing.T, check func() error) {
	t.Helper()
	eventually(t, filepath.Base(p.command[0]), func() error {
		select {
		case <-p.ended:
			return permanentError{errors.Join(errors.New("it has exited"), p.exit)}
		default:
			return check()
		}
	})
}

func (p *process) kill() {
	if p.running != nil {
		_ = p.running.Kill() // It may have ended already.
		<-p.ended
	}
}

func (p *process) pause(t *testing.T)  { must(t, p.running.Signal(syscall.SIGSTOP)) }
func (p *process) resume(t *testing.T) { must(t, p.running.Signal(syscall.SIGCONT)) }

// stop ends the process as its operator would.
func (p *process) stop(t *testing.T) {
	t.Helper()
	must(t, p.running.Signal(syscall.SIGTERM))
	<-p.ended
	must(t, p.exit)
}

var (
	firstPort = rand.Int32N(portRange)
	portsUsed atomic.Int32
)

const lowestPort, portRange = 12000, 18000

// freeAddress picks a port below the ephemeral range, so that it is still free when the server restarts.
func freeAddress(t *testing.T) string {
	t.Helper()
	var address string
	eventually(t, "a free port", func() error {
		address = fmt.Sprint("127.0.0.1:", lowestPort+(firstPort+portsUsed.Add(1))%portRange)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}
