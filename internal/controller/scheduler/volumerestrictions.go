package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/reconcile"
)

// volumeRestrictions keeps two Pods from sharing a disk on one node, or a ReadWriteOncePod PVC anywhere.
func (a *attempt) volumeRestrictions() (hooks, *rejection) {
	var exclusive []reconcile.Key
	for _, name := range a.claimNames() {
		key := reconcile.Key{Namespace: a.pod.Namespace, Name: name}
		claim := a.storage.claims.Get(key)
		if claim == nil {
			return hooks{}, reject(fmt.Sprintf("persistentvolumeclaim %q not found", name), storageChanged)
		}
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
			exclusive = append(exclusive, key)
		}
	}
	var disks []*corev1.Volume
	for i := range a.volumes {
		if isExclusiveDisk(&a.volumes[i]) {
			disks = append(disks, &a.volumes[i])
		}
	}
	if len(exclusive)+len(disks) == 0 {
		return hooks{}, nil
	}
	return hooks{filter: func(n *nodeInfo) *rejection {
		if slices.ContainsFunc(disks, n.usesDisk) {
			return reject("node(s) had no available disk", podLeft)
		}
		taken := slices.ContainsFunc(exclusive, func(claim reconcile.Key) bool { return a.nodeCache.claimUsers[claim] > 0 })
		return rejectIf(taken,
			"node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod", podLeft)
	}}, nil
}

func isExclusiveDisk(v *corev1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.ISCSI != nil || v.RBD != nil
}

func (n *nodeInfo) usesDisk(disk *corev1.Volume) bool {
	for p := range n.podsWithVolumes {
		for i := range p.volumes {
			if disksConflict(disk, &p.volumes[i]) {
				return true
			}
		}
	}
	return false
}

// disksConflict reports whether two volumes are one disk that they cannot share. Readers can share any but an EBS volume.
func disksConflict(a, b *corev1.Volume) bool {
	switch {
	case a.AWSElasticBlockStore != nil && b.AWSElasticBlockStore != nil:
		return a.AWSElasticBlockStore.VolumeID == b.AWSElasticBlockStore.VolumeID
	case a.GCEPersistentDisk != nil && b.GCEPersistentDisk != nil:
		x, y := a.GCEPersistentDisk, b.GCEPersistentDisk
		return x.PDName == y.PDName && (!x.ReadOnly || !y.ReadOnly)
	case a.ISCSI != nil && b.ISCSI != nil:
		return a.ISCSI.IQN == b.ISCSI.IQN && (!a.ISCSI.ReadOnly || !b.ISCSI.ReadOnly)
	case a.RBD != nil && b.RBD != nil:
		x, y := a.RBD, b.RBD
		sameCluster := slices.ContainsFunc(x.CephMonitors, func(monitor string) bool { return slices.Contains(y.CephMonitors, monitor) })
		return sameCluster && x.RBDPool == y.RBDPool && x.RBDImage == y.RBDImage && (!x.ReadOnly || !y.ReadOnly)
	}
	return false
}
