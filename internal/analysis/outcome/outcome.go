// Package outcome compares what runs of one test leave behind. It learns from a few runs what varies by itself, such as names,
// passwords and times, and then says how another run differs in all the rest. It does no I/O.
package outcome

import (
	"fmt"
	"path"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// An Object is one object, from its creation until a State was taken or it was removed.
type Object struct {
	Kind schema.GroupKind
	metav1.Object
	// JSON returns the latest form of the whole object.
	JSON func() []byte
	// Born and Died are the steps of the test in which it was created and, if it is Gone, removed.
	Born, Died int
	Gone       bool
	// Untouched means that it is as it was before the run began.
	Untouched bool
	// Stillborn means that it was created for an owner that was already going, so that its deletion loses nothing.
	Stillborn bool
}

// String returns Kind/namespace/name.
func (o *Object) String() string { return o.Kind.Kind + "/" + o.GetNamespace() + "/" + o.GetName() }

func (o *Object) is(kind string) bool { return o.Kind.String() == kind }

func (o *Object) isTerminating() bool { return o.GetDeletionTimestamp() != nil }

// hasWorkloadOwner reports whether one of Kubernetes' own workloads controls the object.
func (o *Object) hasWorkloadOwner() bool {
	owner := metav1.GetControllerOfNoCopy(o)
	return owner != nil && (owner.APIVersion == "apps/v1" || owner.APIVersion == "batch/v1")
}

// holdsState is true of the objects that are not the same as a new one with the same spec.
func (o *Object) holdsState() bool {
	switch o.Kind.String() {
	case "PersistentVolumeClaim", "PersistentVolume", "Secret", "Job.batch", "StatefulSet.apps":
		return true
	}
	return o.is("Pod") && !o.hasWorkloadOwner()
}

// isReplica is true of a Pod that its workload may replace at any time.
func (o *Object) isReplica() bool {
	return o.is("Pod") && o.hasWorkloadOwner() && slices.Contains([]string{"ReplicaSet", "DaemonSet"}, metav1.GetControllerOfNoCopy(o).Kind)
}

// isBookkeeping is true of what Kubernetes keeps for other objects. It follows from them, or from the path by which they got there.
func (o *Object) isBookkeeping() bool {
	switch o.Kind.String() {
	case "Event", "Lease.coordination.k8s.io", "IPAddress.networking.k8s.io", "VolumeAttachment.storage.k8s.io":
		return true
	case "ReplicaSet.apps", "ControllerRevision.apps":
		return o.hasWorkloadOwner()
	case "EndpointSlice.discovery.k8s.io":
		return strings.HasSuffix(o.GetLabels()[discoveryv1.LabelManagedBy], ".k8s.io")
	case "Endpoints":
		return o.GetLabels()["endpoints.kubernetes.io/managed-by"] != ""
	}
	return false
}

// A State is every object that a run has had so far, oldest first.
type State struct {
	Objects []*Object
	// Outran means that the test made a write that the operator could not see at the time.
	Outran bool
	// Rewound means that the operator was shown an earlier state.
	Rewound bool
}

// Harm is a kind of difference.
type Harm string

// The harms. Each is relative to the runs with no fault.
const (
	// Leaked is an object too many, and Stuck one that is still terminating.
	Leaked Harm = "leaked"
	Stuck  Harm = "stuck"
	// Lost is an object that is missing, or that was deleted more often.
	Lost Harm = "lost"
	// Kept is an object that should have been deleted and created again.
	Kept Harm = "kept"
	// Unequal is a random value that no longer agrees with another.
	Unequal Harm = "unequal"
	Changed Harm = "changed"
)

// A Difference is one way in which a run has ended differently.
type Difference struct {
	Harm Harm `json:"harm"`
	// Object is given as Kind/namespace/name. UID is empty if the run never had it.
	Object string    `json:"object,omitempty"`
	UID    types.UID `json:"-"`
	Field  string    `json:"field,omitempty"`
	// Detail completes a sentence about the object.
	Detail string `json:"detail"`
	// Key is the same for differences that probably have one cause.
	Key string `json:"-"`
	// Place names the objects and the field as every run would.
	Place string `json:"-"`
	// Final means that waiting cannot undo it.
	Final bool `json:"-"`
}

// Ignore has patterns of Kind/namespace/name, each with an optional ":FIELD", for what is not to be compared.
type Ignore []string

// Check returns an error for a malformed pattern.
func (ignore Ignore) Check() error {
	for _, pattern := range ignore {
		object, _ := splitPattern(pattern)
		if _, err := path.Match(object, ""); err != nil || strings.Count(object, "/") != 2 {
			return fmt.Errorf("%q is not a pattern of Kind/namespace/name[:FIELD], such as %q or %q",
				pattern, "Secret/default/backup-*", "Site/*/*:status.attempts")
		}
	}
	return nil
}

// splitPattern cuts at the first colon, so a colon in a role's name must be given as "?".
func splitPattern(pattern string) (object, field string) {
	object, field, _ = strings.Cut(pattern, ":")
	return object, field
}

// fieldsOf returns the ignored fields of an object. The empty one stands for all of it.
func (ignore Ignore) fieldsOf(obj *Object) (fields []string) {
	for _, pattern := range ignore {
		object, field := splitPattern(pattern)
		if matches, _ := path.Match(object, obj.String()); matches { // Check has refused a malformed one.
			fields = append(fields, field)
		}
	}
	return fields
}

// Skips reports whether an object takes no part in comparisons.
func (ignore Ignore) Skips(obj *Object) bool {
	return obj.isBookkeeping() || slices.Contains(ignore.fieldsOf(obj), "")
}
