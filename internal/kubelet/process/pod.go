//go:build linux

package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/process/containerlog"
	"kinship.dev/kinship/internal/kubelet/process/projection"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// retryPause is the rest before another try at a container that could not be set up.
const retryPause = 2 * time.Second

// pod is what a Pod's containers share.
type pod struct {
	runtime *Runtime
	// object is the Pod as it was when its first container started.
	object *corev1.Pod
	folder string
	// network is nil until a container starts.
	network atomic.Pointer[sandbox.Network]
	// life ends once the Pod is released.
	life context.Context
	end  context.CancelFunc

	// building is held while a container is started, or volumes are written.
	building  sync.Mutex
	released  bool
	projected map[string]projection.Files
	tokens    map[tokenKey]token

	mu sync.Mutex
	// runs has each container's last two.
	runs map[runKey]*run
}

type runKey struct {
	container string
	number    int32
}

func newPod(r *Runtime, object *corev1.Pod) *pod {
	p := &pod{
		runtime: r, object: object, folder: r.path(podsFolder, string(object.UID)),
		runs: map[runKey]*run{}, projected: map[string]projection.Files{}, tokens: map[tokenKey]token{},
	}
	p.life, p.end = context.WithCancel(r.life)
	return p
}

func (p *pod) cluster() *cluster { return p.runtime.cluster.Load() }

// run returns nil if there is no such run, or no Pod.
func (p *pod) run(container string, number int32) *run {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.runs[runKey{container, number}]
}

func (p *pod) allRuns() []*run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.runs))
}

// An unmountedError is a volume that cannot be had yet.
type unmountedError struct{ error }

func (p *pod) start(ctx context.Context, wanted kubelet.Run) kubelet.Observation {
	p.building.Lock()
	defer p.building.Unlock()
	if p.released {
		return kubelet.Creating()
	}
	spec, err := p.describe(ctx, wanted)
	if err != nil {
		return p.wait(ctx, wanted, err)
	}
	log := &containerlog.Log{}
	spec.Output = log
	began := time.Now()
	process, err := p.runtime.host.Start(spec)
	if errors.As(err, &sandbox.MountError{}) {
		return p.wait(ctx, wanted, err)
	}
	launched := newRun(p, wanted, log, began)
	switch {
	case err != nil:
		launched.failToStart(err.Error())
	case process.HasEnded() && process.Exit().NotStarted:
		launched.failToStart(sandbox.Explanation(log.Last(1, maxMessage)))
	default:
		launched.begin(process)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs[runKey{wanted.Spec.Name, wanted.Number}] = launched
	delete(p.runs, runKey{wanted.Spec.Name, wanted.Number - 2})
	return launched.observe()
}

func (p *pod) wait(ctx context.Context, wanted kubelet.Run, cause error) kubelet.Observation {
	seen := kubelet.Misconfigured(cause.Error())
	if errors.As(cause, &unmountedError{}) {
		seen = kubelet.Creating()
		p.cluster().Record(ctx, wanted, corev1.EventTypeWarning, "FailedMount", cause.Error())
	}
	seen.Next = time.Now().Add(retryPause)
	return seen
}

// newMessageFile returns a Mount for a container to leave its termination message in.
func (p *pod) newMessageFile(spec *corev1.Container) (sandbox.Mount, error) {
	file := p.messageFile(spec.Name)
	mount := sandbox.Mount{Folder: filepath.Dir(file), Inside: spec.Name, Target: absolute(spec.TerminationMessagePath)}
	// The last run may have left it unwritable.
	if err := errors.Join(os.MkdirAll(mount.Folder, 0o700), os.RemoveAll(file), os.WriteFile(file, nil, 0o666)); err != nil {
		return mount, fmt.Errorf("make the termination log: %w", err)
	}
	return mount, nil
}

func (p *pod) messageFile(container string) string { return messageFile(p.folder, container) }

func messageFile(podFolder, container string) string {
	return filepath.Join(podFolder, "messages", container)
}

// release ends what still runs, with no grace, and frees all but the logs.
func (p *pod) release() {
	p.building.Lock()
	again := p.released
	p.released = true
	p.building.Unlock()
	if again {
		return
	}
	runs := p.allRuns()
	for _, launched := range runs {
		launched.stop(time.Now())
	}
	for _, launched := range runs {
		<-launched.finished
	}
	p.end()
	if network := p.network.Load(); network != nil {
		network.Close()
	}
	p.runtime.discardOrWarn(p.folder)
}
