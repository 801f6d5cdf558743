package volumes

import (
	"cmp"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// SimulatedProvisioner names the provisioner that Kinship runs itself.
	SimulatedProvisioner = "kinship.dev/simulated"
	// BuiltInClass is the name of the default StorageClass that a new cluster has.
	BuiltInClass = "standard"
	// DefaultClassAnnotation marks a StorageClass as the default when its value is "true".
	DefaultClassAnnotation     = "storageclass.kubernetes.io/is-default-class"
	betaDefaultClassAnnotation = "storageclass.beta.kubernetes.io/is-default-class"
)

// DefaultClass returns the name of the newest default StorageClass, or "". The built-in class always counts as
// the oldest, since a test may create its own class within the same second.
func DefaultClass(classes []*storagev1.StorageClass) string {
	others := slices.DeleteFunc(slices.Clone(classes), func(class *storagev1.StorageClass) bool {
		return class.Name == BuiltInClass && class.Provisioner == SimulatedProvisioner
	})
	marks := []string{DefaultClassAnnotation, betaDefaultClassAnnotation}
	return cmp.Or(NewestMarked(others, marks...), NewestMarked(classes, marks...))
}

// NewestMarked returns the name of the newest class on which one of the annotations is "true", or "".
// Ties go to the name that sorts first.
func NewestMarked[T metav1.Object](classes []T, annotations ...string) string {
	var name string
	var newest metav1.Time
	for _, class := range classes {
		created := class.GetCreationTimestamp()
		if name != "" && (created.Before(&newest) || created.Equal(&newest) && class.GetName() > name) {
			continue
		}
		for _, annotation := range annotations {
			if class.GetAnnotations()[annotation] == "true" {
				name, newest = class.GetName(), created
			}
		}
	}
	return name
}

// WaitsForConsumer reports whether a StorageClass, which may be nil, binds its PVCs only after the
// scheduler has chosen a node.
func WaitsForConsumer(class *storagev1.StorageClass) bool {
	return class != nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}
