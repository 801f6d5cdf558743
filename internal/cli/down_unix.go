//go:build unix

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"

	"kinship.dev/kinship/internal/base/term"
)

const downTimeout = 2 * time.Minute

var errStillDetached = errors.New("a detached cluster is still running with this kubeconfig: stop it with kinship down")

// heldRecord is a record on which this process has a POSIX lock. The kernel tells others who holds such a lock, so no process id
// is stored, and none can be stale. The descriptor is never closed: the lock ends with the process.
type heldRecord struct {
	path string
	fd   int
}

func holdRecord(path string) (heldRecord, error) {
	for {
		fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return heldRecord{}, fmt.Errorf("open %s: %w", path, err)
		}
		err = unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return heldRecord{}, errStillDetached
		}
		var opened, named unix.Stat_t
		if err = errors.Join(err, unix.Fstat(fd, &opened)); err != nil {
			return heldRecord{}, fmt.Errorf("lock %s: %w", path, err)
		}
		if unix.Lstat(path, &named) == nil && named.Ino == opened.Ino {
			return heldRecord{path, fd}, unix.Ftruncate(fd, 0)
		}
		_ = unix.Close(fd) // Its last holder has just removed it.
	}
}

func (r heldRecord) write(text string) error {
	_, err := unix.Write(r.fd, []byte(text))
	return err
}

// remove leaves a record that has taken this one's place.
func (r heldRecord) remove() error {
	var opened, named unix.Stat_t
	if unix.Fstat(r.fd, &opened) != nil || unix.Lstat(r.path, &named) != nil || named.Ino != opened.Ino {
		return nil
	}
	return os.Remove(r.path)
}

// holderOf returns the id of the process that has locked a record. It is not positive if that process is out of sight.
func holderOf(record *os.File) (pid int, held bool, err error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(record.Fd(), unix.F_GETLK, &lock)
	return int(lock.Pid), err == nil && lock.Type != unix.F_UNLCK, err
}

// stopDetached stops the cluster that was detached with a kubeconfig, and waits for its process to end.
func stopDetached(cmd *cobra.Command, kubeconfig string) error {
	record, err := os.OpenFile(kubeconfig+recordSuffix, os.O_RDONLY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer record.Close()
	recorded, err := io.ReadAll(io.LimitReader(record, maxKubeconfigSize))
	if err != nil {
		return err
	}
	if namesAnother(kubeconfig, string(recorded)) {
		return errors.New("it is no longer the kubeconfig that kinship up --detach wrote")
	}
	pid, held, err := holderOf(record)
	switch {
	case err != nil:
		return err
	case !held:
		return clearDetached(cmd, kubeconfig)
	case pid <= 0:
		return errors.New("it runs in another container or on another machine: run kinship down there")
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	// On Linux, process now refers to one process for good. If the lock is still held, that is the cluster.
	if again, held, _ := holderOf(record); held && again == pid {
		if err := process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return err
		}
	}
	err = wait.PollUntilContextTimeout(cmd.Context(), 2*time.Millisecond, downTimeout, true, func(context.Context) (bool, error) {
		holder, held, err := holderOf(record)
		return !held || holder != pid, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("its process, %d, has not ended after %s: see %s", pid, downTimeout, kubeconfig+logSuffix)
	}
	return err
}

// clearDetached removes what a detached cluster left when it was killed.
func clearDetached(cmd *cobra.Command, kubeconfig string) error {
	held, err := holdRecord(kubeconfig + recordSuffix)
	if err != nil {
		return err
	}
	err = removeDeadKubeconfig(kubeconfig)
	if errors.Is(err, errLiveKubeconfig) {
		return errors.Join(errNotDetached, held.remove())
	}
	if errors.Is(err, errForeignKubeconfig) {
		err = nil
	}
	cmd.PrintErrln("The cluster had already ended. Its log is", term.Safe(kubeconfig+logSuffix))
	return errors.Join(err, held.remove())
}
