//go:build linux

package sandbox

import (
	"os"
	"os/exec"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"
)

// children reaps the keeper's child processes. As PID 1 it also inherits every container from the OCI runtime.
type children struct {
	mu      sync.Mutex
	waiters map[int]chan<- int
	// unclaimed has the exit codes of processes that ended before anyone knew their PID. It is kept only during launches.
	unclaimed map[int]int
	launches  int
}

func reapChildren() *children {
	c := &children{waiters: map[int]chan<- int{}, unclaimed: map[int]int{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			c.reap()
		}
	}()
	return c
}

func (c *children) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if err != nil || pid <= 0 {
			return
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if waiter, found := c.waiters[pid]; found {
			waiter <- code
			delete(c.waiters, pid)
		} else if c.launches > 0 {
			c.unclaimed[pid] = code
		}
	}
}

// watch calls launch, which returns the PID of a new child. The channel gets that child's exit code, however soon it ends.
func (c *children) watch(launch func() (pid int, err error)) (<-chan int, error) {
	c.mu.Lock()
	c.launches++
	c.mu.Unlock()
	pid, err := launch()

	c.mu.Lock()
	defer c.mu.Unlock()
	exited := make(chan int, 1)
	if code, ended := c.unclaimed[pid]; ended {
		exited <- code
		delete(c.unclaimed, pid)
	} else if err == nil {
		c.waiters[pid] = exited
	}
	if c.launches--; c.launches == 0 {
		clear(c.unclaimed)
	}
	return exited, err
}

// Start starts a command in the keeper, and returns a channel that gets its exit code. The keeper reaps every child itself, so
// cmd.Wait and cmd.Run do not work there, and the command's standard streams must be files or nil.
func (k *Keeper) Start(cmd *exec.Cmd) (<-chan int, error) {
	return k.children.watch(func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	})
}
