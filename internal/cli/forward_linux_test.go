package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (keyboard, terminal *os.File) {
	keyboard = clustertest.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	if err := unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number := clustertest.Must(unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN))
	terminal = clustertest.Must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))
	t.Cleanup(func() {
		keyboard.Close()
		terminal.Close()
	})
	return keyboard, terminal
}

func TestEachSignalReachesTheCommandOnce(t *testing.T) {
	for name, test := range map[string]struct {
		signal syscall.Signal
		// key is typed at the terminal. Without one, the signal is sent to the process group, or to Kinship alone.
		key   string
		group bool
		// ownGroup puts the command in a process group of its own.
		ownGroup bool
	}{
		"Ctrl-C":                       {signal: syscall.SIGINT, key: "\x03"},
		`Ctrl-\`:                       {signal: syscall.SIGQUIT, key: "\x1c"},
		"Ctrl-C to a detached command": {signal: syscall.SIGINT, key: "\x03", ownGroup: true},
		"kill of the group":            {signal: syscall.SIGINT, group: true},
		"kill of Kinship alone":        {signal: syscall.SIGINT},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			keyboard, terminal := openTerminal(t)
			args := []string{"run", "--", "signals"}
			if test.ownGroup {
				args = []string{"run", "--", "setsid", "signals"}
			}
			cmd := exec.CommandContext(ctx, "kinship", args...)
			cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = terminal, os.Stderr, &syscall.SysProcAttr{Setsid: true, Setctty: true}
			cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
			lines := bufio.NewScanner(clustertest.Must(cmd.StdoutPipe()))
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			expect := func(want any) {
				t.Helper()
				if lines.Scan(); lines.Text() != fmt.Sprint(want) {
					t.Fatalf("the command printed %q, want %q", lines.Text(), want)
				}
			}
			check(cmd.Start())
			expect("ready")
			// Once this has been passed on, Kinship is waiting for signals.
			check(cmd.Process.Signal(syscall.SIGHUP))
			expect(syscall.SIGHUP)

			// Two copies of a signal may merge, so it is sent several times. A second copy would come before the SIGHUP that follows.
			for range 20 {
				switch {
				case test.key != "":
					clustertest.Must(keyboard.WriteString(test.key))
				case test.group:
					check(syscall.Kill(-cmd.Process.Pid, test.signal))
				default:
					check(cmd.Process.Signal(test.signal))
				}
				expect(test.signal)
				check(cmd.Process.Signal(syscall.SIGHUP))
				expect(syscall.SIGHUP)
			}
			check(cmd.Process.Signal(syscall.SIGTERM))
			expect(syscall.SIGTERM)
			check(cmd.Wait())
		})
	}
}
