package tree

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Readiness summarizes an object's status. Both fields are empty if the status says nothing about it.
type Readiness struct {
	Ready *bool `json:"ready,omitempty"`
	// Status is a few words, such as "2/3" or "CrashLoopBackOff".
	Status string `json:"status,omitempty"`
}

// NeedsBody reports whether a kind may have a status that Build reads.
func NeedsBody(kind *snapshot.Kind) bool {
	return kind.Origin != snapshot.Builtin || slices.Contains([]string{
		"Pod", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job",
		"PersistentVolumeClaim", "PersistentVolume", "Node", "APIService",
	}, kind.Name)
}

type condition struct{ Type, Status, Reason string }

type status struct {
	Phase, Reason                       string
	Conditions                          []condition
	ReadyReplicas                       int
	NumberReady, DesiredNumberScheduled int
	ContainerStatuses                   []struct {
		State struct{ Waiting struct{ Reason string } }
	}
}

func (s *status) condition(name string) (condition, bool) {
	i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == name })
	if i < 0 {
		return condition{}, false
	}
	return s.Conditions[i], true
}

func (s *status) holds(name string) bool {
	c, _ := s.condition(name)
	return c.Status == "True"
}

// ReadinessOf reads an object's status.
func ReadinessOf(obj *snapshot.Object) Readiness {
	var body struct {
		Spec   struct{ Replicas *int }
		Status *status
	}
	if !NeedsBody(obj.Type) && !obj.Is(snapshot.CustomResourceDefinition) || !obj.Decode(&body) || body.Status == nil {
		return Readiness{}
	}
	s := body.Status
	if obj.Type.Origin == snapshot.Builtin {
		switch obj.Kind {
		case "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet":
			return outOf(s.ReadyReplicas, ptr.Deref(body.Spec.Replicas, 1))
		case "DaemonSet":
			return outOf(s.NumberReady, s.DesiredNumberScheduled)
		case "Pod":
			return podReadiness(s)
		case "Job":
			return jobReadiness(s)
		case "PersistentVolumeClaim", "PersistentVolume":
			return Readiness{new(s.Phase == "Bound" || s.Phase == "Available"), s.Phase}
		}
	}
	for _, name := range []string{"Ready", "Available", "Established"} {
		if c, ok := s.condition(name); ok && c.Status == "True" {
			return Readiness{new(true), name}
		} else if ok {
			return Readiness{new(false), cmp.Or(c.Reason, "Not"+name)}
		}
	}
	return Readiness{Status: s.Phase} // A phase that we do not know is shown, and not judged.
}

func outOf(ready, wanted int) Readiness {
	return Readiness{new(ready >= wanted), fmt.Sprintf("%d/%d", ready, wanted)}
}

func podReadiness(s *status) Readiness {
	switch {
	case s.Phase == "Succeeded":
		return Readiness{new(true), "Completed"}
	case s.holds("Ready"):
		return Readiness{new(true), "Ready"}
	}
	reason := s.Reason
	for _, container := range s.ContainerStatuses {
		reason = cmp.Or(reason, container.State.Waiting.Reason)
	}
	if s.Phase == "Running" {
		reason = cmp.Or(reason, "NotReady")
	}
	return Readiness{new(false), cmp.Or(reason, s.Phase)}
}

func jobReadiness(s *status) Readiness {
	switch {
	case s.holds("Complete"):
		return Readiness{new(true), "Complete"}
	case s.holds("Failed"):
		return Readiness{new(false), "Failed"}
	case s.holds("Suspended"):
		return Readiness{Status: "Suspended"}
	}
	return Readiness{Status: "Running"}
}
