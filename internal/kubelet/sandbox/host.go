//go:build linux

// Package sandbox runs containers with crun, an OCI runtime. A container's root is an image's layers, or else the host's programs.
//
// Every container lives below the keeper: this same program, started again as PID 1 of new user, PID, mount and network namespaces.
// The keeper exits when its parent does, even after SIGKILL, and the kernel then kills everything below it and drops its mounts.
// It is root in its user namespace, so it does the work that an ordinary user cannot, such as mounting and chown. See [Request].
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

const requirements = "Kinship needs Linux 5.12 or later, and a user who may create user namespaces " +
	"(see the sysctls user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns)"

// Host starts containers. Its methods are safe for concurrent use.
type Host struct {
	crun string
	// scratch is a private folder, which the keeper removes as it exits.
	scratch string
	keeper  *exec.Cmd
	control *net.UnixConn
	ids     IDs
	cgroups cgroups
	// lastInherited is the highest file descriptor that this process was given.
	lastInherited int
	// lastID numbers Pods and containers.
	lastID atomic.Int64
}

// Open finds crun and starts the keeper.
func Open() (*Host, error) {
	crun, err := exec.LookPath("crun")
	if err != nil {
		return nil, errors.New("crun is not on PATH: install it, as with `apt-get install crun`")
	}
	h := &Host{crun: crun}
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if h.scratch, err = os.MkdirTemp(temp, "kinship-pods-"); err != nil {
		return nil, err
	}
	h.cgroups = findCgroups()
	if err := h.startKeeper(); err != nil {
		h.cgroups.release()
		return nil, errors.Join(err, os.RemoveAll(h.scratch))
	}
	return h, nil
}

// lastInherited returns the highest file descriptor that this process was given, and would pass on to a child.
func lastInherited() (last int, err error) {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			last = max(last, fd)
		}
	}
	return last, err
}

// only returns a command's ExtraFiles. The nil ones close what this process inherited, which containers would otherwise get too.
func (h *Host) only(files []*os.File) []*os.File {
	return append(files, make([]*os.File, max(0, h.lastInherited-2-len(files)))...)
}

func (h *Host) startKeeper() error {
	capabilities, err := allCapabilities()
	if err != nil {
		return err
	}
	if h.lastInherited, err = lastInherited(); err != nil {
		return err
	}
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	defer theirs.Close()
	h.control = control
	h.keeper = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{KeeperName, h.scratch, h.cgroups.folder},
		Env: []string{}, Dir: "/", ExtraFiles: h.only([]*os.File{theirs}),
		SysProcAttr: &syscall.SysProcAttr{
			// In a session of its own, Ctrl-C does not reach it.
			Setsid:     true,
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			// It starts before its ids are mapped, so it is not yet root, and would otherwise lose its capabilities.
			AmbientCaps: capabilities,
		},
	}
	if err := startWithOwnKeyring(h.keeper); err != nil {
		return errors.Join(fmt.Errorf("cannot create a user namespace (%w): %s", errors.Unwrap(err), requirements), control.Close())
	}
	if h.ids, err = mapIDs(h.keeper.Process.Pid); err == nil {
		err = send(control, "mapped", nil)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("cannot map ids in a user namespace (%w): %s", err, requirements), h.Close())
	}
	return nil
}

// allCapabilities returns the number of every capability that this kernel has.
func allCapabilities() (all []uintptr, err error) {
	for next := uintptr(0); ; next++ {
		if _, err := unix.PrctlRetInt(unix.PR_CAPBSET_READ, next, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return all, nil
		} else if err != nil {
			return nil, os.NewSyscallError("list capabilities", err)
		}
		all = append(all, next)
	}
}

// IDs returns the ids that containers can have.
func (h *Host) IDs() IDs { return h.ids }

// startWithOwnKeyring keeps the user's session keyring from a command. All containers share the new one, since a keyring for each
// would soon use up an ordinary user's quota.
func startWithOwnKeyring(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		// A keyring belongs to a thread. This one is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0) // The kernel may have no keyrings, or forbid the call.
		started <- cmd.Start()
	}()
	return <-started
}

// Check proves with a trial container that this machine can run containers, and if withImages is set, that it can mount their layers.
func (h *Host) Check(withImages bool) error {
	err := h.runTrial(withImages)
	if err != nil && h.cgroups.missing == nil {
		// A seccomp filter around Kinship may forbid starting a process in a cgroup.
		h.cgroups.missing = fmt.Errorf("a container in a cgroup of its own failed: %w", err)
		err = h.runTrial(withImages)
	}
	if err != nil {
		return fmt.Errorf("a trial container failed (%w): %s", err, requirements)
	}
	return nil
}

func (h *Host) runTrial(withImages bool) error {
	pod, err := h.NewPod(PodSpec{Hostname: "trial"})
	if err != nil {
		return err
	}
	defer pod.Close()
	var output bytes.Buffer
	spec := Spec{Command: []string{"/bin/sh", "-c", ":"}, HostPrograms: true, Stderr: &output}
	if withImages {
		empty, err := os.MkdirTemp(h.scratch, "layer-")
		if err != nil {
			return err
		}
		spec.Layers = []string{empty}
	}
	trial, err := pod.Start(spec)
	if err != nil {
		return err
	}
	if exit := trial.Wait(); exit.Code != 0 {
		return fmt.Errorf("exit code %d: %s", exit.Code, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

func (h *Host) newID(prefix string) string {
	return prefix + "-" + strconv.FormatInt(h.lastID.Add(1), 10)
}

// Scratch returns a private folder that is removed when the host closes, or this process is killed.
func (h *Host) Scratch() string { return h.scratch }

// Close kills every container, and returns once they have gone.
func (h *Host) Close() error {
	defer h.cgroups.release()
	if err := errors.Join(h.control.Close(), h.keeper.Wait()); err != nil {
		return fmt.Errorf("stop the containers: %w", err)
	}
	return nil
}
