//go:build linux

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Process is a container's main process. Unless the container shares a PID namespace, all its other processes end with it.
type Process struct {
	*child
	host   *Host
	launch launch
	spec   Spec
	cgroup cgroup

	// finished is closed once exit is set.
	finished chan struct{}
	exit     Exit
}

// Exit is how a container ended.
type Exit struct {
	Code      int
	OOMKilled bool
}

// Start returns once the container's program is running. It may have exited again by then.
func (p *Pod) Start(spec Spec) (*Process, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.namespaces == nil {
		return nil, errors.New("the Pod's sandbox is gone")
	}
	h, files := p.host, slices.Clone(p.namespaces)
	joined := []specs.LinuxNamespaceType{specs.IPCNamespace, specs.UTSNamespace, specs.NetworkNamespace}[:len(files)]
	if target := cmp.Or(p.pause, spec.Target); target != nil {
		namespace, err := target.openPIDNamespace()
		if err != nil {
			return nil, err
		}
		defer namespace.Close()
		joined, files = append(joined, specs.PIDNamespace), append(files, namespace)
	}
	id := h.newID(containerPrefix)
	group, err := h.cgroups.create(id, spec.Limits)
	if err != nil {
		return nil, fmt.Errorf("create the container's cgroup: %w", err)
	}
	shared := []Mount{{Source: runPath(h.scratch, p.id, "shm"), Target: "/dev/shm"}}
	if group != "" {
		// Language runtimes read their limits there.
		shared = append(shared, Mount{Source: string(group), Target: cgroupRoot, ReadOnly: true})
	}
	spec.Mounts = append(shared, spec.Mounts...)

	process := &Process{host: h, launch: launch{h.crun, id, string(group)}, spec: spec, cgroup: group, finished: make(chan struct{})}
	request := runRequest{launch: process.launch, Spec: spec, IDs: h.ids, Joined: joined}
	streams := stdio{stdin: spec.Stdin, terminal: spec.Terminal, combine: spec.CombineOutput, stdout: spec.Stdout, stderr: spec.Stderr}
	if process.child, err = h.startChild(request, streams, files...); err != nil {
		if group.sawOOMKill() {
			err = fmt.Errorf("the container was OOM-killed as it started, so its memory limit is too low: %w", err)
		}
		group.remove()
		return nil, err
	}
	group.groupOOMKills()
	go func() {
		<-process.done
		process.exit = Exit{Code: process.code, OOMKilled: group.sawOOMKill()}
		close(process.finished)
		group.remove()
	}()
	return process, nil
}

func (p *Process) openPIDNamespace() (*os.File, error) {
	_, files, err := Call(p.host, pidNamespaceRequest{PID: p.pid})
	// This check comes second, since another process may have been given the PID.
	if err != nil || p.HasExited() {
		closeAll(files...)
		return nil, errors.New("the container whose process namespace it should join is not running")
	}
	return files[0], nil
}

// pidNamespaceRequest returns the PID namespace of a process.
type pidNamespaceRequest struct{ PID int }

func (r pidNamespaceRequest) Serve(*Keeper, []*os.File) (None, []*os.File, error) {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/pid", r.PID))
	return None{}, []*os.File{namespace}, err
}

// Wait returns once the container has exited, and all its output has been written.
func (p *Process) Wait() Exit {
	<-p.finished
	return p.exit
}

// SetLimits changes the limits of a running container.
func (p *Process) SetLimits(limits Limits) error { return p.cgroup.setLimits(limits) }
