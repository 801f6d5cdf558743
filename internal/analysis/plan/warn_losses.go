package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
	"kinship.dev/kinship/internal/kube/volumes"
)

func (v *review) warnOfStorage() {
	for _, e := range v.lost {
		switch e.Object.Type.GroupKind() {
		case claimKind:
			v.warnOfClaim(e.Object, "The data")
		case volumeKind:
			v.warnOfLeak(e)
		case statefulSetKind:
			v.noteKeptClaims(e.Object)
		}
	}
}

// warnOfClaim says what happens to the data of a deleted PVC. Each data-loss warning starts with subject.
func (v *review) warnOfClaim(obj *snapshot.Object, subject string) {
	bound := v.volumesOf(obj)
	claim := typed[*corev1.PersistentVolumeClaim](v.facts, obj)
	if len(bound) == 0 && (claim == nil || claim.Spec.VolumeName != "") {
		v.warn(DataLoss, obj, nil, "%s of %s is probably destroyed%s: its PV was not seen, and the usual reclaim policy is Delete.",
			subject, name(obj, nil), v.whenFreed(obj))
	}
	for _, disk := range bound {
		volume := typed[*corev1.PersistentVolume](v.facts, disk)
		size, related := volume.Spec.Capacity.Storage().String(), []*snapshot.Object{obj}
		switch fate, failure := volumes.Reclaim(volume); {
		case fate == volumes.Retained:
			if !v.outcome(disk).lost() {
				v.note(VolumeKept, disk, related, "%s (%s) keeps the data of %s. "+
					"It becomes Released, and no PVC can bind it until its claimRef is cleared.",
					name(disk, nil), size, name(obj, nil))
			}
		case fate == volumes.Failed:
			v.note(VolumeKept, disk, related, "%s (%s) becomes Failed, and keeps its data: %s.", name(disk, nil), size, failure)
		case !v.leaks(disk):
			v.warn(DataLoss, disk, related, "%s on %s (%s) is destroyed%s: %s is deleted, and the reclaim policy is %s. "+
				"To keep it, set the policy to Retain first.",
				subject, name(disk, nil), size, v.whenFreed(obj), name(obj, nil), volume.Spec.PersistentVolumeReclaimPolicy)
		case v.outcome(disk).lost():
			v.warn(DataLoss, disk, related, "%s on %s (%s) is lost to the cluster%s: the PV is deleted along with %s.",
				subject, name(disk, nil), size, v.whenFreed(obj), name(obj, nil))
		}
	}
}

// whenFreed returns the words to add to a sentence about something that happens only once obj is gone.
func (v *review) whenFreed(obj *snapshot.Object) string {
	if v.outcome(obj) == Deleted {
		return ""
	}
	return v.once(obj)
}

// leaks reports whether a PV is deleted before its PVC, with no finalizer to keep it until its disk is deleted.
func (v *review) leaks(obj *snapshot.Object) bool {
	volume := typed[*corev1.PersistentVolume](v.facts, obj)
	deletedFirst := obj.Terminating || v.outcome(obj).lost() && v.results[obj].trace.why.cause != Reclaimed
	protected := slices.ContainsFunc(obj.Finalizers, volumes.IsReclaimFinalizer)
	return deletedFirst && !protected && volume != nil && volumes.IsHeld(volume) && isDestroyed(volume)
}

func (v *review) warnOfLeak(e Entry) {
	if v.leaks(e.Object) {
		v.warn(DiskLeak, e.Object, nil, "%s is deleted before its PVC, and has no provisioner finalizer, so its disk may be left behind. "+
			"To destroy the disk, delete only the PVC. To keep it, set the reclaim policy to Retain first.",
			name(e.Object, nil))
	}
}

func (v *review) noteKeptClaims(obj *snapshot.Object) {
	var kept []*snapshot.Object
	for _, use := range v.uses.Declared(obj) {
		if claim := v.uses.Find(use.Used); use.Way == usage.Keeps && !v.outcome(claim).lost() {
			kept = append(kept, claim)
		}
	}
	if len(kept) > 0 {
		v.note(ClaimsKept, obj, kept, "%s leaves %s. A new StatefulSet of the same name will use the same data.",
			name(obj, nil), names(kept, obj))
	}
}

