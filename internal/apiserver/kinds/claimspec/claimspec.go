// Package claimspec holds the defaults and validation of a PVC spec, which PVCs, StatefulSets
// and Pods' ephemeral volumes share.
package claimspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const claimKind = "PersistentVolumeClaim"

// Default sets the defaults of a PVC spec.
func Default(spec *corev1.PersistentVolumeClaimSpec) {
	if spec.VolumeMode == nil {
		spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
	}
	RoundUp(spec.Resources.Limits, spec.Resources.Requests)
}

// RoundUp rounds quantities up to thousandths, the finest amounts that the API keeps.
func RoundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			if exact := quantity.RoundUp(resource.Milli); !exact {
				list[name] = quantity
			}
		}
	}
}

// Validate checks a PVC spec. at is the spec's own field.
func Validate(at check.At, spec *corev1.PersistentVolumeClaimSpec) {
	if len(spec.AccessModes) == 0 {
		at.Child("accessModes").Required("at least 1 access mode is required")
	}
	ValidateModes(at, spec.AccessModes, spec.VolumeMode)
	at.Child("selector").LabelSelector(spec.Selector)
	storage := at.Child("resources").Key(string(corev1.ResourceStorage))
	if amount, ok := spec.Resources.Requests[corev1.ResourceStorage]; ok {
		storage.PositiveQuantity(amount)
	} else {
		storage.Required("")
	}
	if class := ptr.Deref(spec.StorageClassName, ""); class != "" {
		at.Child("storageClassName").DNSSubdomain(class)
	}
	if class := ptr.Deref(spec.VolumeAttributesClassName, ""); class != "" {
		at.Child("volumeAttributesClassName").DNSSubdomain(class)
	}
	validateSources(at, spec.DataSource, spec.DataSourceRef)
}

// ValidateModes checks the access modes and volume mode in the spec of a PVC or a PV.
func ValidateModes(spec check.At, access []corev1.PersistentVolumeAccessMode, mode *corev1.PersistentVolumeMode) {
	shared := false
	for _, each := range access {
		known := check.OneOf(spec.Child("accessModes"), each,
			corev1.ReadOnlyMany, corev1.ReadWriteMany, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)
		shared = shared || known && each != corev1.ReadWriteOncePod
	}
	if shared && slices.Contains(access, corev1.ReadWriteOncePod) {
		spec.Child("accessModes").Forbidden("may not use ReadWriteOncePod with other access modes")
	}
	check.OneOfIfSet(spec.Child("volumeMode"), mode, corev1.PersistentVolumeBlock, corev1.PersistentVolumeFilesystem)
}

func validateSources(at check.At, source *corev1.TypedLocalObjectReference, ref *corev1.TypedObjectReference) {
	if source != nil {
		validateSource(at.Child("dataSource"), ptr.Deref(source.APIGroup, ""), source.Kind, source.Name)
	}
	if ref == nil {
		return
	}
	validateSource(at.Child("dataSourceRef"), ptr.Deref(ref.APIGroup, ""), ref.Kind, ref.Name)
	switch namespace := ptr.Deref(ref.Namespace, ""); {
	case namespace != "":
		at.Child("dataSourceRef", "namespace").DNSLabel(namespace)
		if source != nil {
			at.Invalid("dataSource", "may not be specified when dataSourceRef.namespace is specified")
		}
	case source != nil && (!ptr.Equal(source.APIGroup, ref.APIGroup) || source.Kind != ref.Kind || source.Name != ref.Name):
		at.Invalid("dataSource", "must match dataSourceRef")
	}
}

func validateSource(at check.At, group, kind, name string) {
	at.Child("name").Present(name)
	at.Child("kind").Present(kind)
	if group != "" {
		at.Child("apiGroup").DNSSubdomain(group)
	} else if kind != claimKind {
		at.Invalid(kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup")
	}
}
