package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// containerRuntime runs the containers of all nodes. Calls for one Pod never overlap, except forget,
// and none may wait for a container: a runtime names the time at which to look again, or adds the
// Pod's key to the kubelets' queue when something happens.
type containerRuntime interface {
	// start begins a run. It is asked again while it answers that the container waits, and for the
	// same run if the Pod's status could not be written.
	start(ctx context.Context, c container) Observation
	// observe reports on a run that the Pod's status shows as running, which may be from before a
	// restart of the cluster.
	observe(c container) Observation
	// stop asks a running container to end, and kills it once grace has passed since the first call.
	stop(c container, grace time.Duration) Observation
	// isLaunched reports whether a container that waits has a process already.
	isLaunched(c container) bool
	// forget kills what is left of a Pod that has gone.
	forget(pod types.UID)
}

// role is the part that a container plays in its Pod.
type role int

const (
	roleMain role = iota
	roleInit
	roleSidecar
	roleEphemeral
)

// container is one container of a Pod. A runtime only reads it.
type container struct {
	pod    *corev1.Pod
	spec   *corev1.Container
	status *corev1.ContainerStatus
	role   role
	// podEnds is set for a stop that is part of the whole Pod's.
	podEnds bool
}

// run numbers the container's current run, or the next if it waits, from zero.
func (c container) run() int32 {
	if c.status.State.Waiting != nil && c.hasRun() {
		return c.status.RestartCount + 1
	}
	return c.status.RestartCount
}

// hasRun reports whether the container has ever been started.
func (c container) hasRun() bool {
	return c.status.State.Waiting == nil || c.status.LastTerminationState.Terminated != nil
}

// Observation is what a runtime sees of a run.
type Observation struct {
	// Waiting is set until the container starts.
	Waiting *corev1.ContainerStateWaiting
	// InHook says that it waits for its postStart hook, as the containers after it must.
	InHook bool
	// Began and Image are those of a run that may be from an earlier turn. They are unset for any other.
	Began time.Time
	Image string
	// Starting means that its startup probe has yet to pass.
	Starting bool
	Ready    bool
	// Next, unless it is zero, is when to look again.
	Next time.Time
	// lost means that the runtime cannot vouch for the container, which makes the phase Unknown.
	lost bool

	// Ended is zero while it runs.
	Ended    time.Time
	ExitCode int32
	// Reason, if it is set, replaces the one that follows from the exit code.
	Reason, Message string
	// Unhealthy means that a failed probe or hook ended the run, which is a failure whatever the exit code.
	Unhealthy bool
}

// ReasonStartError is the reason of a run whose program could not be started.
const ReasonStartError = "StartError"

// Reasons for which a container waits.
const (
	reasonCreating     = "ContainerCreating"
	reasonInitializing = "PodInitializing"
	reasonCrashLoop    = "CrashLoopBackOff"
	reasonConfigError  = "CreateContainerConfigError"
	reasonPullError    = "ErrImagePull"
	reasonPullBackOff  = "ImagePullBackOff"
	reasonNeverPull    = "ErrImageNeverPull"
)

// The statuses of a process that SIGKILL or SIGTERM ended.
const (
	exitKilled     = 137
	exitTerminated = 143
)
