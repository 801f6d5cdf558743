package scheduler

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// storage is what a Pod's PVCs require of a node.
type storage struct {
	// bound has the PVs of the bound PVCs, with nil for a PV that no longer exists.
	bound   []*corev1.PersistentVolume
	unbound []unboundClaim
	// taken is set if another Pod uses one of the Pod's ReadWriteOncePod PVCs.
	taken bool
}

// unboundClaim is a WaitForFirstConsumer PVC that has no PV yet.
type unboundClaim struct {
	claim      *corev1.PersistentVolumeClaim
	class      *storagev1.StorageClass
	candidates []*corev1.PersistentVolume
	// match is the PV that the last call of plan found, or nil if one must be provisioned.
	match *corev1.PersistentVolume
}

// readStorage looks up the Pod's PVCs. It returns a problem that rules out every node, or "".
func (a *attempt) readStorage() (problem string) {
	var seen []string
	for i := range a.pod.Spec.Volumes {
		claim, missing := a.claimOf(&a.pod.Spec.Volumes[i])
		if missing != "" {
			return missing
		}
		if claim == nil || slices.Contains(seen, claim.Name) {
			continue
		}
		seen = append(seen, claim.Name)
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && a.nodeCache.claimUsers[reconcile.KeyOf(claim)] > 0 {
			a.storage.taken = true
		}
		class := a.classes.Get(reconcile.Key{Name: volume.GetPersistentVolumeClaimClass(claim)})
		switch {
		case claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted):
			a.storage.bound = append(a.storage.bound, a.volumes.Get(reconcile.Key{Name: claim.Spec.VolumeName}))
		case claim.Spec.VolumeName == "" && volumes.WaitsForConsumer(class):
			a.storage.unbound = append(a.storage.unbound, unboundClaim{claim: claim, class: class, candidates: a.candidatesFor(claim, class)})
		default:
			problem = "pod has unbound immediate PersistentVolumeClaims"
		}
	}
	// Small PVCs choose first, because each takes the smallest PV that fits.
	slices.SortStableFunc(a.storage.unbound, func(x, y unboundClaim) int {
		return x.claim.Spec.Resources.Requests.Storage().Cmp(*y.claim.Spec.Resources.Requests.Storage())
	})
	return problem
}

// claimOf returns a volume's PVC, or nil and no problem if the volume uses none.
func (a *attempt) claimOf(v *corev1.Volume) (claim *corev1.PersistentVolumeClaim, problem string) {
	var name string
	switch {
	case v.PersistentVolumeClaim != nil:
		name = v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		name = ephemeral.VolumeClaimName(a.pod, v)
	default:
		return nil, ""
	}
	switch claim = a.claims.Get(reconcile.Key{Namespace: a.pod.Namespace, Name: name}); {
	case claim == nil && v.Ephemeral != nil:
		return nil, fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
	case claim == nil:
		return nil, fmt.Sprintf("persistentvolumeclaim %q not found", name)
	case claim.Status.Phase == corev1.ClaimLost:
		return nil, fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
	case claim.DeletionTimestamp != nil:
		return nil, fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
	case v.Ephemeral != nil:
		if err := ephemeral.VolumeIsForPod(a.pod, claim); err != nil {
			return nil, err.Error()
		}
	}
	return claim, ""
}

func (a *attempt) candidatesFor(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) []*corev1.PersistentVolume {
	if metav1.HasAnnotation(claim.ObjectMeta, volume.AnnSelectedNode) {
		return nil
	}
	return a.unboundVolumes.Get(class.Name)
}

func (a *attempt) filterVolumes(n *nodeInfo) filterResult {
	if a.storage.taken {
		return reject("node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod", podLeft)
	}
	o := filterResult{retryOn: storageChanged}
	unreachable := func(v *corev1.PersistentVolume) bool { return volume.CheckNodeAffinity(v, n.node.Labels) != nil }
	if slices.Contains(a.storage.bound, nil) {
		o.reasons = append(o.reasons, "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")
	} else if slices.ContainsFunc(a.storage.bound, unreachable) {
		o.reasons = append(o.reasons, "node(s) didn't match PersistentVolume's node affinity")
	}
	if !a.storage.plan(n.node) {
		o.reasons = append(o.reasons, "node(s) didn't find available persistent volumes to bind")
	}
	return o
}

// plan reports whether every unbound PVC can get a PV on the node, and records the matches.
func (s *storage) plan(node *corev1.Node) bool {
	if len(s.unbound) == 0 {
		return true
	}
	matched := map[string]*corev1.PersistentVolume{}
	for i := range s.unbound {
		u := &s.unbound[i]
		if selected, has := u.claim.Annotations[volume.AnnSelectedNode]; has && selected != node.Name {
			return false
		}
		// A PVC whose selector does not parse matches nothing.
		u.match, _ = volume.FindMatchingVolume(u.claim, u.candidates, node, matched, true, true)
		if u.match != nil {
			matched[u.match.Name] = u.match
		} else if u.class.Provisioner == volume.NotSupportedProvisioner || !allows(u.class.AllowedTopologies, node) {
			return false
		}
	}
	return true
}

func allows(topologies []corev1.TopologySelectorTerm, node *corev1.Node) bool {
	excludesNode := func(r corev1.TopologySelectorLabelRequirement) bool {
		value, labelled := node.Labels[r.Key]
		return !labelled || !slices.Contains(r.Values, value)
	}
	return len(topologies) == 0 || slices.ContainsFunc(topologies, func(t corev1.TopologySelectorTerm) bool {
		return len(t.MatchLabelExpressions) > 0 && !slices.ContainsFunc(t.MatchLabelExpressions, excludesNode)
	})
}

// requestVolumes pre-binds each matched PV to its PVC, and sets the selected-node annotation on the other PVCs for
// their provisioners. The Pod is retried when a PVC changes.
func (s *scheduler) requestVolumes(ctx context.Context, a *attempt) error {
	for _, u := range a.storage.unbound {
		var err error
		switch {
		case u.match != nil:
			var reserved *corev1.PersistentVolume
			var changed bool
			if reserved, changed, err = volume.GetBindVolumeToClaim(u.match, u.claim); changed {
				_, err = client.Update(ctx, s.client, reserved)
			}
		case !metav1.HasAnnotation(u.claim.ObjectMeta, volume.AnnSelectedNode):
			claim := u.claim.DeepCopy()
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, a.chosen)
			_, err = client.Update(ctx, s.client, claim)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
