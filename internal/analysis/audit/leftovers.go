package audit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
)

// checkLeftover finds live objects that nothing needs any more, and that nothing will delete.
func (a *auditor) checkLeftover(obj *snapshot.Object) {
	if obj.Terminating || obj.Manifest {
		return
	}
	if obj.Is(volumeKind) {
		a.checkReleased(obj)
	}
	if len(obj.Owners) > 0 { // Its owner keeps it for a reason, and it may have inherited that owner's annotations.
		return
	}
	if obj.Is(claimKind) {
		a.checkMounted(obj)
	}
	if release, gone := a.tools.GoneReleaseOf(obj); gone {
		reason := "it belongs to the Helm release " + release.Namespace + "/" + release.Name + ", which is no longer installed"
		if tools.AsksHelmToKeep(obj) {
			reason += "; it has the keep annotation"
		}
		a.report(obj, ReleaseGone, Info, "%s", reason)
	}
}

func (a *auditor) checkReleased(obj *snapshot.Object) {
	volume, ok := snapshot.As[*corev1.PersistentVolume](obj)
	if !ok || volume.Status.Phase != corev1.VolumeReleased && volume.Status.Phase != corev1.VolumeFailed {
		return
	}
	claim := "its PVC"
	if ref := volume.Spec.ClaimRef; ref != nil {
		claim += " " + ref.Namespace + "/" + ref.Name
	}
	reason := fmt.Sprintf("%s is gone, and it is %s (%s)", claim, volume.Status.Phase, volume.Spec.Capacity.Storage())
	overdue := true
	if since := volume.Status.LastPhaseTransitionTime; since != nil {
		elapsed := max(a.snap.Time().Sub(since.Time), 0)
		reason, overdue = reason+" after "+duration.HumanDuration(elapsed), elapsed >= a.StuckAfter
	}
	switch policy := volume.Spec.PersistentVolumeReclaimPolicy; {
	case policy == corev1.PersistentVolumeReclaimRetain || policy == "":
		a.report(obj, ReleasedVolume, Info, "%s", reason)
	case overdue || volume.Status.Phase == corev1.VolumeFailed:
		a.advise(obj, ReleasedVolume, Warning, fmt.Sprintf("%s, although its reclaim policy is %s", reason, policy),
			"Its disk has not been reclaimed. Run kinship why on the PV, and check that its provisioner is running.")
	}
}

// checkMounted reports a PVC that no Pod, template or StatefulSet names. A finished Pod counts, but not an old ReplicaSet.
func (a *auditor) checkMounted(obj *snapshot.Object) {
	claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj)
	if !ok || !usage.SeesPods(a.snap, obj.Namespace) ||
		slices.ContainsFunc(a.uses.Direct(obj), func(use usage.Use) bool { return !use.Idle || use.User.Kind == "Pod" }) {
		return
	}
	holding := ""
	if claim.Spec.VolumeName != "" {
		holding = fmt.Sprintf(", yet it keeps the PV %s (%s)", claim.Spec.VolumeName, claim.Status.Capacity.Storage())
	}
	a.report(obj, UnusedClaim, Info, "no Pod or workload mounts it%s", holding)
}
