package shell

import (
	"os"
	"syscall"
)

// Status returns a process's exit code, or 128 plus the number of the signal that killed it.
func Status(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
