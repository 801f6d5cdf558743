//go:build linux

// Package process is the node's second runtime: it runs containers as sandboxed processes of this machine.
package process

import (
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

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// What the runtime's folder holds.
const (
	podsFolder    = "pods"
	volumesFolder = "volumes"
	trashFolder   = "trash"
)

// exitUnknown is what a kubelet reports of a container that its node's restart has ended.
const exitUnknown = 255

// Config says how to run Pods.
type Config struct {
	Images Images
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
	// network connects the Pods.
	network *podNetwork
	token   func(context.Context, *corev1.Pod, *corev1.ServiceAccountTokenProjection) (string, error)
	// cluster is nil until the kubelets have started.
	cluster atomic.Pointer[cluster]

	// life ends when Close begins, and Close waits for all in running.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	pods map[types.UID]*pod
}

// Open fails unless this machine can run sandboxes.
func Open(config Config) (*Runtime, error) {
	host, err := sandbox.Open()
	if err != nil {
		return nil, err
	}
	if config.Folder == "" {
		config.Folder = host.Scratch()
	}
	r := &Runtime{config: config, host: host, pods: map[types.UID]*pod{}}
	r.life, r.end = context.WithCancel(context.Background())
	err = removeAll(r.path(trashFolder))
	for _, folder := range []string{podsFolder, volumesFolder, trashFolder} {
		err = errors.Join(err, os.MkdirAll(r.path(folder), 0o700))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the folder for volumes: %w", err), r.Close())
	}
	if err := r.startNetwork(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close kills every process. Call it once the cluster has stopped, so that no Pod is seen to fail.
func (r *Runtime) Close() error {
	r.end()
	err := r.host.Close()
	r.running.Wait()
	for _, p := range r.allPods() {
		if network := p.network.Load(); network != nil {
			network.Close()
		}
	}
	if r.network != nil {
		r.network.node.Close()
	}
	if c := r.cluster.Load(); c != nil {
		c.proxy.Wait()
	}
	return err
}

// UseAPI says where Pods reach the API server, and how they get their tokens.
func (r *Runtime) UseAPI(address *net.TCPAddr, token func(context.Context, *corev1.Pod, *corev1.ServiceAccountTokenProjection) (string, error)) {
	r.network.api.Store(address)
	r.token = token
}

func (r *Runtime) path(parts ...string) string {
	return filepath.Join(r.config.Folder, filepath.Join(parts...))
}

// Runs reports whether there is a program for a container.
func (r *Runtime) Runs(spec *corev1.Container) bool {
	return len(spec.Command) > 0 || r.config.Images.program(spec.Image) != ""
}

// IsLaunched reports whether Start has begun the run.
func (r *Runtime) IsLaunched(wanted kubelet.Run) bool { return r.find(wanted) != nil }

// Start returns once the sandbox is built, and waits for nothing that its program does.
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
		return launched.observe()
	}
	return kubelet.Observation{Ended: time.Now(), ExitCode: exitUnknown, Reason: "Unknown", Message: "The container ended when Kinship did"}
}

// Stop begins a run's end, or brings its deadline forward.
func (r *Runtime) Stop(wanted kubelet.Run, grace time.Duration) kubelet.Observation {
	if launched := r.find(wanted); launched != nil {
		deadline := time.Now().Add(grace)
		if wanted.PodEnds {
			// Sidecars wait their turn for SIGTERM, but share the deadline, and run their hooks meanwhile.
			for _, other := range launched.pod.allRuns() {
				other.windDown(deadline)
			}
		}
		launched.stop(deadline)
	}
	return r.Observe(wanted)
}

// Forget ends what is left of a Pod, in the background.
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

// admit returns nil for a Pod that has gone, since nobody would come to forget it.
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