func (v *review) warnOfCRDs() {
	for _, e := range v.lost {
		if !e.Object.Is(snapshot.CustomResourceDefinition) {
			continue
		}
		kind := v.DefinedBy(e.Object)
		if kind == nil {
			continue
		}
		how := ""
		release, installed := tools.ReleaseOf(e.Object)
		if e.Cause != Requested {
			how = " (" + e.Reason + ")"
		} else if installed {
			how = " (part of the Helm release " + release.Name + ")"
		}
		instances := v.OfKind(kind.GroupKind())
		if gap := v.Unseen(kind.GroupKind(), ""); gap != nil {
			v.warn(DefinitionGoes, e.Object, instances, "Deleting %s%s deletes every %s in the cluster%s. %d were seen, and there may be more: %s.",
				name(e.Object, nil), how, kind.Name, v.when(e.Object), len(instances), gap)
		} else if len(instances) > 0 {
			v.warn(DefinitionGoes, e.Object, instances, "Deleting %s%s deletes every %s in the cluster%s: %s. Export them first.",
				name(e.Object, nil), how, kind.Name, v.when(e.Object), names(instances, nil))
		}
	}
}

// warnOfOwners warns of owner references that probably do not do what their authors intended.
func (v *review) warnOfOwners() {
	var data, scaled, uncollected orderedGroups[*snapshot.Object]
	for _, e := range v.lost {
		switch e.Cause {
		case Surplus:
			scaled.add(e.By, e.Object)
		case OwnerDeleted, OwnerWaits, Dangling:
			if (e.Object.Is(claimKind) || e.Object.Is(snapshot.Secret)) && e.By != nil &&
				links.IsShortLived(e.Object, metav1.OwnerReference{Kind: e.By.Kind, Name: e.By.Name}) {
				data.add(e.By, e.Object)
			}
			v.warnOfFalseOwners(e.Object)
		}
		if v.outcome(e.Object) == Deleted {
			for _, dependent := range v.Dependents(e.Object.UID) {
				if collected(dependent) && !dependent.Terminating && v.outcome(dependent) == Untouched && v.hasUnresolvableOwner(dependent) {
					uncollected.add(e.Object, dependent)
				}
			}
		}
	}
	for owner, held := range data.all {
		v.warn(ShortLivedOwner, owner, held, "%s is short-lived, but deleting it deletes data: %s. "+
			"To keep the data, remove the owner reference first.", name(owner, nil), names(held, owner))
	}
	for adopter, victims := range scaled.all {
		v.warn(OrphansScaledDown, adopter, victims, "The selector of %s matches the orphans, so it adopts them, "+
			"and then scales down by deleting some or all of %s. "+
			"A selector cannot be edited, so first replace that controller with one whose selector does not match them.",
			name(adopter, nil), names(victims, adopter))
	}
	for owner, left := range uncollected.all {
		v.note(Survives, owner, left, "%s leaves behind %s, with an owner reference that the garbage collector cannot resolve.",
			name(owner, nil), names(left, owner))
	}
}

func (f *facts) hasUnresolvableOwner(obj *snapshot.Object) bool {
	return slices.ContainsFunc(f.Owners(obj), func(owner snapshot.Owner) bool {
		return owner.Verdict == snapshot.UnknownKind || owner.Verdict == snapshot.UnservedVersion || owner.Verdict == snapshot.WrongScope
	})
}

func (v *review) warnOfFalseOwners(obj *snapshot.Object) {
	for _, ref := range obj.Owners {
		if v.outcome(v.Get(ref.UID)).lost() {
			continue
		}
		owner := v.Owner(obj.Namespace, ref)
		if owner.Verdict == snapshot.OtherNamespace || owner.Verdict == snapshot.Replaced || owner.Verdict == snapshot.Misnamed {
			v.warn(FalseOwner, obj, nil, "%s also names %s %s as an owner, but is deleted anyway: %s. "+
				"To keep it, first remove all its owner references, or add one to an owner in its own namespace that stays.",
				name(obj, nil), ref.Kind, ref.Name, owner.Reason)
		}
	}
}
