package kubelet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// containerRuntime runs the containers of all nodes. Calls for one Pod never overlap, except forget. None may block on a
// container: instead, a runtime returns the time at which to look again, or wakes the Pod when something happens.
type containerRuntime interface {
	// pull makes a container's image available. The Observation is Waiting until it is.
	pull(ctx context.Context, c container) Observation
	// start begins a run. It is called again while it reports that the container is waiting, and again for the same run if
	// the Pod's status could not be written.
	start(ctx context.Context, c container) Observation
	// observe reports on a run that has been launched, perhaps before Kinship was restarted.
	observe(c container) Observation
	// stop asks a running container to end, and kills it once grace has passed since the first call.
	stop(c container, grace time.Duration) Observation
	// isLaunched reports whether a waiting container already has a process.
	isLaunched(c container) bool
	// hasLost reports whether a Pod's containers ran as processes that ended when Kinship did.
	hasLost(containers []container) bool
	// forget kills what is left of a Pod that has gone.
	forget(pod types.UID)
}

// Observation is what a runtime sees of a run.
type Observation struct {
	// Waiting is set until the container starts.
	Waiting *corev1.ContainerStateWaiting
	// Pulled is the message of the Pulled Event, if the image was pulled for this run and not found on the node.
	Pulled string
	// InHook means that it is waiting for its postStart hook. The containers after it must wait too.
	InHook bool
	// Began and Image are set if the run may have been launched in an earlier sync.
	Began time.Time
	Image string
	// ImageID is set if the run has a real image.
	ImageID string
	// User is set if the run has a real image.
	User *corev1.ContainerUser
	// Starting means that its startup probe has yet to pass.
	Starting bool
	Ready    bool
	// Next, unless it is zero, is when to look again.
	Next time.Time
	// lost means that the runtime does not know the container's state, which makes the phase Unknown.
	lost bool

	// Ended is zero while it runs.
	Ended    time.Time
	ExitCode int32
	// Reason, if it is set, replaces the one that follows from the exit code.
	Reason, Message string
	// Unhealthy means that a failed probe or hook ended the run, which is a failure whatever the exit code.
	Unhealthy bool
}

// Reasons for which a run ends.
const (
	// ReasonStartError means that its program could not be started.
	ReasonStartError = "StartError"
	// ReasonUnknown, with the exit code ExitUnknown, means that it ended when its node restarted.
	ReasonUnknown = "Unknown"
	ExitUnknown   = 255
)

// Reasons for which a container waits.
const (
	reasonCreating      = "ContainerCreating"
	reasonInitializing  = "PodInitializing"
	reasonCrashLoop     = "CrashLoopBackOff"
	reasonConfigError   = "CreateContainerConfigError"
	reasonInvalidImage  = "InvalidImageName"
	reasonRestartingAll = "RestartingAllContainers"
	reasonPullError     = "ErrImagePull"
	reasonPullBackOff   = "ImagePullBackOff"
	reasonNeverPull     = "ErrImageNeverPull"
)

// The exit codes of a process that SIGKILL or SIGTERM ended.
const (
	exitKilled     = 137
	exitTerminated = 143
)
