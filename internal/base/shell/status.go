package shell

import (
	"os"
	"syscall"
)

// Status returns how a process ended, as a shell would report it.
func Status(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
