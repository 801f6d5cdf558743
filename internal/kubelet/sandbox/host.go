//go:build linux

// Package sandbox runs programs in bubblewrap, where they see the host's programs and nothing else of it.
//
// Every sandbox lives below the keeper: this same program, started again as the first process of a user and a PID
// namespace. The keeper ends when its parent does, however that ends, and the kernel then kills all below it. Being
// root in its own namespace, it can also make networks and enter them, which an ordinary user cannot.
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Host starts sandboxes. Its methods are safe for concurrent use.
type Host struct {
	bwrap, nsenter string
	// scratch is a private folder, which the keeper removes as it ends.
	scratch string
	system  system
	keeper  *exec.Cmd
	// lastInherited is the highest descriptor that this process was given, and would pass on unasked.
	lastInherited int
	ids           IDs
	control       *net.UnixConn
}

// Open starts the keeper, and proves with a first sandbox that this machine can run them.
func Open() (*Host, error) {
	inherited, err := lastInherited()
	if err != nil {
		return nil, err
	}
	h := &Host{lastInherited: inherited}
	if h.bwrap, err = exec.LookPath("bwrap"); err != nil {
		return nil, errors.New("bwrap is not on PATH: install bubblewrap, as with `apt-get install bubblewrap`")
	}
	if h.nsenter, err = exec.LookPath("nsenter"); err != nil {
		return nil, errors.New("nsenter is not on PATH: install util-linux, as with `apt-get install util-linux`")
	}
	if h.scratch, err = os.MkdirTemp("", "kinship-pods-"); err != nil {
		return nil, err
	}
	if h.system, err = readSystem(filepath.Join(h.scratch, "alternatives")); err == nil {
		err = h.startKeeper()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(h.scratch))
	}
	if err := h.try(); err != nil {
		return nil, errors.Join(fmt.Errorf("a trial sandbox failed (%w): %s", err, requirements), h.Close())
	}
	return h, nil
}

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

// only returns a command's ExtraFiles. The nil ones close what this process inherited.
func (h *Host) only(files []*os.File) []*os.File {
	return append(files, make([]*os.File, max(0, h.lastInherited-2-len(files)))...)
}

const requirements = "install bubblewrap 0.10 or later, and let this user create user namespaces " +
	"(see the sysctls user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns)"

func (h *Host) startKeeper() error {
	capabilities, err := allCapabilities()
	if err != nil {
		return err
	}
	control, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	defer theirs.Close()
	h.control = control
	h.keeper = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{KeeperName, h.scratch}, Env: []string{}, Dir: "/", ExtraFiles: h.only([]*os.File{theirs}),
		SysProcAttr: &syscall.SysProcAttr{
			// In a session of its own, Ctrl-C does not reach it.
			Setsid:     true,
			Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
			// It starts before its ids are mapped, so it is not yet root, and would otherwise lose its capabilities.
			AmbientCaps: capabilities,
		},
	}
	if err := h.keeper.Start(); err != nil {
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

func (h *Host) try() error {
	network, err := h.NewNetwork()
	if err != nil {
		return err
	}
	defer network.Close()
	var output bytes.Buffer
	trial, err := h.Start(Spec{
		Command: []string{"/bin/sh", "-c", ":"}, Hostname: "trial", Network: network, Output: &output,
		Mounts: []Mount{{Folder: h.scratch, Inside: "alternatives", Target: "/trial", ReadOnly: true}},
	})
	if err != nil {
		return err
	}
	if exit := trial.Exit(); exit.Code != 0 {
		return fmt.Errorf("status %d: %s", exit.Code, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

// Scratch returns a private folder that lasts as long as the host, even if this process is killed.
func (h *Host) Scratch() string { return h.scratch }

// Close kills every sandbox, and returns once they have gone.
func (h *Host) Close() error {
	if err := errors.Join(h.control.Close(), h.keeper.Wait()); err != nil {
		return fmt.Errorf("stop the sandboxes: %w", err)
	}
	return nil
}

// belowKeeper returns a command that runs in the keeper's namespaces, with no environment. It must never be killed:
// its child would pass to a parent that may not reap it, and the keeper could then not end.
func (h *Host) belowKeeper(files []*os.File, args ...string) *exec.Cmd {
	enter := []string{"--target", strconv.Itoa(h.keeper.Process.Pid), "--user", "--mount", "--pid", "--preserve-credentials"}
	line := slices.Concat([]string{h.nsenter}, enter, args)
	if signal.Ignored(unix.SIGHUP) {
		// Under nohup, containers would inherit that, and a shell cannot trap a signal that was ignored at its start.
		line = append([]string{"/usr/bin/env", "--default-signal=HUP"}, line...)
	}
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env, cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = []string{}, "/", h.only(files), &syscall.SysProcAttr{Setsid: true}
	return cmd
}
