package node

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
	start(ctx context.Context, c container) observation
	// observe reports on a run that the Pod's status shows as running, which may be from before a
	// restart of the cluster.
	observe(c container) observation
	// stop asks a running container to end, and kills it once grace has passed since the first call.
	stop(c container, grace time.Duration) observation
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

// observation is what a runtime sees of a run.
type observation struct {
	// waiting is set until the container starts.
	waiting *corev1.ContainerStateWaiting
	// ended is zero while it runs.
	ended    time.Time
	exitCode int32
	ready    bool
	// lost means that the runtime cannot vouch for the container, which makes the phase Unknown.
	lost bool
	// next, unless it is zero, is when to look again.
	next time.Time
}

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
