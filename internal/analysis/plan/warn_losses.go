package plan

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
)

func (v *review) warnOfStorage() {
	for _, e := range v.lost {
		switch e.Object.Type.GroupKind() {
		case claimKind:
			v.warnOfClaim(e.Object)
		case volumeKind:
			v.warnOfLeak(e)
		case statefulSetKind:
			v.noteKeptClaims(e.Object)
		}
	}
}

func (v *review) warnOfClaim(obj *snapshot.Object) {
	bound := v.volumesOf(obj)
	if claim := typed[*corev1.PersistentVolumeClaim](v.facts, obj); len(bound) == 0 && (claim == nil || claim.Spec.VolumeName != "") {
		v.warn(DataLoss, obj, nil, "The volume of %s was not seen. If its reclaim policy is Delete, as is usual, its data is destroyed%s.", name(obj, nil), v.whenFreed(obj))
	}
	for _, disk := range bound {
		volume := typed[*corev1.PersistentVolume](v.facts, disk)
		size, related := volume.Spec.Capacity.Storage().String(), []*snapshot.Object{obj}
		switch fate, failure := volumes.Reclaim(volume); {
		case fate == volumes.Retained:
			if !v.outcome(disk).lost() {
				v.note(VolumeKept, disk, related, "%s (%s) keeps the data of %s. It becomes Released, and no claim can bind it until its claimRef is cleared.",
					name(disk, nil), size, name(obj, nil))
			}
		case fate == volumes.Failed:
			v.note(VolumeKept, disk, related, "%s (%s) becomes Failed, with its data: %s.", name(disk, nil), size, failure)
		case !v.leaks(disk):
			v.warn(DataLoss, disk, related, "The data on %s (%s) is destroyed%s: %s goes, and the reclaim policy is %s. To keep it, set the policy to Retain first.",
				name(disk, nil), size, v.whenFreed(obj), name(obj, nil), volume.Spec.PersistentVolumeReclaimPolicy)
		case v.outcome(disk).lost():
			v.warn(DataLoss, disk, related, "The data on %s (%s) is lost to the cluster%s: it goes with %s.", name(disk, nil), size, v.whenFreed(obj), name(obj, nil))
		}
	}
}

// whenFreed qualifies what follows only once an object has gone.
func (v *review) whenFreed(obj *snapshot.Object) string {
	if v.outcome(obj) == Deleted {
		return ""
	}
	return " once the stuck objects are released"
}

// leaks reports whether a volume is deleted before its claim, with nothing to make it wait for its disk.
func (v *review) leaks(obj *snapshot.Object) bool {
	volume := typed[*corev1.PersistentVolume](v.facts, obj)
	first := obj.Terminating || v.outcome(obj).lost() && v.results[obj].st.why.cause != Reclaimed
	return first && volume != nil && volumes.IsHeld(volume) && isDestroyed(volume) && !slices.ContainsFunc(obj.Finalizers, volumes.IsReclaimFinalizer)
}

func (v *review) warnOfLeak(e Entry) {
	if v.leaks(e.Object) {
		v.warn(DiskLeak, e.Object, nil, "%s is deleted before its claim, and has no provisioner's finalizer, so its disk may be left behind. "+
			"To destroy the disk, delete only the claim. To keep it, set the reclaim policy to Retain first.",
			name(e.Object, nil))
	}
}

func (v *review) noteKeptClaims(obj *snapshot.Object) {
	set := typed[*appsv1.StatefulSet](v.facts, obj)
	if set == nil {
		return
	}
	byStem := v.index("claims by stem", claimKind, obj.Namespace, func(claim *snapshot.Object) []string {
		return []string{strings.TrimRight(claim.Name, "0123456789")}
	})
	var kept []*snapshot.Object
	for _, template := range set.Spec.VolumeClaimTemplates {
		for _, claim := range byStem[template.Name+"-"+obj.Name+"-"] {
			if !v.outcome(claim).lost() {
				kept = append(kept, claim)
			}
		}
	}
	if len(kept) > 0 {
		v.note(ClaimsKept, obj, kept, "%s leaves %s. A new StatefulSet of the same name will use the same data.", name(obj, nil), names(kept, obj))
	}
}

