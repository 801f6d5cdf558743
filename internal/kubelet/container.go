package kubelet

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

const (
	containerScheme = "kinship://"

	firstBackOff = 10 * time.Second
	maxBackOff   = 5 * time.Minute
	// healthyRun is how long a container must have run to be restarted with no back-off.
	healthyRun = 10 * time.Minute
)

// role is the kind of a container within its Pod.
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
	// podEnds is set when the container is stopped because the whole Pod is.
	podEnds bool
}

// containersOf pairs specs with their statuses, and adds the statuses that are missing.
func containersOf(pod *corev1.Pod, specs []corev1.Container, statuses *[]corev1.ContainerStatus, part role) []container {
	find := func(name string) int {
		return slices.IndexFunc(*statuses, func(s corev1.ContainerStatus) bool { return s.Name == name })
	}
	for i := range specs {
		spec := &specs[i]
		if find(spec.Name) >= 0 {
			continue
		}
		status := corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, Started: new(false), VolumeMounts: mountStatuses(spec)}
		*statuses = append(*statuses, status)
		// A kubelet lists init containers in their order, and others by name.
		if part != roleInit {
			slices.SortFunc(*statuses, func(a, b corev1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) })
		}
	}
	containers := make([]container, len(specs))
	for i := range specs {
		c := container{pod: pod, spec: &specs[i], status: &(*statuses)[find(specs[i].Name)], role: part}
		if part == roleInit && pods.IsSidecar(c.spec) {
			c.role = roleSidecar
		}
		if c.status.State == (corev1.ContainerState{}) {
			c.status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonCreating}
			if len(pod.Spec.InitContainers) > 0 {
				c.status.State.Waiting.Reason = reasonInitializing
			}
		}
		containers[i] = c
	}
	return containers
}

func mountStatuses(spec *corev1.Container) []corev1.VolumeMountStatus {
	var statuses []corev1.VolumeMountStatus
	for _, mount := range spec.VolumeMounts {
		status := corev1.VolumeMountStatus{Name: mount.Name, MountPath: mount.MountPath, ReadOnly: mount.ReadOnly}
		if mount.ReadOnly {
			status.RecursiveReadOnly = new(corev1.RecursiveReadOnlyDisabled)
			if ptr.Deref(mount.RecursiveReadOnly, "") == corev1.RecursiveReadOnlyEnabled {
				status.RecursiveReadOnly = new(corev1.RecursiveReadOnlyEnabled)
			}
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (c container) isWaiting() bool { return c.status.State.Waiting != nil }
func (c container) isRunning() bool { return c.status.State.Running != nil }
func (c container) hasEnded() bool  { return c.status.State.Terminated != nil }
func (c container) hasSucceeded() bool {
	return c.hasEnded() && c.status.State.Terminated.ExitCode == 0
}

func (c container) isFailedInit() bool {
	return c.role == roleInit && c.hasEnded() && !c.hasSucceeded()
}

// hasRun reports whether the container has ever been started.
func (c container) hasRun() bool {
	return !c.isWaiting() || c.status.LastTerminationState.Terminated != nil
}

// run returns the number of the container's current run, or of the next one if it is waiting. The first run is zero.
func (c container) run() int32 {
	if c.isWaiting() && c.hasRun() {
		return c.status.RestartCount + 1
	}
	return c.status.RestartCount
}

// runID returns the container ID of that run.
func (c container) runID() string {
	sum := sha256.Sum256([]byte(string(c.pod.UID) + c.spec.Name + "/" + strconv.Itoa(int(c.run()))))
	return containerScheme + hex.EncodeToString(sum[:])
}

// letsNextStart reports whether an init container has succeeded, or a sidecar has started.
func (c container) letsNextStart() bool {
	if c.role == roleSidecar {
		return c.isRunning() && ptr.Deref(c.status.Started, true)
	}
	return c.hasSucceeded()
}

// isOutdated reports whether the container's image has been changed since it started. It is false for a container that
// another runtime started, as in a dump, because those may report any of an image's names.
func (c container) isOutdated() bool {
	if c.status.Image == c.spec.Image || !strings.HasPrefix(c.status.ContainerID, containerScheme) {
		return false
	}
	// The status of a real image has its full name.
	full, err := reference.ParseDockerRef(c.spec.Image)
	return err != nil || full.String() != c.status.Image
}

// ruleFor returns the action of the first restart rule that matches an exit code, or "".
func (c container) ruleFor(exitCode int32) corev1.ContainerRestartRuleAction {
	for _, rule := range c.spec.RestartPolicyRules {
		codes := rule.ExitCodes
		if codes != nil && slices.Contains(codes.Values, exitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return rule.Action
		}
	}
	return ""
}

func (c container) restartsAfter(exitCode int32) bool {
	if c.ruleFor(exitCode) != "" {
		return true
	}
	policy := pods.RestartPolicy(c.pod, c.spec)
	if c.role == roleEphemeral || policy == corev1.RestartPolicyNever {
		return false
	}
	return exitCode != 0 || policy == corev1.RestartPolicyAlways && c.role != roleInit
}

// backOff returns how long a waiting container must wait after its last run.
func (c container) backOff() time.Duration {
	last := c.status.LastTerminationState.Terminated
	switch {
	case last == nil, c.status.RestartCount <= 0, c.isOutdated(), last.FinishedAt.Sub(last.StartedAt.Time) >= healthyRun:
		return 0
	case c.awaitsInitAgain(), last.Reason == ReasonUnknown:
		return 0 // The container did not crash, or the kubelet that counted its crashes has gone.
	}
	return min(firstBackOff<<min(c.status.RestartCount-1, 8), maxBackOff)
}

// awaitRestart makes an ended container wait for its next run.
func (c container) awaitRestart() {
	c.status.LastTerminationState = c.status.State
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reasonCreating}}
}
