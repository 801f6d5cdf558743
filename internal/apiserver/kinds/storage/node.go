package storage

import (
	"fmt"
	"math"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/apiserver/kinds/volume"
	"kinship.dev/kinship/internal/kube/release"
)

type (
	node       = *storagev1.CSINode
	capacity   = *storagev1.CSIStorageCapacity
	attachment = *storagev1.VolumeAttachment
)

const (
	maxNodeIDLength = 256
	maxErrorLength  = 1024
)

func nodeRules(rel release.Release) *rules.Bound {
	return rules.For[node]{
		Gated:    rules.Gated(rel, func(gates *rules.Gates, n node) { rules.Drop(gates, "CSIVolumeHealth", &n.Status.StorageHealth) }),
		Validate: check.Object(validateNode),
		ValidateUpdate: check.Change(func(at check.At, n, old node) {
			for _, was := range old.Spec.Drivers {
				for _, d := range n.Spec.Drivers {
					if rel.Enabled(mutableAllocatableGate) {
						d.Allocatable = was.Allocatable
					}
					if d.Name == was.Name {
						check.Immutable(at.Child("spec", "drivers"), d, was)
					}
				}
			}
		}),
		RequireVersion: true, ReturnDeleted: true,
		Columns: []rules.Column[node]{
			rules.NameColumn[node](),
			rules.Number("Drivers", "The number of drivers on the node.", func(n node) int64 { return int64(len(n.Spec.Drivers)) }),
			rules.AgeColumn[node](),
		},
	}.Bind()
}

func validateNode(root check.At, n node) {
	var names check.Seen[string]
	for i, d := range n.Spec.Drivers {
		at := root.Child("spec", "drivers").Index(i)
		at.Child("name").CSIDriverName(d.Name)
		names.Unique(at.Child("name"), d.Name)
		at.Child("nodeID").Present(d.NodeID)
		if len(d.NodeID) > maxNodeIDLength {
			at.Child("nodeID").Invalid(d.NodeID, fmt.Sprintf("must be %d characters or less", maxNodeIDLength))
		}
		if d.Allocatable != nil {
			check.NonNegativeIfSet(at.Child("allocatable", "count"), d.Allocatable.Count)
		}
		var keys check.Seen[string]
		for _, key := range d.TopologyKeys {
			at.Present(key)
			keys.Unique(at, key)
			at.QualifiedName(strings.ToLower(key))
		}
	}
}

func capacityRules() *rules.Bound {
	return rules.For[capacity]{
		Validate: check.Object(func(at check.At, c capacity) {
			at.Child("nodeTopology").LabelSelector(c.NodeTopology)
			at.Child("storageClassName").DNSSubdomain(c.StorageClassName)
			if c.Capacity != nil {
				at.Child("capacity").NonNegativeQuantity(*c.Capacity)
			}
		}),
		ValidateUpdate: check.Change(func(at check.At, c, old capacity) {
			check.Immutable(at.Child("nodeTopology"), c.NodeTopology, old.NodeTopology)
			check.Immutable(at.Child("storageClassName"), c.StorageClassName, old.StorageClassName)
		}),
		Warn:           func(c, _ capacity) []string { return podspec.WarnNodeLabelSelector("nodeTopology", c.NodeTopology) },
		RequireVersion: true,
	}.Bind()
}

func attachmentRules(rel release.Release) *rules.Bound {
	return rules.For[attachment]{
		Default: func(a attachment) {
			if inline := a.Spec.Source.InlineVolumeSpec; inline != nil {
				volume.DefaultInline(inline)
			}
		},
		Gated: rules.Gated(rel, func(gates *rules.Gates, a attachment) {
			for _, err := range [...]*storagev1.VolumeError{a.Status.AttachError, a.Status.DetachError} {
				if err != nil {
					rules.Drop(gates, mutableAllocatableGate, &err.ErrorCode)
				}
			}
		}),
		Validate:       check.Object(validateAttachment),
		ValidateCreate: check.Object(validateAttachmentNames),
		ValidateUpdate: check.Change(func(at check.At, a, old attachment) {
			if !equality.Semantic.DeepEqual(a.Spec, old.Spec) {
				at.Child("spec").Invalid(a.Spec, "field is immutable")
			}
		}),
		RequireVersion: true, ReturnDeleted: true,
		Parts: map[string]rules.Part[attachment]{"status": {
			Prepare:  rules.KeepMetadata[attachment],
			Ignores:  []string{"metadata"},
			Validate: check.Change(validateAttachmentStatus),
		}},
		Columns: []rules.Column[attachment]{
			rules.NameColumn[attachment](),
			rules.Text("Attacher", "The driver that attaches.", func(a attachment) string { return a.Spec.Attacher }),
			rules.Text("PV", "The volume.", func(a attachment) string { return ptr.Deref(a.Spec.Source.PersistentVolumeName, "") }),
			rules.Text("Node", "The node.", func(a attachment) string { return a.Spec.NodeName }),
			rules.Flag("Attached", "Whether it is attached.", func(a attachment) bool { return a.Status.Attached }),
			rules.AgeColumn[attachment](),
		},
	}.Bind()
}

func validateAttachment(at check.At, a attachment) {
	at = at.Child("spec")
	at.Child("attacher").Present(a.Spec.Attacher)
	at.Child("nodeName").DNSSubdomain(a.Spec.NodeName)
	switch name, inline := a.Spec.Source.PersistentVolumeName, a.Spec.Source.InlineVolumeSpec; {
	case name == nil && inline == nil:
		at.Child("source").Required("must specify exactly one of inlineVolumeSpec and persistentVolumeName")
	case name != nil && inline != nil:
		at.Child("source").Forbidden("must specify exactly one of inlineVolumeSpec and persistentVolumeName")
	case name == nil:
		volume.ValidateInline(at.Child("source", "inlineVolumeSpec"), inline)
	}
	if name := a.Spec.Source.PersistentVolumeName; name != nil && *name == "" && a.Spec.Source.InlineVolumeSpec == nil {
		at.Child("source", "persistentVolumeName").Required("must specify non empty persistentVolumeName")
	}
}

func validateAttachmentNames(at check.At, a attachment) {
	at = at.Child("spec")
	at.Child("attacher").MaxBytes(a.Spec.Attacher, 63)
	at.Child("attacher").DNSSubdomain(strings.ToLower(a.Spec.Attacher))
	if name := a.Spec.Source.PersistentVolumeName; name != nil {
		at.Child("source", "persistentVolumeName").DNSSubdomain(*name)
	}
}

func validateAttachmentStatus(at check.At, a, _ attachment) {
	if a.GenerateName != "" {
		at.Child("metadata", "generateName").Format(a.GenerateName, func(prefix string) []string {
			return apivalidation.NameIsDNSSubdomain(prefix, true)
		})
	}
	at = at.Child("status")
	validateSize(at.Child("attachmentMetadata"), a.Status.AttachmentMetadata)
	validateError(at.Child("attachError"), a.Status.AttachError)
	validateError(at.Child("detachError"), a.Status.DetachError)
}

func validateError(at check.At, err *storagev1.VolumeError) {
	if err != nil {
		at.Child("message").MaxBytes(err.Message, maxErrorLength)
		check.Between(at.Child("errorCode"), ptr.Deref(err.ErrorCode, 0), 0, math.MaxInt32)
	}
}
