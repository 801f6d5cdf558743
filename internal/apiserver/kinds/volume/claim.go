// Package volume holds the rules of PersistentVolumes and PersistentVolumeClaims.
package volume

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/resourcenames"
)

type claim = *corev1.PersistentVolumeClaim

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{claimRules(rel), volumeRules(rel)}
}

func claimRules(rel release.Release) *rules.Bound {
	return rules.For[claim]{
		Default: func(c claim) {
			claimspec.Default(&c.Spec)
			claimspec.RoundUp(c.Status.Capacity, c.Status.AllocatedResources)
			c.Status.Phase = cmp.Or(c.Status.Phase, corev1.ClaimPending)
		},
		Gated: rules.Gated(rel, func(gates *rules.Gates, c claim) { rules.Drop(gates, "CSIVolumeHealth", &c.Status.HealthStatus) }),
		PrepareCreate: func(c claim, _ time.Time) {
			c.Status.Phase = corev1.ClaimPending
			alignSources(&c.Spec, &corev1.PersistentVolumeClaimSpec{})
		},
		PrepareUpdate:  func(c, old claim) { alignSources(&c.Spec, &old.Spec) },
		ValidateCreate: check.Object(func(at check.At, c claim) { claimspec.Validate(at.Child("spec"), &c.Spec) }),
		ValidateUpdate: check.Change(validateClaimUpdate),
		Warn:           warnAboutClaim,
		ReturnDeleted:  true,
		Parts:          map[string]rules.Part[claim]{"status": {Validate: check.Change(validateClaimStatus)}},
		Columns:        claimColumns(),
	}.Bind()
}

// alignSources keeps dataSource and dataSourceRef in sync. It drops a cross-namespace dataSourceRef, and a dataSource
// whose kind only dataSourceRef supports, unless the old spec already used that field.
func alignSources(spec, old *corev1.PersistentVolumeClaimSpec) {
	if old.DataSourceRef == nil && spec.DataSourceRef != nil && ptr.Deref(spec.DataSourceRef.Namespace, "") != "" {
		spec.DataSourceRef = nil
	}
	switch source, ref := spec.DataSource, spec.DataSourceRef; {
	case source == nil && ref != nil && ptr.Deref(ref.Namespace, "") == "":
		spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	case source == nil || ref != nil:
	case old.DataSource != nil || isClaimOrSnapshot(source):
		spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	default:
		spec.DataSource = nil
	}
}

func isClaimOrSnapshot(source *corev1.TypedLocalObjectReference) bool {
	group := ptr.Deref(source.APIGroup, "")
	return group == "" && source.Kind == "PersistentVolumeClaim" || group == "snapshot.storage.k8s.io" && source.Kind == "VolumeSnapshot"
}

// validateClaimAgain does not check the data sources' API groups if the old claim had one.
func validateClaimAgain(at check.At, c, old claim) {
	source, ref := old.Spec.DataSource, old.Spec.DataSourceRef
	hadGroup := source != nil && source.APIGroup != nil || ref != nil && ref.APIGroup != nil
	for _, err := range check.Run(at.Child("spec").Path(), func(at check.At) { claimspec.Validate(at, &c.Spec) }) {
		if !hadGroup || !strings.HasSuffix(err.Field, ".apiGroup") {
			at.Add(err)
		}
	}
}

func validateClaimUpdate(at check.At, c, old claim) {
	validateClaimAgain(at, c, old)
	// allowed is the old spec, with each change that this update may make.
	allowed := old.Spec.DeepCopy()
	allowed.VolumeName = cmp.Or(allowed.VolumeName, c.Spec.VolumeName)
	oldClass, annotated := old.Annotations[corev1.BetaStorageClassAnnotation]
	class, stillAnnotated := c.Annotations[corev1.BetaStorageClassAnnotation]
	movesToSpec := annotated && allowed.StorageClassName == nil && ptr.Equal(c.Spec.StorageClassName, &oldClass)
	if movesToSpec || !annotated && allowed.StorageClassName == nil {
		allowed.StorageClassName = c.Spec.StorageClassName
	}
	if stillAnnotated || !movesToSpec {
		check.Immutable(at.Child("metadata", "annotations", corev1.BetaStorageClassAnnotation), class, oldClass)
	}
	size := c.Spec.Resources.Requests.Storage()
	if old.Status.Phase == corev1.ClaimBound {
		allowed.VolumeAttributesClassName = c.Spec.VolumeAttributesClassName
		if _, asked := c.Spec.Resources.Requests[corev1.ResourceStorage]; asked {
			allowed.Resources.Requests[corev1.ResourceStorage] = *size
		} else if c.Spec.Resources.Requests != nil {
			delete(allowed.Resources.Requests, corev1.ResourceStorage)
		}
	}
	if !equality.Semantic.DeepEqual(allowed, &c.Spec) {
		at.Child("spec").Forbidden("spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims\n" +
			diff.Diff(allowed, &c.Spec))
	}
	if size.Cmp(*old.Spec.Resources.Requests.Storage()) < 0 && size.Cmp(*old.Status.Capacity.Storage()) <= 0 {
		at.Child("spec", "resources", "requests", "storage").Forbidden("field can not be less than status.capacity")
	}
	check.Immutable(at.Child("volumeMode"), c.Spec.VolumeMode, old.Spec.VolumeMode)
	if old.Status.CurrentVolumeAttributesClassName != nil && ptr.Deref(old.Spec.VolumeAttributesClassName, "") != "" &&
		ptr.Deref(c.Spec.VolumeAttributesClassName, "") == "" {
		const detail = "update to nil is forbidden when status.currentVolumeAttributesClassName is not nil"
		at.Child("spec", "volumeAttributesClassName").Forbidden(detail)
	}
}

func validateClaimStatus(at check.At, c, _ claim) {
	at = at.Child("status")
	for name, amount := range c.Status.Capacity {
		validateAmount(at.Child("capacity").Key(string(name)), amount)
	}
	for name, amount := range c.Status.AllocatedResources {
		if at := at.Child("allocatedResources"); validateAllocatedName(at, name) {
			validateAmount(at.Key(string(name)), amount)
		}
	}
	for name, status := range c.Status.AllocatedResourceStatuses {
		validateAllocatedName(at.Child("allocatedResourceStatuses"), name)
		check.OneOf(at.Child("allocatedResourceStatuses"), status,
			corev1.PersistentVolumeClaimControllerResizeInProgress, corev1.PersistentVolumeClaimControllerResizeInfeasible,
			corev1.PersistentVolumeClaimNodeResizeInProgress, corev1.PersistentVolumeClaimNodeResizeInfeasible,
			corev1.PersistentVolumeClaimNodeResizePending)
	}
}

func validateAllocatedName(at check.At, name corev1.ResourceName) bool {
	return at.QualifiedName(string(name)) && (!resourcenames.IsNative(name) || check.OneOf(at, name, corev1.ResourceStorage))
}

func warnAboutClaim(c, _ claim) []string {
	return append(warnAboutClassAnnotation(c.Annotations), podspec.WarnClaim("spec", &c.Spec)...)
}

func warnAboutClassAnnotation(annotations map[string]string) []string {
	if _, ok := annotations[corev1.BetaStorageClassAnnotation]; !ok {
		return nil
	}
	const advice = `deprecated since v1.8; use "storageClassName" attribute instead`
	return []string{"metadata.annotations[" + corev1.BetaStorageClassAnnotation + "]: " + advice}
}
