package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// volumeBinding is what a Pod's PVCs require of a node.
type volumeBinding struct {
	*scheduler
	// bound has the PVs of the bound PVCs, with nil for a PV that no longer exists.
	bound   []*corev1.PersistentVolume
	unbound []unboundClaim
	// requested is set once the PVs have been asked for.
	requested bool
}

// unboundClaim is a WaitForFirstConsumer PVC that has no PV yet.
type unboundClaim struct {
	claim      *corev1.PersistentVolumeClaim
	class      *storagev1.StorageClass
	candidates []*corev1.PersistentVolume
	// capacities are the places that have room for the PVC, if its driver reports them.
	tracksCapacity bool
	capacities     []capacity

	// The last call of plan sets these. match is nil if a PV must be provisioned. room is the size of the PV or of the
	// capacity that the PVC would take, or 0.
	match *corev1.PersistentVolume
	room  int64
}

type capacity struct {
	nodes labels.Selector
	bytes int64
}

func (a *attempt) volumeBinding() (hooks, *rejection) {
	if len(a.volumes) == 0 {
		return hooks{}, nil
	}
	claims, err := a.claims()
	if err != nil {
		return hooks{}, reject(err.Error(), storageChanged)
	}
	b := &volumeBinding{scheduler: a.scheduler}
	for _, claim := range claims {
		switch class := a.storage.classOf(claim); {
		case isBound(claim):
			b.bound = append(b.bound, a.storage.volume(claim.Spec.VolumeName))
		case claim.Spec.VolumeName == "" && volumes.WaitsForConsumer(class):
			b.unbound = append(b.unbound, a.storage.unboundClaim(claim, class))
		default:
			return hooks{}, reject("pod has unbound immediate PersistentVolumeClaims", storageChanged)
		}
	}
	// Small PVCs choose first, because each takes the smallest PV that fits.
	slices.SortStableFunc(b.unbound, func(x, y unboundClaim) int { return sizeOf(x.claim).Cmp(*sizeOf(y.claim)) })
	h := hooks{filter: b.filter}
	if len(b.unbound) > 0 {
		h.preBind = b.preBind
		h.podGone = fmt.Errorf("binding volumes: pod does not exist any more: pod %q not found", a.pod.Name)
		if a.rt.Release().Enabled("StorageCapacityScoring") {
			h.score = b.score
		}
	}
	return h, nil
}

func isBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted)
}

func sizeOf(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	return claim.Spec.Resources.Requests.Storage()
}

// claims returns the Pod's distinct PVCs, or why one cannot be used.
func (a *attempt) claims() (claims []*corev1.PersistentVolumeClaim, _ error) {
	for i := range a.volumes {
		v := &a.volumes[i]
		name, claim := a.storage.claimOf(reconcile.KeyOf(a.pod), v)
		switch {
		case name == "" || slices.ContainsFunc(claims, func(seen *corev1.PersistentVolumeClaim) bool { return seen.Name == name }):
			continue
		case claim == nil && v.Ephemeral != nil:
			return nil, fmt.Errorf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
		case claim == nil:
			return nil, fmt.Errorf("persistentvolumeclaim %q not found", name)
		case claim.Status.Phase == corev1.ClaimLost:
			return nil, fmt.Errorf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
		case claim.DeletionTimestamp != nil:
			return nil, fmt.Errorf("persistentvolumeclaim %q is being deleted", name)
		case v.Ephemeral != nil:
			if err := ephemeral.VolumeIsForPod(a.pod, claim); err != nil {
				return nil, err
			}
		}
		claims = append(claims, claim)
	}
	return claims, nil
}

func (c *storageCaches) unboundClaim(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) unboundClaim {
	u := unboundClaim{claim: claim, class: class}
	if !metav1.HasAnnotation(claim.ObjectMeta, volume.AnnSelectedNode) {
		// Unlike the binder, the scheduler looks only at the PVs of the PVC's class, even if another is reserved for the PVC.
		ofOtherClass := func(v *corev1.PersistentVolume) bool { return volume.GetPersistentVolumeClass(v) != class.Name }
		reserved := slices.DeleteFunc(c.reservedVolumes.Get(reconcile.KeyOf(claim).String()), ofOtherClass)
		u.candidates = slices.Concat(reserved, c.freeVolumes.Get(class.Name))
	}
	driver := c.drivers.Get(reconcile.Key{Name: class.Provisioner})
	if u.tracksCapacity = driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false); !u.tracksCapacity {
		return u
	}
	reported := c.capacitiesOfClass.Get(class.Name)
	slices.SortFunc(reported, func(a, b *storagev1.CSIStorageCapacity) int { return strings.Compare(a.Name, b.Name) })
	for _, r := range reported {
		if largest := cmp.Or(r.MaximumVolumeSize, r.Capacity); largest != nil && largest.Cmp(*sizeOf(claim)) >= 0 {
			u.capacities = append(u.capacities, capacity{pods.Selector(r.NodeTopology), cmp.Or(r.Capacity, largest).Value()})
		}
	}
	return u
}

func (b *volumeBinding) filter(n *nodeInfo) *rejection {
	var reasons []string
	for _, pv := range b.bound {
		if pv == nil {
			reasons = append(reasons, "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")
			break
		}
		if volume.CheckNodeAffinity(pv, n.node.Labels) != nil {
			reasons = append(reasons, "node(s) didn't match PersistentVolume's node affinity")
			break
		}
	}
	if problem := b.plan(n.node); problem != "" {
		reasons = append(reasons, problem)
	}
	if len(reasons) == 0 {
		return nil
	}
	return &rejection{reasons, storageChanged}
}

