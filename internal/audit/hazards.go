package audit

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"kinship.dev/kinship/internal/links"
	"kinship.dev/kinship/internal/snapshot"
	"kinship.dev/kinship/internal/term"
	"kinship.dev/kinship/internal/volumes"
)

var (
	claimKind  = snapshot.For[*corev1.PersistentVolumeClaim]()
	volumeKind = snapshot.For[*corev1.PersistentVolume]()
)

func (a *auditor) checkDeletion(obj *snapshot.Object) {
	if !obj.Terminating || a.snap.Time().Sub(obj.Deletion) < a.StuckAfter {
		return
	}
	held := ""
	if len(obj.Finalizers) > 0 {
		held = ", with the finalizers " + strings.Join(obj.Finalizers, ", ")
	}
	a.report(obj, StuckDeletion, Warning, "it has been terminating for %s%s", duration.HumanDuration(a.snap.Time().Sub(obj.DeletionRequested())), held)
}

// checkHazards finds what works today, and loses more than is meant on the day of a delete.
func (a *auditor) checkHazards(obj *snapshot.Object) {
	switch {
	case obj.Is(claimKind) || obj.Is(snapshot.Secret):
		a.checkDataOwners(obj)
	case obj.Is(volumeKind):
		a.checkVolume(obj)
	case obj.Is(snapshot.CustomResourceDefinition):
		a.checkDefinition(obj)
	default:
		if inventory := links.InventoryOf(obj); inventory.Cascades && len(inventory.Members) > 0 {
			a.report(obj, GitOpsCascade, Info, "deleting it deletes the %s that it manages", term.Count(len(inventory.Members), "object"))
		}
	}
}

func (a *auditor) checkDataOwners(obj *snapshot.Object) {
	if obj.Terminating || len(obj.Owners) == 0 || slices.ContainsFunc(obj.Owners, func(ref metav1.OwnerReference) bool {
		return !links.IsFleeting(obj, ref)
	}) {
		return
	}
	owner, severity, fate := obj.Owners[0], Warning, ""
	if claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj); ok {
		volume, seen := snapshot.As[*corev1.PersistentVolume](a.snap.Find(volumeKind, "", claim.Spec.VolumeName))
		if seen && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
			severity, fate = Info, ", though its volume is retained"
		} else if seen {
			fate = ", and its volume's data with it"
		}
	}
	a.report(obj, ShortLivedOwner, severity, "it goes when %s %s is cleaned up%s", owner.Kind, owner.Name, fate)
}

func (a *auditor) checkVolume(obj *snapshot.Object) {
	if !obj.Terminating || slices.ContainsFunc(obj.Finalizers, volumes.IsReclaimFinalizer) {
		return
	}
	volume, ok := snapshot.As[*corev1.PersistentVolume](obj)
	if ok && volume.Status.Phase == corev1.VolumeBound && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		a.report(obj, VolumeWillLeak, Warning, "it was deleted before its claim, and no provisioner's finalizer holds it until the disk is deleted")
	}
}

func (a *auditor) checkDefinition(crd *snapshot.Object) {
	kind := a.snap.DefinedBy(crd)
	if kind == nil || crd.Terminating {
		return
	}
	count := len(a.snap.OfKind(kind.GroupKind()))
	release, inRelease := links.ReleaseOf(crd)
	switch {
	case count == 0:
	case len(crd.Owners) > 0:
		a.report(crd, DefinitionAtRisk, Warning, "it goes with its owner %s %s, and takes its %s along", crd.Owners[0].Kind, crd.Owners[0].Name, term.Count(count, "instance"))
	case inRelease && crd.Annotations["helm.sh/resource-policy"] != "keep":
		// Many healthy clusters are so.
		a.report(crd, DefinitionAtRisk, Info, "uninstalling the Helm release %s deletes it, and its %s", release.Name, term.Count(count, "instance"))
	}
}
