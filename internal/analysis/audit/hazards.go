package audit

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/kube/volumes"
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
	elapsed := duration.HumanDuration(a.snap.Time().Sub(obj.DeletionRequested()))
	a.report(obj, StuckDeletion, Warning, "it has been terminating for %s%s", elapsed, held)
}

// checkHazards finds setups that work today, but lose more than intended when something is deleted.
func (a *auditor) checkHazards(obj *snapshot.Object) {
	switch {
	case obj.Is(claimKind) || obj.Is(snapshot.Secret):
		a.checkDataOwners(obj)
	case obj.Is(volumeKind):
		a.checkVolume(obj)
	case obj.Is(snapshot.CustomResourceDefinition):
		a.checkDefinition(obj)
	default:
		a.checkInventory(obj)
	}
}

func (a *auditor) checkInventory(obj *snapshot.Object) {
	if in := a.tools.InventoryOf(obj); in != nil && in.Cascades && len(in.Pruned)+in.Unseen > 0 {
		reason := "deleting it deletes the " + term.Count(len(in.Pruned)+in.Unseen, "object") + " that it manages"
		a.advise(obj, GitOpsCascade, Info, reason, "To delete it and keep what it manages, first "+in.Remedy+".")
	}
}

func (a *auditor) checkDataOwners(obj *snapshot.Object) {
	if obj.Terminating || len(obj.Owners) == 0 || slices.ContainsFunc(obj.Owners, func(ref metav1.OwnerReference) bool {
		return !links.IsShortLived(obj, ref)
	}) {
		return
	}
	owner, severity, fate := obj.Owners[0], Warning, ""
	if claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj); ok {
		volume, seen := snapshot.As[*corev1.PersistentVolume](a.snap.Find(volumeKind, "", claim.Spec.VolumeName))
		if seen && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
			severity, fate = Info, ", though its PV is retained"
		} else if seen {
			fate = ", and its PV's data with it"
		}
	}
	a.report(obj, ShortLivedOwner, severity, "it is deleted when %s %s is cleaned up%s", owner.Kind, owner.Name, fate)
}

func (a *auditor) checkVolume(obj *snapshot.Object) {
	if !obj.Terminating || slices.ContainsFunc(obj.Finalizers, volumes.IsReclaimFinalizer) {
		return
	}
	volume, ok := snapshot.As[*corev1.PersistentVolume](obj)
	if !ok || volume.Status.Phase != corev1.VolumeBound {
		return
	}
	if volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		a.report(obj, VolumeWillLeak, Warning, "it was deleted before its PVC, and no provisioner finalizer keeps it until the disk is deleted")
	}
}

// isPlatform reports whether an owner lasts as long as its cluster does: OpenShift's ClusterVersion, which owns all that a
// release installs, or the singleton that configures one of its operators.
func isPlatform(owner metav1.OwnerReference) bool {
	group := snapshot.KindOf(owner).Group
	return group == "config.openshift.io" && owner.Kind == "ClusterVersion" ||
		(group == "config.openshift.io" || group == "operator.openshift.io") && owner.Name == "cluster"
}

func (a *auditor) checkDefinition(crd *snapshot.Object) {
	kind := a.snap.DefinedBy(crd)
	if kind == nil || crd.Terminating {
		return
	}
	count := len(a.snap.OfKind(kind.GroupKind()))
	if count == 0 {
		return
	}
	instances := term.Count(count, "instance")
	if len(crd.Owners) > 0 && !slices.ContainsFunc(crd.Owners, isPlatform) {
		owner := crd.Owners[0]
		a.report(crd, DefinitionAtRisk, Warning, "deleting its owner %s %s deletes it, and its %s", owner.Kind, owner.Name, instances)
	}
	if release, installed := tools.ReleaseOf(crd); installed && !a.tools.HelmKeeps(crd) {
		reason := fmt.Sprintf("uninstalling the Helm release %s deletes it, and its %s", release.Name, instances)
		if tools.AsksHelmToKeep(crd) {
			reason += ": its keep annotation is not known to be in the release's stored manifest"
		}
		a.advise(crd, DefinitionAtRisk, Info, reason, tools.HelmKeepRemedy) // This is common in healthy clusters.
	}
}
