package plan

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/kube/volumes"
)

// warnOfUnseenClaims warns of data that the simulation cannot reach, because the snapshot lacks a PVC or its Namespace
// while other objects show that it exists. `kubectl get all` lists neither kind.
func (v *review) warnOfUnseenClaims() {
	for _, e := range v.lost {
		switch obj := e.Object; {
		case obj.IsNamespace():
			v.warnOfClaimsNamed(obj, obj.Name, v.unseenClaimsIn(obj.Name))
		case obj.Is(statefulSetKind):
			v.warnOfTemplateClaims(obj)
		default:
			if in := v.prunedInventory(obj); in != nil {
				v.warnOfUnseenMembers(obj, in)
			}
		}
	}
}

// boundVolumes indexes the PVs that are still bound, both by their PVC's NAMESPACE and by its NAMESPACE/NAME.
func (f *facts) boundVolumes() groups {
	return f.index("bound volumes", volumeKind, "", func(obj *snapshot.Object) []string {
		volume := typed[*corev1.PersistentVolume](f, obj)
		if volume == nil || volume.Spec.ClaimRef == nil || !volumes.IsHeld(volume) {
			return nil
		}
		claim := volume.Spec.ClaimRef
		return []string{claim.Namespace, claim.Namespace + "/" + claim.Name}
	})
}

// unseenClaimsIn returns the names of a namespace's PVCs that were not seen, but that a Pod or a PV refers to.
func (f *facts) unseenClaimsIn(namespace string) []string {
	if f.Sees(claimKind, namespace) {
		return nil
	}
	unseen := map[string]bool{}
	for _, pod := range f.In(podKind, namespace) {
		for _, claim := range volumes.ClaimNames(f.pod(pod)) {
			unseen[claim] = true
		}
	}
	for _, disk := range f.boundVolumes()[namespace] {
		unseen[typed[*corev1.PersistentVolume](f, disk).Spec.ClaimRef.Name] = true
	}
	maps.DeleteFunc(unseen, func(claim string, _ bool) bool { return f.Find(claimKind, namespace, claim) != nil })
	return slices.Sorted(maps.Keys(unseen))
}

// isRetained reports whether the PV of a PVC that was not seen is known to keep its data.
func (f *facts) isRetained(namespace, claim string) bool {
	bound := f.boundVolumes()[namespace+"/"+claim]
	return len(bound) == 1 && !isDestroyed(typed[*corev1.PersistentVolume](f, bound[0]))
}

// warnOfClaimsNamed warns of PVCs in this cluster that were not seen, and that are deleted along with by.
func (v *review) warnOfClaimsNamed(by *snapshot.Object, namespace string, claims []string) {
	var lost []string
	for _, claim := range claims {
		if !v.isRetained(namespace, claim) {
			lost = append(lost, namespace+"/"+claim)
		}
	}
	if len(lost) > 0 {
		v.warn(DataLoss, by, nil, "Deleting %s probably destroys the data of PVCs that were not seen: %s. "+
			"To keep it, set their PVs' reclaim policy to Retain first.", name(by, nil), listed(lost))
	}
}

func (v *review) warnOfTemplateClaims(obj *snapshot.Object) {
	set := typed[*appsv1.StatefulSet](v.facts, obj)
	if set == nil || len(set.Spec.VolumeClaimTemplates) == 0 || v.Sees(claimKind, obj.Namespace) {
		return
	}
	retention := set.Spec.PersistentVolumeClaimRetentionPolicy
	deletes := retention != nil && retention.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	orphans := v.results[obj].trace.why.policy == metav1.DeletePropagationOrphan
	seen := slices.ContainsFunc(v.Dependents(obj.UID), func(dependent *snapshot.Object) bool { return dependent.Is(claimKind) })
	if deletes && !orphans && !seen {
		v.warn(DataLoss, obj, nil, "Deleting %s probably destroys the data of its PVCs, which were not seen. "+
			"To keep it, set its persistentVolumeClaimRetentionPolicy.whenDeleted to Retain first.", name(obj, nil))
	}
}

// warnOfUnseenMembers warns of the PVCs and Namespaces that Argo CD or Flux deletes, but that were not seen.
func (v *review) warnOfUnseenMembers(manager *snapshot.Object, in *tools.Inventory) {
	var remote []string
	for _, member := range in.UnseenPruned {
		switch {
		case member.Kind == claimKind && in.Local:
			v.warnOfClaimsNamed(manager, member.Namespace, []string{member.Name})
		case member.Kind == claimKind:
			remote = append(remote, member.Namespace+"/"+member.Name)
		case member.Kind == snapshot.Namespace && in.Local:
			v.warnOfClaimsNamed(manager, member.Name, v.unseenClaimsIn(member.Name))
			for _, claim := range v.In(claimKind, member.Name) {
				if !v.outcome(claim).lost() {
					v.warnOfClaim(claim, "Since "+name(manager, nil)+" also manages the Namespace "+member.Name+", the data")
				}
			}
		}
	}
	if len(remote) > 0 {
		v.warn(DataLoss, manager, nil, "Deleting %s probably destroys the data of PVCs in the cluster that it deploys to: %s. "+
			"That may be this cluster, under another name.", name(manager, nil), listed(remote))
	}
}
