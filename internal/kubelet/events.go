package kubelet

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/podscript"
	"kinship.dev/kinship/internal/reconcile"
)

// event is an Event about a Pod, which is recorded once the Pod's status is written.
type event struct {
	kind eventKind
	// about is unset if the Event is about the whole Pod.
	about           container
	reason, message string
}

type eventKind int

const (
	warning eventKind = iota
	// A notable Event is of type Normal, and is always recorded.
	notable
	// This kind and those below are dropped when the node exceeds its rate limit.
	routine
	// These stand for the Events of a container's start up to that step, which are kept or dropped together.
	pulled
	created
	started
)

func (s *podSync) record(e event) { s.events = append(s.events, e) }

// PullingMessage returns the message of a Pulling Event.
func PullingMessage(image string) string { return fmt.Sprintf("Pulling image %q", image) }

// PulledMessage returns the message of the Pulled Event that follows a successful pull.
func PulledMessage(image string, took time.Duration, bytes int64) string {
	const format = "Successfully pulled image %q in %v (%[2]v including waiting). Image size: %d bytes."
	return fmt.Sprintf(format, image, took.Truncate(time.Millisecond), bytes)
}

func (s *podSync) isSimulated(c container) bool {
	return s.processes == nil || !s.processes.Runs(c.spec)
}

// checkPullSecrets warns of missing imagePullSecrets. They do not hold the Pod, since its images may not need them.
func (s *podSync) checkPullSecrets() {
	var missing []string
	for _, ref := range s.pod.Spec.ImagePullSecrets {
		if ref.Name == "" {
			continue
		}
		if _, err := client.Get[*corev1.Secret](s.ctx, s.host.client, s.pod.Namespace, ref.Name); apierrors.IsNotFound(err) {
			missing = append(missing, ref.Name)
		}
	}
	if len(missing) > 0 {
		const format = "Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed."
		s.record(event{kind: warning, reason: "FailedToRetrieveImagePullSecret", message: fmt.Sprintf(format, strings.Join(missing, ", "))})
	}
}

func (s *podSync) recordStart(c container) {
	s.record(event{kind: started, about: c})
	if !s.isSimulated(c) {
		return
	}
	s.noteSimulatedStart()
	if s.processes != nil {
		const format = "Container %s is simulated: it has no command, and no --image flag gives a program for %q"
		s.record(event{notable, c, podscript.EventReason, fmt.Sprintf(format, c.spec.Name, c.spec.Image)})
	}
}

// recordWaiting records the Events that go with a container's new reason for waiting.
func (s *podSync) recordWaiting(c container) {
	waiting := c.status.State.Waiting
	failure := "Error: " + waiting.Reason
	switch waiting.Reason {
	case reasonCreating:
		return
	case reasonCrashLoop:
		s.record(event{warning, c, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, describe(s.pod))})
		return
	case reasonInvalidImage:
		s.record(event{warning, c, "InspectFailed", waiting.Message})
	case reasonPullError:
		if s.isSimulated(c) {
			s.record(event{notable, c, "Pulling", PullingMessage(c.spec.Image)})
		}
		s.record(event{warning, c, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.spec.Image, waiting.Message)})
	case reasonPullBackOff:
		s.record(event{notable, c, "BackOff", fmt.Sprintf("Back-off pulling image %q", c.spec.Image)})
	case reasonNeverPull:
		s.record(event{warning, c, waiting.Reason, waiting.Message})
	default:
		s.record(event{kind: pulled, about: c})
		failure = "Error: " + waiting.Message
	}
	s.record(event{warning, c, "Failed", failure})
}

func (s *podSync) recordEvents() {
	for _, e := range s.events {
		if e.kind >= routine && !s.host.eventBudget.TryAccept() {
			continue
		}
		about := reconcile.Involved(s.pod)
		if e.about.spec != nil {
			about.FieldPath = e.about.fieldPath()
		}
		switch e.kind {
		case warning:
			s.host.events.Record(s.ctx, about, corev1.EventTypeWarning, e.reason, e.message)
		case notable, routine:
			s.host.events.Record(s.ctx, about, corev1.EventTypeNormal, e.reason, e.message)
		default:
			s.recordStartSteps(about, e)
		}
	}
}

func (s *podSync) recordStartSteps(about corev1.ObjectReference, e event) {
	normal := func(reason, message string) {
		s.host.events.Record(s.ctx, about, corev1.EventTypeNormal, reason, message)
	}
	spec := e.about.spec
	message := s.pulled[spec.Name]
	if message == "" {
		message = fmt.Sprintf("Container image %q already present on machine", spec.Image)
		if s.rt.Release().Enabled("KubeletEnsureSecretPulledImages") {
			message += " and can be accessed by the pod"
		}
	} else if s.isSimulated(e.about) {
		normal("Pulling", PullingMessage(spec.Image)) // A real pull records this when it begins.
	}
	normal("Pulled", message)
	createdMessage, startedMessage := "Container created", "Container started"
	if !s.rt.Release().AtLeast(35) {
		createdMessage, startedMessage = "Created container: "+spec.Name, "Started container "+spec.Name
	}
	if e.kind >= created {
		normal("Created", createdMessage)
	}
	if e.kind >= started {
		normal("Started", startedMessage)
	}
}

func (c container) fieldPath() string {
	list := "initContainers"
	switch c.role {
	case roleMain:
		list = "containers"
	case roleEphemeral:
		list = "ephemeralContainers"
	}
	return "spec." + list + "{" + c.spec.Name + "}"
}
