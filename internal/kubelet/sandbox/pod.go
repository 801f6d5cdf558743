//go:build linux

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// shmSize is the size of /dev/shm under containerd.
	shmSize = 64 << 20
	// pauseUser is the user of Kubernetes' pause image.
	pauseUser = 65535
)

// PodSpec describes what the containers of a Pod share.
type PodSpec struct {
	Hostname string
	// Network is nil for a Pod whose containers each get an empty network namespace.
	Network *Network `json:"-"`
	// Sysctls are set in the Pod's network and IPC namespaces, by their paths below /proc/sys.
	Sysctls map[string]string
	// MemoryVolumes has the size of each tmpfs volume, by name. Zero leaves the size to the kernel.
	MemoryVolumes map[string]int64
	// ShareProcesses puts all containers in one PID namespace.
	ShareProcesses bool
}

// Pod holds the namespaces and the tmpfs mounts that a Pod's containers share.
type Pod struct {
	host *Host
	id   string
	// pause is PID 1 of the shared PID namespace, or nil.
	pause *Process

	// mu keeps the namespaces open while a container starts.
	mu sync.RWMutex
	// namespaces are the IPC, UTS and, if it has one, network namespace. They are nil once the Pod is closed.
	namespaces []*os.File
}

// NewPod returns a Pod, which the caller closes once its containers have exited.
func (h *Host) NewPod(spec PodSpec) (*Pod, error) {
	var network []*os.File
	if spec.Network != nil {
		namespace, err := spec.Network.openNamespace()
		if err != nil {
			return nil, err
		}
		network = append(network, namespace)
	}
	p := &Pod{host: h, id: h.newID("pod")}
	_, namespaces, err := Call(h, newPodRequest{ID: p.id, Spec: spec}, network...)
	if err != nil {
		closeAll(network...)
		return nil, err
	}
	p.namespaces = slices.Concat(namespaces, network)
	if !spec.ShareProcesses {
		return p, nil
	}
	// With SIGCHLD ignored, the kernel reaps the orphans that PID 1 inherits.
	pause := Spec{
		Command:      []string{"/usr/bin/env", "--ignore-signal=CHLD", "/bin/sleep", "2147483647"},
		HostPrograms: true, ReadOnlyRoot: true, NoNewPrivileges: true,
	}
	if nobody := (User{UID: pauseUser, GID: pauseUser}); h.ids.Maps(nobody) {
		pause.User = nobody
	}
	if p.pause, err = p.Start(pause); err != nil {
		p.Close()
		return nil, fmt.Errorf("start the pause container: %w", err)
	}
	return p, nil
}

// MemoryVolume returns the folder of one of the spec's MemoryVolumes. Only the keeper sees it.
func (p *Pod) MemoryVolume(name string) string { return runPath(p.host.scratch, p.id, "volume-"+name) }

// Close frees what the Pod holds.
func (p *Pod) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.namespaces == nil {
		return
	}
	if p.pause != nil {
		p.pause.Signal(unix.SIGKILL)
	}
	closeAll(p.namespaces...)
	p.namespaces = nil
	_, _, _ = Call(p.host, unmountPodRequest{ID: p.id}) // This fails if the keeper has exited, and its mounts are then gone too.
}

// newPodRequest may be given a network namespace. It returns new IPC and UTS namespaces.
type newPodRequest struct {
	ID   string
	Spec PodSpec
}

func (r newPodRequest) Serve(k *Keeper, network []*os.File) (None, []*os.File, error) {
	var ipc, uts *os.File
	err := InNamespace("ipc", nil, func() (err error) {
		ipc, err = CurrentNamespace("ipc")
		return errors.Join(err, r.setSysctls("kernel/", "fs/mqueue/"))
	})
	if err == nil {
		err = InNamespace("uts", nil, func() (err error) {
			uts, err = CurrentNamespace("uts")
			return errors.Join(err, os.NewSyscallError("set the hostname", unix.Sethostname([]byte(r.Spec.Hostname))))
		})
	}
	if err == nil && len(network) > 0 && len(r.Spec.Sysctls) > 0 {
		err = InNamespace("net", network[0], func() error { return r.setSysctls("net/") })
	}
	if err == nil {
		err = r.mount(runPath(k.scratch, r.ID))
	}
	return None{}, []*os.File{ipc, uts}, err
}

// IsNamespacedSysctl reports whether the sysctl at a path below /proc/sys changes only the Pod that sets it.
func IsNamespacedSysctl(path string) bool {
	return filepath.Clean(path) == path && hasAnyPrefix(path, "net/", "fs/mqueue/", "kernel/shm", "kernel/msg", "kernel/sem")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func (r newPodRequest) setSysctls(prefixes ...string) error {
	for path, value := range r.Spec.Sysctls {
		if !IsNamespacedSysctl(path) {
			return fmt.Errorf("the sysctl %q would change the whole machine", path)
		}
		if !hasAnyPrefix(path, prefixes...) {
			continue
		}
		if err := os.WriteFile(filepath.Join("/proc/sys", path), []byte(value), 0); err != nil {
			return fmt.Errorf("set a sysctl: %w", err)
		}
	}
	return nil
}

func (r newPodRequest) mount(folder string) error {
	if err := makeTmpfs(folder, "mode=700"); err != nil {
		return err
	}
	err := makeTmpfs(filepath.Join(folder, "shm"), fmt.Sprintf("mode=1777,size=%d", shmSize))
	for name, size := range r.Spec.MemoryVolumes {
		options := "mode=1777"
		if size > 0 {
			options += fmt.Sprintf(",size=%d", size)
		}
		err = errors.Join(err, makeTmpfs(filepath.Join(folder, "volume-"+name), options))
	}
	if err != nil {
		return errors.Join(err, removeTmpfs(folder))
	}
	return nil
}

type unmountPodRequest struct{ ID string }

func (r unmountPodRequest) Serve(k *Keeper, _ []*os.File) (None, []*os.File, error) {
	return None{}, nil, removeTmpfs(runPath(k.scratch, r.ID))
}