// plan finds a PV on the node for each unbound PVC, or room to provision one. It returns why it cannot, or "".
func (b *volumeBinding) plan(node *corev1.Node) (problem string) {
	const noVolume = "node(s) didn't find available persistent volumes to bind"
	if len(b.unbound) == 0 {
		return ""
	}
	for _, u := range b.unbound {
		if selected, has := u.claim.Annotations[volume.AnnSelectedNode]; has && selected != node.Name {
			return noVolume
		}
	}
	matched := map[string]*corev1.PersistentVolume{}
	for i := range b.unbound {
		u := &b.unbound[i]
		// A PVC whose selector does not parse matches nothing.
		u.match, _ = volume.FindMatchingVolume(u.claim, u.candidates, node, matched, true, true)
		switch {
		case u.match != nil:
			matched[u.match.Name], u.room = u.match, u.match.Spec.Capacity.Storage().Value()
		case u.class.Provisioner == volume.NotSupportedProvisioner || !allows(u.class.AllowedTopologies, node):
			return noVolume
		case u.tracksCapacity:
			found := slices.IndexFunc(u.capacities, func(c capacity) bool { return c.nodes.Matches(labels.Set(node.Labels)) })
			if found < 0 {
				return "node(s) did not have enough free storage"
			}
			u.room = u.capacities[found].bytes
		default:
			u.room = 0
		}
	}
	return ""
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

// score prefers the nodes where the PVCs leave the largest share of each class free: of their PVs if any has one, and otherwise
// of the reported capacity.
func (b *volumeBinding) score(fit []*nodeInfo, scores []int64) {
	for i, n := range fit {
		b.plan(n.node)
		static := slices.ContainsFunc(b.unbound, func(u unboundClaim) bool { return u.match != nil })
		requested, room := map[string]float64{}, map[string]float64{}
		for _, u := range b.unbound {
			if u.room == 0 || static && u.match == nil {
				continue
			}
			requested[u.class.Name] += sizeOf(u.claim).AsApproximateFloat64()
			if !static {
				room[u.class.Name] = 0 // The PVCs of a class share its capacity.
			}
			room[u.class.Name] += float64(u.room)
		}
		for class := range room {
			scores[i] += maxScore - int64(min(maxScore*requested[class]/room[class], maxScore))
		}
		scores[i] /= int64(max(len(room), 1))
	}
}

func (b *volumeBinding) preBind(ctx context.Context, node *corev1.Node) (ready bool, err error) {
	if !b.requested {
		b.requested = true
		if err := b.request(ctx, node); err != nil {
			return false, err
		}
		b.rt.Sync()
	}
	ready = true
	for _, u := range b.unbound {
		bound, err := b.check(u, node)
		if !bound && err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return false, fmt.Errorf("binding volumes: %w", err)
		}
		ready = ready && bound
	}
	return ready, nil
}

// request reserves each matched PV for its PVC, and tells the other PVCs' provisioners the node.
func (b *volumeBinding) request(ctx context.Context, node *corev1.Node) error {
	if problem := b.plan(node); problem != "" {
		return errors.New(problem)
	}
	for _, u := range b.unbound {
		var err error
		switch {
		case u.match != nil:
			var reserved *corev1.PersistentVolume
			var changed bool
			if reserved, changed, err = volume.GetBindVolumeToClaim(u.match, u.claim); changed {
				_, err = client.Update(ctx, b.client, reserved)
			}
		case !metav1.HasAnnotation(u.claim.ObjectMeta, volume.AnnSelectedNode):
			claim := u.claim.DeepCopy()
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnSelectedNode, node.Name)
			_, err = client.Update(ctx, b.client, claim)
		}
		if apierrors.IsNotFound(err) {
			// To the scheduler, NotFound would mean that the Pod has gone.
			return client.Stale(client.RefTo(catalog.Of(u.claim), u.claim))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check reports whether a PVC has been bound since its PV was requested, or why it never will be.
func (b *volumeBinding) check(u unboundClaim, node *corev1.Node) (bound bool, _ error) {
	claim := b.storage.claims.Get(reconcile.KeyOf(u.claim))
	if claim == nil || claim.UID != u.claim.UID {
		return false, fmt.Errorf("failed to check provisioning pvc: could not find v1.PersistentVolumeClaim %q", reconcile.KeyOf(u.claim))
	}
	pv := b.storage.volume(claim.Spec.VolumeName)
	if u.match != nil {
		switch pv = b.storage.volume(u.match.Name); {
		case pv == nil:
			return false, fmt.Errorf("failed to check binding: could not find v1.PersistentVolume %q", u.match.Name)
		case !volume.IsVolumeBoundToClaim(pv, claim):
			return false, fmt.Errorf("ClaimRef got reset for pv %q", pv.Name)
		}
	} else if claim.Annotations[volume.AnnSelectedNode] != node.Name {
		// A provisioner removes the annotation to ask for another node.
		return false, fmt.Errorf("provisioning failed for PVC %q", claim.Name)
	}
	if pv == nil {
		return false, nil
	}
	if err := volume.CheckNodeAffinity(pv, node.Labels); err != nil {
		return false, fmt.Errorf("pv %q node affinity doesn't match node %q: %w", pv.Name, node.Name, err)
	}
	return isBound(claim), nil
}
