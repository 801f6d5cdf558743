package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/reconcile"
)

// Processes runs containers for real. Pull, Start, Observe, Stop and Forget have the contracts of containerRuntime's methods.
type Processes interface {
	// Attach is called before rt runs, and again whenever the controllers restart.
	Attach(rt *reconcile.Runtime, kubelets Kubelets)
	// Refusal says why a container may not start, even if it is simulated, or returns "".
	Refusal(pod *corev1.Pod, spec *corev1.Container) string
	// Runs reports whether there is a program for a container. The others are simulated.
	Runs(spec *corev1.Container) bool
	// IsLaunched reports whether Start has begun the run.
	IsLaunched(run Run) bool
	// NodeImages returns the images that every node has.
	NodeImages() []corev1.ContainerImage

	Pull(ctx context.Context, run Run) Observation
	Start(ctx context.Context, run Run) Observation
	Observe(run Run) Observation
	Stop(run Run, grace time.Duration) Observation
	Forget(pod types.UID)
}

// Run is one run of a container. Its Pod and Spec may be kept, but not changed.
type Run struct {
	Pod  *corev1.Pod
	Spec *corev1.Container
	// Number counts the container's runs from zero.
	Number int32
	// PodEnds tells Stop that the Pod's other containers are to stop too.
	PodEnds bool

	fieldPath string
}

// Kubelets is what Processes may ask of the kubelets, from any goroutine.
type Kubelets interface {
	// Wake asks for a sync of a Pod.
	Wake(pod *corev1.Pod)
	// ImagesChanged asks for each Node's list of images to be updated.
	ImagesChanged()
	// Record writes an Event about a container.
	Record(ctx context.Context, about Run, eventType, reason, message string)
}

// Creating returns the Observation of a run that has yet to start.
func Creating() Observation { return Waiting(reasonCreating, "") }

// Misconfigured returns the Observation of a run that cannot start as its Pod describes it.
func Misconfigured(problem string) Observation { return Waiting(reasonConfigError, problem) }

// Waiting returns the Observation of a run that cannot start yet.
func Waiting(reason, message string) Observation {
	return Observation{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}

func (k *kubelets) Wake(pod *corev1.Pod) { k.podQueue.Add(reconcile.KeyOf(pod)) }

func (k *kubelets) Record(ctx context.Context, run Run, eventType, reason, message string) {
	about := reconcile.Involved(run.Pod)
	about.FieldPath = run.fieldPath
	k.host(run.Pod.Spec.NodeName).events.Record(ctx, about, eventType, reason, message)
}

// mixedRuntime is the runtime that runs the containers that have a program, and simulates the others.
type mixedRuntime struct {
	processes Processes
	simulated containerRuntime
}

func runOf(c container) Run {
	// The sync goes on changing the rest of its Pod's status.
	status := &c.pod.Status
	pod := &corev1.Pod{ObjectMeta: c.pod.ObjectMeta, Spec: c.pod.Spec}
	pod.Status.PodIP, pod.Status.HostIP = status.PodIP, status.HostIP
	return Run{Pod: pod, Spec: c.spec, Number: c.run(), PodEnds: c.podEnds, fieldPath: c.fieldPath()}
}

// isReal reports whether a container runs as a process. For a running one, the image that it started with decides.
func (m mixedRuntime) isReal(c container) bool {
	spec := *c.spec
	if c.isRunning() {
		spec.Image = c.status.Image
	}
	return m.processes.Runs(&spec) || m.isLaunched(c)
}

func (m mixedRuntime) pull(ctx context.Context, c container) Observation {
	if refusal := m.processes.Refusal(c.pod, c.spec); refusal != "" {
		return Misconfigured(refusal)
	}
	if m.isReal(c) {
		return m.processes.Pull(ctx, runOf(c))
	}
	return m.simulated.pull(ctx, c)
}

func (m mixedRuntime) start(ctx context.Context, c container) Observation {
	if m.isReal(c) {
		return m.processes.Start(ctx, runOf(c))
	}
	return m.simulated.start(ctx, c)
}

func (m mixedRuntime) observe(c container) Observation {
	if m.isReal(c) {
		return m.processes.Observe(runOf(c))
	}
	return m.simulated.observe(c)
}

func (m mixedRuntime) stop(c container, grace time.Duration) Observation {
	if m.isReal(c) {
		return m.processes.Stop(runOf(c), grace)
	}
	return m.simulated.stop(c, grace)
}

func (m mixedRuntime) isLaunched(c container) bool { return m.processes.IsLaunched(runOf(c)) }

func (m mixedRuntime) hasLost(containers []container) bool {
	lost := false
	for _, c := range containers {
		latest := runOf(c)
		latest.Number = c.status.RestartCount
		if m.processes.IsLaunched(latest) || m.isLaunched(c) {
			return false // Only the controllers have restarted.
		}
		lost = lost || c.hasRun() && m.isReal(c)
	}
	return lost
}

func (m mixedRuntime) forget(pod types.UID) {
	m.processes.Forget(pod)
	m.simulated.forget(pod)
}
