//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

// backgroundVariable is set for the second run of the program, which is the detached cluster.
const backgroundVariable = "KINSHIP_IN_BACKGROUND"

// detach is up --detach. The program runs itself again with the same arguments, and so comes here twice.
func (f *clusterFlags) detach(cmd *cobra.Command) error {
	if os.Getenv(backgroundVariable) == "" {
		return startInBackground(cmd, f.kubeconfig.target+logSuffix)
	}
	if err := os.Unsetenv(backgroundVariable); err != nil {
		return err
	}
	return f.runInBackground(cmd)
}

// startInBackground returns once the cluster has printed that it is ready, or has ended. It passes on what was logged until then.
func startInBackground(cmd *cobra.Command, logPath string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(logPath, os.O_RDWR|os.O_CREATE|os.O_APPEND|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return fmt.Errorf("make the log beside the kubeconfig: %w", err)
	}
	defer log.Close()
	begin, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: program, Args: os.Args, Env: append(os.Environ(), backgroundVariable+"=1"), Stdin: os.Stdin, Stderr: log,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	output, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	surviveBrokenPipes()
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	if err := child.Start(); err != nil {
		return fmt.Errorf("start the cluster's process: %w", err)
	}
	terminate := func() { _ = child.Process.Signal(syscall.SIGTERM) } // It may have ended already.
	keep := context.AfterFunc(ctx, func() {
		stop() // A second signal ends the program at once.
		terminate()
	})
	ready, err := io.ReadAll(output)
	passOnLog := func() { _, _ = io.Copy(cmd.ErrOrStderr(), io.NewSectionReader(log, begin, 1<<20)) } // The file still has it.
	interrupted := !keep()
	if err == nil && len(ready) > 0 && !interrupted {
		if _, err = cmd.OutOrStdout().Write(ready); err == nil {
			passOnLog()
			return nil
		}
	}
	if err != nil {
		terminate()
	}
	_ = child.Wait() // Its state is reported below.
	passOnLog()
	switch {
	case err != nil:
		return err
	case interrupted:
		return errors.New("the start was interrupted, and the cluster has stopped")
	case child.ProcessState.ExitCode() == 2:
		return exitStatus(2) // It has logged the cause.
	}
	return fmt.Errorf("the cluster ended before it was ready (%s): its log is %s", child.ProcessState, logPath)
}

// runInBackground is the detached cluster. Its standard error is the log, and its standard output is a pipe to startInBackground.
func (f *clusterFlags) runInBackground(cmd *cobra.Command) (err error) {
	inherited := inheritedFiles()
	ctx, stop := untilInterrupted(cmd)
	defer stop()
	held, err := holdRecord(f.kubeconfig.target + recordSuffix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, held.remove()) }()
	cluster, err := f.start(ctx, cmd)
	if err != nil {
		return err
	}
	if err = held.write(fingerprint(cluster.Config().BearerToken)); err == nil {
		_, err = io.WriteString(os.Stdout, cluster.describeDetached())
	}
	if err == nil {
		err = leaveCaller(inherited)
	}
	if err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, cluster.close())
}

// inheritedFiles returns the descriptors beyond the standard three that the caller left open, and keeps them from further processes.
// The start may need them, as for --apply <(helm template ...).
func inheritedFiles() (inherited []int) {
	entries, _ := os.ReadDir("/dev/fd") // Without it, they stay open.
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= unix.Stderr {
			continue
		}
		// Go opens all of its own files with this flag.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.CloseOnExec(fd)
			inherited = append(inherited, fd)
		}
	}
	return inherited
}

// leaveCaller closes all that came from the caller. Standard output goes last, because its end lets startInBackground return.
func leaveCaller(inherited []int) error {
	for _, fd := range inherited {
		_ = unix.Close(fd) // Nothing was written to it.
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	return errors.Join(unix.Dup2(int(null.Fd()), unix.Stdin), unix.Dup2(unix.Stderr, unix.Stdout))
}
