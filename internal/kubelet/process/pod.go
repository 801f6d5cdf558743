//go:build linux

package process

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/dns"
	"kinship.dev/kinship/internal/kubelet/process/projection"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// retryPeriod is how soon a container that could not be set up is tried again.
const retryPeriod = 2 * time.Second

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

	// starting is held while a container is started, or volumes are written.
	starting sync.Mutex
	released bool
	// sandbox and hostname are set when the first container starts.
	hostname  string
	sandbox   *sandbox.Pod
	volumes   map[string]preparedVolume
	projected map[string]projection.Files
	tokens    map[tokenKey]token

	mu sync.Mutex
	// runs has each container's last two runs, and pulls its last pull.
	runs  map[runKey]*run
	pulls map[string]*pull
}

type runKey struct {
	container string
	number    int32
}

func newPod(r *Runtime, object *corev1.Pod) *pod {
	p := &pod{
		runtime: r, object: object, folder: r.path(podsFolder, string(object.UID)),
		volumes: map[string]preparedVolume{}, projected: map[string]projection.Files{}, tokens: map[tokenKey]token{},
		runs: map[runKey]*run{}, pulls: map[string]*pull{},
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

// latestRun returns a container's latest run, or nil.
func (p *pod) latestRun(container string) (latest *run) {
	for _, r := range p.allRuns() {
		if r.Spec.Name == container && (latest == nil || r.Number > latest.Number) {
			latest = r
		}
	}
	return latest
}

func (p *pod) start(ctx context.Context, wanted kubelet.Run) kubelet.Observation {
	p.starting.Lock()
	defer p.starting.Unlock()
	if p.released {
		return kubelet.Creating()
	}
	image, seen := p.imageFor(ctx, wanted)
	if seen.Waiting != nil {
		return seen // The image has left the cache since Pull found it.
	}
	if err := p.openSandbox(); err != nil {
		return p.wait(ctx, wanted, sandboxError{err})
	}
	spec, err := p.containerSpec(ctx, wanted, image)
	if err != nil {
		return p.wait(ctx, wanted, err)
	}
	launched := newRun(p, wanted, image)
	if p.runtime.config.UseImages {
		launched.seen.User = userStatus(spec.User)
	}
	spec.Stdout, spec.Stderr = launched.output.stdout(), launched.output.stderr()
	process, err := p.sandbox.Start(spec)
	switch {
	case errors.As(err, &sandbox.SubPathError{}):
		return p.wait(ctx, wanted, err)
	case err != nil:
		launched.failToStart(err)
	default:
		launched.begin(process)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs[runKey{wanted.Spec.Name, wanted.Number}] = launched
	delete(p.runs, runKey{wanted.Spec.Name, wanted.Number - 2})
	return launched.observe()
}

// A sandboxError says that the Pod's namespaces could not be made.
type sandboxError struct{ error }

// A createError is a problem that a kubelet leaves to the container runtime to find, such as an image with no command.
type createError struct{ error }

// wait returns the Observation of a container that cannot be started yet.
func (p *pod) wait(ctx context.Context, wanted kubelet.Run, cause error) kubelet.Observation {
	seen, aboutPod := kubelet.Creating(), kubelet.Run{Pod: wanted.Pod}
	switch {
	case errors.As(cause, &mountError{}):
		p.cluster().Record(ctx, aboutPod, corev1.EventTypeWarning, "FailedMount", cause.Error())
	case errors.As(cause, &sandboxError{}):
		p.cluster().Record(ctx, aboutPod, corev1.EventTypeWarning, "FailedCreatePodSandBox", "Failed to create pod sandbox: "+cause.Error())
	case errors.As(cause, &createError{}):
		seen = kubelet.Waiting("CreateContainerError", cause.Error())
	default:
		seen = kubelet.Misconfigured(cause.Error())
	}
	seen.Next = time.Now().Add(retryPeriod)
	return seen
}

// openSandbox makes the Pod's folder and namespaces, once.
func (p *pod) openSandbox() (err error) {
	if p.sandbox != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(p.folder, volumesFolder), 0o700); err != nil {
		return err
	}
	if p.hostname, err = dns.Hostname(p.object); err != nil {
		return err
	}
	network, err := p.openNetwork()
	if err != nil {
		return err
	}
	spec := sandbox.PodSpec{
		Hostname: p.hostname, Network: network, ShareProcesses: p.runtime.sharesProcesses(p.object),
		Sysctls: sysctlsOf(p.object), MemoryVolumes: map[string]int64{},
	}
	for _, volume := range p.object.Spec.Volumes {
		if isInMemory(&volume) {
			size := ptr.Deref(volume.EmptyDir.SizeLimit, resource.Quantity{})
			spec.MemoryVolumes[volume.Name] = size.Value()
		}
	}
	p.sandbox, err = p.runtime.host.NewPod(spec)
	return err
}

func (p *pod) closeSandbox() {
	p.starting.Lock()
	defer p.starting.Unlock()
	if p.sandbox != nil {
		p.sandbox.Close()
	}
	if network := p.network.Load(); network != nil {
		network.Close()
	}
}

// messageFile returns the file that a container leaves its termination message in.
func messageFile(podFolder, container string) string {
	return filepath.Join(podFolder, "messages", container)
}

// replaceFile writes a new file with exactly the given mode. The last run may have changed the old one's owner.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path)); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, content, mode), os.Chmod(path, mode))
}

// release kills what still runs, with no grace period, and frees everything but the logs.
func (p *pod) release() {
	p.starting.Lock()
	again := p.released
	p.released = true
	p.starting.Unlock()
	if again {
		return
	}
	runs := p.allRuns()
	for _, launched := range runs {
		launched.abandon()
	}
	for _, launched := range runs {
		<-launched.finished
	}
	p.end()
	p.closeSandbox()
	p.runtime.discardOrWarn(p.folder)
}
