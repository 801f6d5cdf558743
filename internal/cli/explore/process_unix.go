//go:build unix

package explore

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// guarded runs its arguments, and kills their process group once descriptor 3 is closed. So nothing is left even if Kinship
// is killed.
const guarded = `( (read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`

// exitTimeout bounds the wait for killed processes, which may be in a system call that does not end.
const exitTimeout = 5 * time.Second

// startSession starts a command in a session of its own. lifeline must stay open for as long as it is to run.
func startSession(args, env []string, output *os.File) (cmd *exec.Cmd, lifeline *os.File, err error) {
	guardEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer guardEnd.Close()
	cmd = exec.Command("sh", append([]string{"-c", guarded, "sh"}, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = env, output, output, []*os.File{guardEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, lifeline.Close())
	}
	return cmd, lifeline, nil
}

// killSession returns once the session's processes have ended, so that their ports are free. Without /proc it reaches only
// the first process group, and does not wait.
func killSession(session int) {
	_ = syscall.Kill(-session, syscall.SIGKILL) // They may all have ended.
	for deadline := time.Now().Add(exitTimeout); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		threads := threadsOf(session)
		if len(threads) == 0 {
			return
		}
		for _, t := range threads {
			_ = syscall.Kill(t.pid, syscall.SIGKILL)
		}
	}
}

// threadsOf returns a session's threads that have not ended. Without /proc there are none.
func threadsOf(session int) (threads []thread) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		if its, err := unix.Getsid(pid); err != nil || its != session {
			continue
		}
		files, _ := filepath.Glob(filepath.Join("/proc", process.Name(), "task", "*", "stat")) // The pattern is well-formed.
		for _, file := range files {
			stat, _ := os.ReadFile(file) // It is empty if the thread has just ended.
			// The state follows the program's name, which is in parentheses and may contain them.
			if i := bytes.LastIndex(stat, []byte(") ")) + 2; i > 1 && i < len(stat) && stat[i] != 'Z' && stat[i] != 'X' {
				threads = append(threads, thread{pid, stat[i]})
			}
		}
	}
	return threads
}
