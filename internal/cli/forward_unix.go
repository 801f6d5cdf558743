//go:build unix

package cli

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// forwarder passes signals on to a child, unless the child has had them already.
//
// The child shares this process group, so that the terminal and job control work as they do without Kinship. A signal to the group,
// such as Ctrl-C or a CI runner's cancel, therefore reaches it directly, while a signal to this process alone does not. Go does not say
// which kind a signal was. So the group has a third member, an idle cat, which only the first kind kills.
type forwarder struct {
	child *os.Process
	// canary is nil if it could not start. Every signal is then passed on.
	canary *exec.Cmd
	ping   io.Writer
	echo   io.Reader
	// toGroup is the signal that killed the last canary, until this process receives it too.
	toGroup os.Signal
}

func newForwarder(child *os.Process) *forwarder {
	f := &forwarder{child: child}
	f.startCanary()
	return f
}

func (f *forwarder) startCanary() {
	// SIGQUIT must leave no core file. The empty environment gives the shell its default PATH.
	canary := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat")
	canary.Env = []string{}
	ping, pingErr := canary.StdinPipe()
	echo, echoErr := canary.StdoutPipe()
	if errors.Join(pingErr, echoErr) == nil && canary.Start() == nil {
		f.canary, f.ping, f.echo = canary, ping, echo
		f.canaryEchoes() // The shell may lose a signal before it has become cat.
	}
}

func (f *forwarder) forward(received os.Signal) {
	if received != f.toGroup {
		f.checkCanary()
	}
	reachedGroup := received == f.toGroup
	if reachedGroup {
		f.toGroup = nil
	}
	if !reachedGroup || !f.childIsInGroup() {
		_ = f.child.Signal(received) // It fails only if the child has just ended.
	}
}

// checkCanary replaces a canary that a signal has killed.
func (f *forwarder) checkCanary() {
	canary := f.canary
	if canary == nil || f.canaryEchoes() {
		return
	}
	f.close()
	if status, ok := canary.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		f.toGroup = status.Signal()
		f.startCanary()
	}
}

// canaryEchoes is false as soon as a fatal signal is pending for the canary.
func (f *forwarder) canaryEchoes() bool {
	_ = f.canary.Process.Signal(syscall.SIGCONT) // It may have been stopped with the group.
	_, _ = f.ping.Write([]byte{'\n'})            // If this fails, so does the read.
	_, err := f.echo.Read(make([]byte, 1))
	return err == nil
}

// childIsInGroup is false for a child that has made a group of its own, as timeout and interactive shells do.
func (f *forwarder) childIsInGroup() bool {
	group, err := syscall.Getpgid(f.child.Pid)
	return err == nil && group == syscall.Getpgrp()
}

func (f *forwarder) close() {
	if f.canary != nil {
		_ = f.canary.Process.Kill() // It may have ended already.
		_ = f.canary.Wait()         // It always reports a signal.
		f.canary = nil
	}
}
