package volume

import (
	"cmp"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type volume = *corev1.PersistentVolume

func volumeRules(rel release.Release) *rules.Bound {
	return rules.For[volume]{
		Default: defaultVolume,
		PrepareCreate: func(v volume, now time.Time) {
			v.Status = corev1.PersistentVolumeStatus{Phase: corev1.VolumePending, LastPhaseTransitionTime: &metav1.Time{Time: now}}
		},
		Validate:       check.Object(validateVolume),
		ValidateUpdate: check.ChangeIn(rel, validateVolumeUpdate),
		Warn:           warnAboutVolume,
		ReturnDeleted:  true,
		Parts:          map[string]rules.Part[volume]{"status": {Stamp: stampPhase}},
		Columns:        volumeColumns(),
	}.Bind()
}

func defaultVolume(v volume) {
	spec := &v.Spec
	v.Status.Phase = cmp.Or(v.Status.Phase, corev1.VolumePending)
	spec.PersistentVolumeReclaimPolicy = cmp.Or(spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
	spec.VolumeMode = cmp.Or(spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	DefaultInline(spec)
}

func stampPhase(v, old volume, now time.Time) {
	status, was := &v.Status, &old.Status
	status.LastPhaseTransitionTime = cmp.Or(status.LastPhaseTransitionTime, was.LastPhaseTransitionTime)
	if status.Phase != was.Phase && status.LastPhaseTransitionTime.Equal(was.LastPhaseTransitionTime) {
		status.LastPhaseTransitionTime = &metav1.Time{Time: now}
	}
}

func validateVolume(root check.At, v volume) {
	at, spec := root.Child("spec"), &v.Spec
	validateStorage(at, v.Name, spec, spec.VolumeMode)
	validateCapacity(at.Child("capacity"), spec.Capacity)
	if _, ok := v.Annotations[corev1.MountOptionAnnotation]; ok && !takesOptionsByAnnotation(&spec.PersistentVolumeSource) {
		root.Child("metadata", "annotations", corev1.MountOptionAnnotation).Forbidden("may not specify mount options for this volume type")
	}
	policy := at.Child("persistentVolumeReclaimPolicy")
	check.OneOf(policy, spec.PersistentVolumeReclaimPolicy,
		corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRecycle, corev1.PersistentVolumeReclaimRetain)
	mountsRoot := spec.HostPath != nil && path.Clean(spec.HostPath.Path) == "/"
	if mountsRoot && spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle {
		policy.Forbidden("may not be 'recycle' for a hostPath mount of '/'")
	}
	switch affinity := spec.NodeAffinity; {
	case affinity == nil:
	case affinity.Required == nil:
		at.Child("nodeAffinity", "required").Required("must specify required node constraints")
	default:
		at.Child("nodeAffinity", "required").NodeSelector(affinity.Required)
	}
	if spec.StorageClassName != "" {
		at.Child("storageClassName").DNSSubdomain(spec.StorageClassName)
	}
	if class := spec.VolumeAttributesClassName; class != nil {
		if *class == "" {
			at.Child("volumeAttributesClassName").Required("an empty string is disallowed")
		} else {
			at.Child("volumeAttributesClassName").DNSSubdomain(*class)
		}
		if spec.CSI == nil {
			at.Child("csi").Required("has to be specified when using volumeAttributesClassName")
		}
	}
}

// validateStorage checks what PersistentVolumes and inline volumes have in common.
func validateStorage(at check.At, name string, spec *corev1.PersistentVolumeSpec, mode *corev1.PersistentVolumeMode) {
	if len(spec.AccessModes) == 0 {
		at.Child("accessModes").Required("")
	}
	claimspec.ValidateModes(at, spec.AccessModes, mode)
	validateSource(at, name, spec)
}

func validateCapacity(at check.At, capacity corev1.ResourceList) {
	if len(capacity) == 0 {
		at.Required("")
	}
	if _, ok := capacity[corev1.ResourceStorage]; !ok || len(capacity) > 1 {
		check.Unsupported(at, capacity, corev1.ResourceStorage)
	}
	for name, amount := range capacity {
		validateAmount(at.Key(string(name)), amount)
		at.Key(string(name)).PositiveQuantity(amount)
	}
}

func validateAmount(at check.At, amount resource.Quantity) {
	if amount.Sign() < 0 {
		at.Invalid(amount.Value(), "must be a valid resource quantity")
	}
}

func validateVolumeUpdate(at check.At, v, old volume) {
	allowed := old.Spec.PersistentVolumeSource.DeepCopy()
	if allowed.CSI != nil && v.Spec.CSI != nil {
		allowed.CSI.ControllerExpandSecretRef = cmp.Or(allowed.CSI.ControllerExpandSecretRef, v.Spec.CSI.ControllerExpandSecretRef)
	}
	if !equality.Semantic.DeepEqual(allowed, &v.Spec.PersistentVolumeSource) {
		at.Child("spec", "persistentvolumesource").Forbidden("spec.persistentvolumesource is immutable after creation\n" +
			diff.Diff(allowed, &v.Spec.PersistentVolumeSource))
	}
	check.Immutable(at.Child("volumeMode"), v.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Spec.NodeAffinity != nil && !at.Release().Enabled("MutablePVNodeAffinity") {
		check.Immutable(at.Child("nodeAffinity"), v.Spec.NodeAffinity, old.Spec.NodeAffinity)
	}
	if old.Spec.VolumeAttributesClassName != nil && v.Spec.VolumeAttributesClassName == nil {
		at.Child("spec", "volumeAttributesClassName").Forbidden("update from non-nil value to nil is forbidden")
	}
}

func warnAboutVolume(v, _ volume) []string {
	warnings := warnAboutClassAnnotation(v.Annotations)
	if _, ok := v.Annotations[corev1.MountOptionAnnotation]; ok {
		const advice = `deprecated since v1.31; use "mountOptions" attribute instead`
		warnings = append(warnings, "metadata.annotations["+corev1.MountOptionAnnotation+"]: "+advice)
	}
	if v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle {
		warnings = append(warnings, "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. "+
			"Instead, the recommended approach is to use dynamic provisioning.")
	}
	if affinity := v.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		warnings = append(warnings, podspec.WarnNodeTerms("spec.nodeAffinity.required", affinity.Required)...)
	}
	if warning := retirement(&v.Spec.PersistentVolumeSource); warning != "" {
		warnings = append(warnings, warning)
	}
	return warnings
}
