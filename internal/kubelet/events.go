package kubelet

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/reconcile"
)

// event is something to say about a Pod once its status is written.
type event struct {
	kind eventKind
	// about is unset if the event is about the whole Pod.
	about           container
	reason, message string
}

type eventKind int

const (
	warning eventKind = iota
	notable
	// Routine events are dropped when the node has used up its allowance.
	routine
	// started stands for the routine events of one start, which are kept or dropped together.
	started
)

func (t *turn) sayStarted(c container) {
	t.events = append(t.events, event{kind: started, about: c})
	if t.processes != nil && !t.processes.Runs(c.spec) {
		t.events = append(t.events, event{notable, c, "Simulated", fmt.Sprintf(
			"Container %s is simulated: it has no command, and no --image flag gives a program for %q", c.spec.Name, c.spec.Image)})
	}
}

func (t *turn) sayWhyWaiting(c container) {
	say := func(kind eventKind, reason, message string) {
		t.events = append(t.events, event{kind, c, reason, message})
	}
	switch waiting := c.status.State.Waiting; waiting.Reason {
	case reasonCreating:
	case reasonCrashLoop:
		say(warning, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, describe(t.pod)))
	case reasonPullError:
		say(warning, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.spec.Image, waiting.Message))
		say(warning, "Failed", "Error: "+waiting.Reason)
	case reasonPullBackOff:
		say(notable, "BackOff", waiting.Message)
		say(warning, "Failed", "Error: "+waiting.Reason)
	case reasonNeverPull:
		say(warning, waiting.Reason, waiting.Message)
	default:
		say(warning, "Failed", "Error: "+waiting.Message)
	}
}

func (t *turn) recordEvents() {
	for _, e := range t.events {
		if e.kind >= routine && !t.host.eventBudget.TryAccept() {
			continue
		}
		about, events := reconcile.Involved(t.pod), t.host.events
		if e.about.spec != nil {
			about.FieldPath = e.about.fieldPath()
		}
		switch e.kind {
		case warning:
			events.Record(t.ctx, about, corev1.EventTypeWarning, e.reason, e.message)
		case started:
			spec := e.about.spec
			events.Record(t.ctx, about, corev1.EventTypeNormal, "Pulled", fmt.Sprintf("Container image %q already present on machine", spec.Image))
			events.Record(t.ctx, about, corev1.EventTypeNormal, "Created", "Created container: "+spec.Name)
			events.Record(t.ctx, about, corev1.EventTypeNormal, "Started", "Started container "+spec.Name)
		default:
			events.Record(t.ctx, about, corev1.EventTypeNormal, e.reason, e.message)
		}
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
