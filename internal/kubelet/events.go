package kubelet

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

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

func (s *podSync) recordStart(c container) {
	s.record(event{kind: started, about: c})
	if s.processes != nil && !s.processes.Runs(c.spec) {
		const format = "Container %s is simulated: it has no command, and no --image flag gives a program for %q"
		s.record(event{notable, c, "Simulated", fmt.Sprintf(format, c.spec.Name, c.spec.Image)})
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
		s.record(event{notable, c, "Pulling", fmt.Sprintf("Pulling image %q", c.spec.Image)})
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
	normal("Pulled", fmt.Sprintf("Container image %q already present on machine", spec.Image))
	if e.kind >= created {
		normal("Created", "Created container: "+spec.Name)
	}
	if e.kind >= started {
		normal("Started", "Started container "+spec.Name)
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
