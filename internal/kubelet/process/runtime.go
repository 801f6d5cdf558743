//go:build linux

// Package process runs Pods' containers for real: from their images, or with the host's programs for a root.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// What the runtime's folder holds.
const (
	podsFolder    = "pods"
	volumesFolder = "volumes"
	trashFolder   = "trash"
	// imagesFolder has the names of the cluster's images. It exists only if containers run from images.
	imagesFolder = "images"
)

// Config says how to run Pods.
type Config struct {
	// UseImages runs containers from their images. Otherwise they run the host's programs, and those in Programs.
	UseImages bool
	Programs  Programs
	// Offline forbids pulls.
	Offline bool
	// Folder keeps volumes from one start to the next. Without it, they end with this process.
	Folder string
	// Egress lets Pods reach the outside, through pasta.
	Egress bool
	Log    *slog.Logger
}

// Runtime runs the containers of one cluster.
type Runtime struct {
	config Config
	host   *sandbox.Host
	keeper keeper
	// images is nil if containers run the host's programs.
	images *images.Store
	// network connects the Pods.
	network *podNetwork
	token   tokenIssuer
	release release.Release
	// cluster is nil until the kubelets have started.
	cluster atomic.Pointer[cluster]

	// life ends when Close begins. Close then waits for the goroutines in running.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	pods map[types.UID]*pod
}

// Open fails unless this machine can run containers.
func Open(config Config) (*Runtime, error) {
	host, err := sandbox.Open()
	if err != nil {
		return nil, err
	}
	r := &Runtime{config: config, host: host, keeper: keeper{host}, pods: map[types.UID]*pod{}}
	r.life, r.end = context.WithCancel(context.Background())
	if err := r.prepare(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Runtime) prepare() (err error) {
	if err := r.host.Check(r.config.UseImages); err != nil {
		return err
	}
	// The keeper has another working directory.
	if r.config.Folder, err = filepath.Abs(cmp.Or(r.config.Folder, r.host.Scratch())); err != nil {
		return err
	}
	if r.config.UseImages {
		if err := r.openImages(); err != nil {
			return err
		}
	}
	err = r.keeper.Remove(r.path(trashFolder))
	for _, folder := range []string{podsFolder, volumesFolder, trashFolder} {
		err = errors.Join(err, os.MkdirAll(r.path(folder), 0o700))
	}
	if err := errors.Join(err, r.markOldVolumes()); err != nil {
		return fmt.Errorf("prepare the folder for volumes: %w", err)
	}
	return r.startNetwork()
}

// Limitations says what containers lack on this machine, and how to get it.
func (r *Runtime) Limitations() (notes []string) {
	if ids := r.host.IDs(); ids.Count == 1 {
		notes = append(notes, "Each container has only one user, so file owners and groups have no effect, "+
			"and an image that switches users fails. "+ids.Advice())
	}
	if err := r.host.LimitsError(); err != nil {
		notes = append(notes, "Memory and CPU limits are not enforced: "+err.Error())
	}
	return notes
}

// Close kills every process. Call it once the cluster has stopped, so that no Pod is seen to fail.
func (r *Runtime) Close() error {
	r.end()
	err := r.host.Close()
	r.running.Wait()
	for _, p := range r.allPods() {
		p.closeSandbox()
	}
	if r.network != nil {
		r.network.node.Close()
	}
	if c := r.cluster.Load(); c != nil {
		c.proxy.Wait()
	}
	if r.images != nil {
		err = errors.Join(err, r.images.Close())
	}
	return err
}

// tokenIssuer returns a service account token that is bound to a Pod.
type tokenIssuer = func(context.Context, *corev1.Pod, *corev1.ServiceAccountTokenProjection) (string, error)

// UseAPI says where Pods reach the API server, its release, and how they get their tokens.
func (r *Runtime) UseAPI(address *net.TCPAddr, rel release.Release, token tokenIssuer) {
	r.network.api.Store(address)
	r.release, r.token = rel, token
}

func (r *Runtime) path(parts ...string) string {
	return filepath.Join(r.config.Folder, filepath.Join(parts...))
}

// Runs reports whether a container has an image or a program to run.
func (r *Runtime) Runs(spec *corev1.Container) bool {
	return r.config.UseImages || len(spec.Command) > 0 || r.config.Programs.program(spec.Image) != ""
}

// IsLaunched reports whether Start has begun the run.
func (r *Runtime) IsLaunched(wanted kubelet.Run) bool { return r.find(wanted) != nil }

// Pull reports whether a run's image is on the node, and starts a pull if the pull policy calls for one.
func (r *Runtime) Pull(ctx context.Context, wanted kubelet.Run) kubelet.Observation {
	p := r.admit(wanted.Pod)
	if p == nil {
		return kubelet.Creating()
	}
	_, seen := p.imageFor(ctx, wanted)
	return seen
}

// Start returns once the container's program is running, and waits for nothing that it does.
func (r *Runtime) Start(ctx context.Context, wanted kubelet.Run) kubelet.Observation {
	if launched := r.find(wanted); launched != nil {
		return launched.observe()
	}
	if p := r.admit(wanted.Pod); p != nil {
		return p.start(ctx, wanted)
	}
	return kubelet.Creating()
}

// Observe reports on a run, which has ended if it is from before a restart.
func (r *Runtime) Observe(wanted kubelet.Run) kubelet.Observation {
	if launched := r.find(wanted); launched != nil {
		launched.resize(wanted.Spec)
		return launched.observe()
	}
	const message = "The container ended when Kinship did"
	return kubelet.Observation{Ended: time.Now(), ExitCode: kubelet.ExitUnknown, Reason: kubelet.ReasonUnknown, Message: message}
}

// Stop begins to stop a run, or shortens its grace period.
func (r *Runtime) Stop(wanted kubelet.Run, grace time.Duration) kubelet.Observation {
	if launched := r.find(wanted); launched != nil {
		deadline := time.Now().Add(grace)
		if wanted.PodEnds {
			// Sidecars get SIGTERM later, but share the deadline, and run their hooks meanwhile.
			for _, other := range launched.pod.allRuns() {
				other.beginStop(deadline)
			}
		}
		launched.stop(deadline)
	}
	return r.Observe(wanted)
}

// Forget kills what is left of a Pod, in the background.
func (r *Runtime) Forget(uid types.UID) {
	r.mu.Lock()
	p := r.pods[uid]
	delete(r.pods, uid)
	r.mu.Unlock()
	if p != nil {
		r.running.Go(p.release)
	} else {
		r.discardOrWarn(r.path(podsFolder, string(uid))) // An earlier start may have run it.
	}
}

// admit returns the runtime's state for a Pod. It returns nil for a Pod that has gone, since Forget would not be called again.
func (r *Runtime) admit(object *corev1.Pod) *pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pods[object.UID] == nil && r.cluster.Load().latest(object) != nil {
		r.pods[object.UID] = newPod(r, object)
	}
	return r.pods[object.UID]
}

func (r *Runtime) pod(uid types.UID) *pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pods[uid]
}

func (r *Runtime) allPods() []*pod {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.pods))
}

func (r *Runtime) find(wanted kubelet.Run) *run {
	return r.pod(wanted.Pod.UID).run(wanted.Spec.Name, wanted.Number)
}
