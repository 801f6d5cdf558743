package rehearsal

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
)

// restoreDisks gives each redacted PV a disk of its own. With the same placeholder as their handle they would all be one disk,
// which can be attached to only one node.
func (r *Rehearsal) restoreDisks() {
	attached := r.attachedDisks()
	for _, obj := range r.snap.OfKind(snapshot.For[*corev1.PersistentVolume]()) {
		volume, _ := r.loaded[obj].(*corev1.PersistentVolume)
		disk, hasDisk := volumes.DiskOf(volume)
		if !hasDisk || !obj.Redacted {
			continue
		}
		if volume.Spec.CSI == nil {
			volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: disk.Driver}}
		}
		volume.Spec.CSI.VolumeHandle = cmp.Or(attached[volume.Name].Handle, volume.Name)
	}
}

// attachedDisks returns the disks that the Nodes list, by the name of the PV that their VolumeAttachments are for.
func (r *Rehearsal) attachedDisks() map[string]volumes.Disk {
	byAttachment := map[string]volumes.Disk{}
	for _, node := range all[*corev1.Node](r) {
		add := func(name corev1.UniqueVolumeName) {
			if disk, ok := volumes.DiskNamed(name); ok {
				byAttachment[disk.AttachmentName(node.Name)] = disk
			}
		}
		for _, name := range node.Status.VolumesInUse {
			add(name)
		}
		for _, attached := range node.Status.VolumesAttached {
			add(attached.Name)
		}
	}
	byVolume := map[string]volumes.Disk{}
	for _, attachment := range all[*storagev1.VolumeAttachment](r) {
		if disk, known := byAttachment[attachment.Name]; known && attachment.Spec.Source.PersistentVolumeName != nil {
			byVolume[*attachment.Spec.Source.PersistentVolumeName] = disk
		}
	}
	return byVolume
}
