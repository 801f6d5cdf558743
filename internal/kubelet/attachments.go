package kubelet

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// attachments is the kubelets' side of attaching: a Pod waits until its disks are attached, and its Node lists them as in
// use, so that they are not detached under it.
type attachments struct {
	claims  *reconcile.Cache[*corev1.PersistentVolumeClaim]
	volumes *reconcile.Cache[*corev1.PersistentVolume]
	drivers *reconcile.Cache[*storagev1.CSIDriver]
	// usersByNode has the unfinished Pods that have PVCs.
	usersByNode *reconcile.Index[*corev1.Pod]
	reports     *reconcile.Queue[string]
}

func nodeOfClaimUser(pod *corev1.Pod) string {
	if pod == nil || pods.IsFinished(pod) || len(volumes.ClaimNames(pod)) == 0 {
		return ""
	}
	return pod.Spec.NodeName
}

func (k *kubelets) followAttachments() {
	k.attachments = attachments{
		claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](k.rt), volumes: reconcile.CacheOf[*corev1.PersistentVolume](k.rt),
		drivers: reconcile.CacheOf[*storagev1.CSIDriver](k.rt), usersByNode: k.pods.NewIndex(nodeOfClaimUser),
		reports: reconcile.NewQueue(k.rt, "kubelet", k.reportVolumesInUse),
	}
	k.pods.OnChange(func(old, pod *corev1.Pod) {
		// A Pod gets its address once its volumes are mounted, which may be long after it was bound.
		before, after := nodeOfClaimUser(old), nodeOfClaimUser(pod)
		if before != "" && before != after {
			k.attachments.reports.Add(before)
		}
		if after != "" && (before != after || old.Status.PodIP != pod.Status.PodIP) {
			k.attachments.reports.Add(after)
		}
	})
	k.nodes.OnChange(func(old, node *corev1.Node) {
		if old == nil || node == nil {
			return
		}
		if isReachable(node) && !isReachable(old) {
			k.attachments.reports.Add(node.Name)
		}
		before := sets.New(old.Status.VolumesAttached...)
		for _, attached := range node.Status.VolumesAttached {
			if !before.Has(attached) {
				k.waiters.wake(attachmentOf(attached.Name, node.Name))
			}
		}
	})
}

// attachmentOf is what a Pod awaits in order to learn that a disk is attached to its node.
func attachmentOf(disk corev1.UniqueVolumeName, node string) client.Ref {
	return client.Ref{Namespace: node, Name: string(disk)}
}

// disksOf returns those of a Pod's disks that must be attached.
func (a attachments) disksOf(pod *corev1.Pod) (disks []volumes.Disk) {
	for _, name := range volumes.ClaimNames(pod) {
		claim := a.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: name})
		if claim == nil || claim.Status.Phase != corev1.ClaimBound {
			continue
		}
		disk, isCSI := volumes.DiskOf(a.volumes.Get(reconcile.Key{Name: claim.Spec.VolumeName}))
		if isCSI && volumes.NeedsAttaching(a.drivers.Get(reconcile.Key{Name: disk.Driver})) {
			disks = append(disks, disk)
		}
	}
	return disks
}

// hasDisksAttached reports whether the Pod's disks are attached to its node. If not, the Pod is synced again when that may
// have changed. A real kubelet records no Event about this wait.
func (s *podSync) hasDisksAttached() bool {
	if !volumes.HasManagedAttach(s.node) || nodeOfClaimUser(s.pod) == "" {
		return true
	}
	s.rt.Sync() // The PVCs were read live, and may be newer than the caches.
	key := reconcile.KeyOf(s.pod)
	for _, disk := range s.attachments.disksOf(s.pod) {
		if disk.IsAttachedTo(s.node) {
			continue
		}
		s.waiters.add(key, attachmentOf(disk.Name(), s.node.Name))
		s.waiters.add(key, client.Ref{Kind: catalog.For[*storagev1.CSIDriver](), Name: disk.Driver})
		// It may have been attached before the Pod was on the list.
		if node := s.nodes.Get(reconcile.KeyOf(s.node)); node == nil || !disk.IsAttachedTo(node) {
			return false
		}
	}
	return true
}

func (k *kubelets) reportVolumesInUse(ctx context.Context, name string) error {
	node := k.nodes.Get(reconcile.Key{Name: name})
	if !isReachable(node) || !volumes.HasManagedAttach(node) {
		return nil
	}
	names := sets.Set[corev1.UniqueVolumeName]{}
	for _, pod := range k.attachments.usersByNode.Get(name) {
		for _, disk := range k.attachments.disksOf(pod) {
			names.Insert(disk.Name())
		}
	}
	inUse := sets.List(names)
	if slices.Equal(inUse, node.Status.VolumesInUse) {
		return nil
	}
	_, err := client.EditStatus(ctx, k.host(name).client, node, func(live *corev1.Node) bool {
		live.Status.VolumesInUse = inUse
		return true
	})
	return client.IgnoreNotFound(err)
}
