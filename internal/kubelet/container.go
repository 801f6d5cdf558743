package kubelet

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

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

// containersOf pairs specs with their statuses, and adds the statuses that are missing.
func containersOf(pod *corev1.Pod, specs []corev1.Container, statuses *[]corev1.ContainerStatus, part role) []container {
	find := func(name string) int {
		return slices.IndexFunc(*statuses, func(s corev1.ContainerStatus) bool { return s.Name == name })
	}
	for i := range specs {
		if find(specs[i].Name) >= 0 {
			continue
		}
		*statuses = append(*statuses, corev1.ContainerStatus{Name: specs[i].Name, Image: specs[i].Image, Started: new(false)})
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

func (c container) isRunning() bool { return c.status.State.Running != nil }
func (c container) hasEnded() bool  { return c.status.State.Terminated != nil }
func (c container) hasSucceeded() bool {
	return c.hasEnded() && c.status.State.Terminated.ExitCode == 0
}

// letsNextStart reports whether an init container has done its part.
func (c container) letsNextStart() bool {
	if c.role == roleSidecar {
		return c.isRunning() && ptr.Deref(c.status.Started, true)
	}
	return c.hasSucceeded()
}

// isOutdated reports whether the container ran with another image than it now asks for. Other
// runtimes, such as a dump's, respell image names.
func (c container) isOutdated() bool {
	return c.status.Image != c.spec.Image && strings.HasPrefix(c.status.ContainerID, containerScheme)
}

func (c container) restartsAfter(exitCode int32) bool {
	for _, rule := range c.spec.RestartPolicyRules {
		if codes := rule.ExitCodes; codes != nil && slices.Contains(codes.Values, exitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
			return true
		}
	}
	policy := corev1.RestartPolicy(ptr.Deref(c.spec.RestartPolicy, corev1.ContainerRestartPolicy(c.pod.Spec.RestartPolicy)))
	if c.role == roleEphemeral || policy == corev1.RestartPolicyNever {
		return false
	}
	return exitCode != 0 || policy == corev1.RestartPolicyAlways && c.role != roleInit
}

// backOff returns how long a waiting container must rest after its last run.
func (c container) backOff() time.Duration {
	last := c.status.LastTerminationState.Terminated
	if last == nil || c.status.RestartCount <= 0 || c.isOutdated() || last.FinishedAt.Sub(last.StartedAt.Time) >= healthyRun {
		return 0
	}
	return min(firstBackOff<<min(c.status.RestartCount-1, 8), maxBackOff)
}

// advance takes a container through ending, restarting and starting until it has to wait. The
// back-off ends the loop for one that keeps crashing.
func (t *turn) advance(c container) {
	if c.isRunning() && c.isOutdated() {
		if !t.stop(c) {
			return
		}
		c.awaitRestart()
	} else if c.isRunning() {
		t.follow(c, t.containers.observe(c))
	}
	for !c.isRunning() {
		if c.hasEnded() {
			if !c.restartsAfter(c.status.State.Terminated.ExitCode) {
				return
			}
			c.awaitRestart()
		}
		if waiting := t.start(c); waiting != nil {
			if *waiting != *c.status.State.Waiting {
				c.status.State.Waiting = waiting
				t.sayWhyWaiting(c)
			}
			return
		}
	}
}

// follow is note for a container that nobody has asked to stop.
func (t *turn) follow(c container, seen Observation) {
	if t.note(c, seen); seen.Unhealthy && c.hasSucceeded() && c.restartsAfter(exitKilled) {
		c.awaitRestart()
	}
}

func (c container) awaitRestart() {
	c.status.LastTerminationState = c.status.State
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reasonCreating}}
}

// start starts a waiting container, or returns why it has to go on waiting.
func (t *turn) start(c container) *corev1.ContainerStateWaiting {
	if rest := c.backOff(); rest > 0 {
		if due := c.status.LastTerminationState.Terminated.FinishedAt.Add(rest); due.After(t.now.Time) {
			t.next = earlier(t.next, due)
			return &corev1.ContainerStateWaiting{
				Reason: reasonCrashLoop, Message: fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", rest, c.spec.Name, describe(t.pod)),
			}
		}
	}
	if !t.containers.isLaunched(c) {
		if t.inHook {
			return c.status.State.Waiting
		}
		if problem := t.environmentProblem(c.spec); problem != "" {
			return &corev1.ContainerStateWaiting{Reason: reasonConfigError, Message: problem}
		}
	}
	seen := t.containers.start(t.ctx, c)
	if seen.Waiting != nil {
		t.next, t.inHook = earlier(t.next, seen.Next), t.inHook || seen.InHook
		return seen.Waiting
	}
	t.begin(c, seen)
	if seen.Reason == ReasonStartError {
		t.events = append(t.events, event{warning, c, "Failed", "Error: " + seen.Message})
	} else {
		t.sayStarted(c)
	}
	t.follow(c, seen)
	return nil
}

// begin puts a new run in a waiting container's status.
func (t *turn) begin(c container, seen Observation) {
	status := c.status
	status.RestartCount = c.run()
	id := sha256.Sum256([]byte(string(t.pod.UID) + c.spec.Name + "/" + strconv.Itoa(int(status.RestartCount))))
	status.ContainerID, status.Image, status.ImageID = containerScheme+hex.EncodeToString(id[:]), c.spec.Image, c.spec.Image
	status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: t.now}}
	if !seen.Began.IsZero() {
		status.State.Running.StartedAt, status.Image, status.ImageID = wholeSeconds(seen.Began), seen.Image, seen.Image
		if c.isOutdated() {
			t.next = t.now.Time
		}
	}
}

// stop reports whether the container is no longer running.
func (t *turn) stop(c container) bool {
	if c.status.State.Waiting != nil && t.containers.isLaunched(c) {
		t.begin(c, Observation{})
	}
	if !c.isRunning() {
		return true
	}
	grace := ptr.Deref(t.pod.DeletionGracePeriodSeconds, ptr.Deref(t.pod.Spec.TerminationGracePeriodSeconds, 0))
	if t.firstToStop || c.role == roleSidecar {
		t.events = append(t.events, event{kind: routine, about: c, reason: "Killing", message: "Stopping container " + c.spec.Name})
	}
	t.note(c, t.containers.stop(c, pods.Seconds(grace)))
	return !c.isRunning()
}

// note puts in a running container's status what the runtime has seen of it.
func (t *turn) note(c container, seen Observation) {
	status, running := c.status, seen.Ended.IsZero()
	t.next, t.lost = earlier(t.next, seen.Next), t.lost || seen.lost
	status.Started = new(running && !seen.Starting)
	if running {
		status.Ready = seen.Ready && (c.role == roleMain || c.role == roleSidecar)
		// A resize takes effect at once.
		status.Resources, status.AllocatedResources = c.spec.Resources.DeepCopy(), c.spec.Resources.Requests.DeepCopy()
		return
	}
	ended := &corev1.ContainerStateTerminated{
		ExitCode: seen.ExitCode, Reason: "Completed", Message: seen.Message, ContainerID: status.ContainerID,
		StartedAt: status.State.Running.StartedAt, FinishedAt: wholeSeconds(seen.Ended),
	}
	if seen.ExitCode != 0 {
		ended.Reason = cmp.Or(seen.Reason, "Error")
	}
	status.State, status.Ready = corev1.ContainerState{Terminated: ended}, c.role == roleInit && seen.ExitCode == 0
}

// describe names a Pod as a kubelet's messages do.
func describe(pod *corev1.Pod) string {
	return fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
}
