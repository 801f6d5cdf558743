//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"kinship.dev/kinship/internal/kubelet/network"
)

// KeeperName is the name under which a program that uses this package is started again. It must then call Keep.
const KeeperName = "kinship-keeper"

// maxRequestName bounds the name of a request's type.
const maxRequestName = 256

// Keeper is the state of the keeper process, which requests are given as they are served.
type Keeper struct {
	scratch  string
	handlers map[string]Handler
	children *children
	bridge   atomic.Pointer[network.Bridge]
	// setupErr is why the keeper is of no use. It is the answer to every request.
	setupErr error
}

// Keep is the keeper's main function. It serves this package's requests and the given ones until its parent has gone.
// Its arguments are the scratch folder and the delegated cgroup's folder, which may be empty.
func Keep(args []string, handlers ...Handler) error {
	if os.Getpid() != 1 || len(args) != 2 {
		return errors.New(KeeperName + " is started by kinship, and is of no use by itself")
	}
	// These are caught and not ignored, since containers would inherit ignored signals, as they would under nohup.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGPIPE)
	unix.Umask(0o022) // The modes of files in containers must not depend on the user's umask.
	control, err := unixConn(os.NewFile(3, "control"))
	if err != nil {
		return err
	}
	k := &Keeper{scratch: args[0], handlers: map[string]Handler{}, children: reapChildren()}
	own := []Handler{
		Handle(newPodRequest{}), Handle(unmountPodRequest{}), Handle(runRequest{}), Handle(execRequest{}), Handle(pidNamespaceRequest{}),
	}
	for _, handler := range slices.Concat(own, networkHandlers(), handlers) {
		k.handlers[handler.name] = handler
	}
	// The first message says that the parent has written the id mappings.
	if _, _, err = receive(control, maxRequestName); err == nil {
		k.setupErr = k.setUpMounts()
	}
	for err == nil || errors.Is(err, errTooManyFiles) {
		var name string
		var files []*os.File
		if name, files, err = receive(control, maxRequestName); len(files) > 0 {
			go k.serve(name, files)
		}
	}
	defer cgroups{folder: args[1]}.release()
	return k.cleanUp()
}

func (k *Keeper) cleanUp() (err error) {
	// From PID 1 of a PID namespace, as Keep has checked, this reaches only that namespace.
	_ = unix.Kill(-1, unix.SIGKILL) // It fails if no process is left.
	// A dying process may still finish a write, so this may take several tries.
	for range 100 {
		// Volumes are mounted below the run folder, so it must be gone before anything is removed recursively.
		if err = removeTmpfs(runPath(k.scratch)); err != nil {
			continue
		}
		if err = os.RemoveAll(k.scratch); err == nil {
			break
		}
	}
	return err
}

// setUpMounts changes only the keeper's own mount namespace, from which those of containers are copied.
func (k *Keeper) setUpMounts() error {
	// crun refuses a machine that mounts cgroups v1 and v2 at once, even when it is told to use neither.
	if !hasCgroupV2() {
		if err := unix.Mount("tmpfs", cgroupRoot, "tmpfs", unix.MS_RDONLY, ""); err != nil {
			return os.NewSyscallError("cover "+cgroupRoot, err)
		}
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return os.NewSyscallError("mount /proc", err)
	}
	return makeTmpfs(runPath(k.scratch), "mode=700")
}

// runPath returns a path in the run folder, a tmpfs that only the keeper sees. It holds the bundles of containers and Pods' tmpfs mounts.
func runPath(scratch string, parts ...string) string {
	return filepath.Join(scratch, "run", filepath.Join(parts...))
}

// InNamespace runs work on a thread that has entered a namespace of a kind that /proc names: "net", "ipc" or "uts".
// If namespace is nil, it is a new one. Only the keeper may call it.
func InNamespace(kind string, namespace *os.File, work func() error) error {
	flag := map[string]int{"net": unix.CLONE_NEWNET, "ipc": unix.CLONE_NEWIPC, "uts": unix.CLONE_NEWUTS}[kind]
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	original, err := CurrentNamespace(kind)
	if err != nil {
		return err
	}
	defer original.Close()
	if namespace == nil {
		err = unix.Unshare(flag)
	} else {
		err = unix.Setns(int(namespace.Fd()), flag)
	}
	if err != nil {
		return fmt.Errorf("enter a %s namespace: %w", kind, err)
	}
	err = work()
	if restoreErr := unix.Setns(int(original.Fd()), flag); restoreErr != nil {
		runtime.LockOSThread() // The thread then ends with this goroutine, and serves no other request.
		return fmt.Errorf("leave a %s namespace: %w", kind, restoreErr)
	}
	return err
}

// CurrentNamespace opens the calling thread's namespace of a kind.
func CurrentNamespace(kind string) (*os.File, error) { return os.Open("/proc/thread-self/ns/" + kind) }