func (v *review) warnOfDefinitions() {
	for _, e := range v.lost {
		if !e.Object.Is(snapshot.CustomResourceDefinition) {
			continue
		}
		kind := v.DefinedBy(e.Object)
		if kind == nil {
			continue
		}
		how := ""
		if release, installed := links.ReleaseOf(e.Object); e.Cause != Requested {
			how = " (" + e.Reason + ")"
		} else if installed {
			how = " (part of the Helm release " + release.Name + ")"
		}
		instances := v.OfKind(kind.GroupKind())
		if gap := v.Unseen(kind.GroupKind(), ""); gap != nil {
			v.warn(DefinitionGoes, e.Object, instances, "%s%s takes every %s in the cluster with it%s. %d were seen, and there may be more: %s.",
				name(e.Object, nil), how, kind.Name, v.when(e.Object), len(instances), gap)
		} else if len(instances) > 0 {
			v.warn(DefinitionGoes, e.Object, instances, "%s%s takes every %s in the cluster with it%s: %s. Export them first.",
				name(e.Object, nil), how, kind.Name, v.when(e.Object), names(instances, nil))
		}
	}
}

// warnOfOwners is about references that do not mean what their writers are likely to have meant.
func (v *review) warnOfOwners() {
	var data, scaled, uncollected filing[*snapshot.Object]
	for _, e := range v.lost {
		switch e.Cause {
		case Surplus:
			scaled.add(e.By, e.Object)
		case OwnerDeleted, OwnerWaits, Dangling:
			if (e.Object.Is(claimKind) || e.Object.Is(snapshot.Secret)) && e.By != nil &&
				links.IsFleeting(e.Object, metav1.OwnerReference{Kind: e.By.Kind, Name: e.By.Name}) {
				data.add(e.By, e.Object)
			}
			v.warnOfFalseOwners(e.Object)
		}
		if v.outcome(e.Object) == Deleted {
			for _, dependent := range v.Dependents(e.Object.UID) {
				if collected(dependent) && !dependent.Terminating && v.outcome(dependent) == Untouched && v.isBeyondCollector(dependent) {
					uncollected.add(e.Object, dependent)
				}
			}
		}
	}
	for owner, held := range data.all {
		v.warn(ShortLivedOwner, owner, held, "%s is short-lived, yet takes data with it: %s. To keep that, remove the owner reference first.", name(owner, nil), names(held, owner))
	}
	for adopter, victims := range scaled.all {
		v.warn(OrphansScaledDown, adopter, victims, "The selector of %s matches the orphans, so it adopts them, "+
			"and then deletes what it has too many of, from among %s. "+
			"A selector cannot be edited, so first replace that controller with one whose selector does not match them.",
			name(adopter, nil), names(victims, adopter))
	}
	for owner, left := range uncollected.all {
		v.note(Survives, owner, left, "%s leaves behind %s, with a reference that the garbage collector cannot follow.", name(owner, nil), names(left, owner))
	}
}

func (f *facts) isBeyondCollector(obj *snapshot.Object) bool {
	return slices.ContainsFunc(f.Owners(obj), func(owner snapshot.Owner) bool {
		return owner.Verdict == snapshot.UnknownKind || owner.Verdict == snapshot.UnservedVersion || owner.Verdict == snapshot.WrongScope
	})
}

func (v *review) warnOfFalseOwners(obj *snapshot.Object) {
	for _, ref := range obj.Owners {
		if v.outcome(v.Get(ref.UID)).lost() {
			continue
		}
		if owner := v.Owner(obj.Namespace, ref); owner.Verdict == snapshot.OtherNamespace || owner.Verdict == snapshot.Replaced || owner.Verdict == snapshot.Misnamed {
			v.warn(FalseOwner, obj, nil, "%s also names %s %s as an owner, but that does not keep it: %s. "+
				"To keep it, first remove all its owner references, or add one to an owner in its own namespace that stays.",
				name(obj, nil), ref.Kind, ref.Name, owner.Reason)
		}
	}
}
