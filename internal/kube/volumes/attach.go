package volumes

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

const (
	// SimulatedDriver is the CSI driver of the simulated provisioner's volumes.
	SimulatedDriver = "simulated.kinship.dev"
	// ManagedAttachAnnotation is on a Node whose volumes the attach-detach controller attaches.
	ManagedAttachAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
	// AttachmentPrefix starts the name of each VolumeAttachment that the attach-detach controller makes.
	AttachmentPrefix = "csi-"

	csiPrefix = "kubernetes.io/csi/"
)

// A Disk is a volume as its CSI driver knows it. Several PVs may name one.
type Disk struct{ Driver, Handle string }

// DiskOf returns the disk of a CSI volume, or of an in-tree one that is migrated to a CSI driver. volume may be nil.
func DiskOf(volume *corev1.PersistentVolume) (Disk, bool) {
	if translator := csitranslation.New(); volume != nil && volume.Spec.CSI == nil && translator.IsPVMigratable(volume) {
		volume, _ = translator.TranslateInTreePVToCSI(klog.Logger{}, volume) // A malformed source has no disk.
	}
	if volume == nil || volume.Spec.CSI == nil {
		return Disk{}, false
	}
	return Disk{volume.Spec.CSI.Driver, volume.Spec.CSI.VolumeHandle}, true
}

// DiskNamed returns the disk that has the name in a Node's status.
func DiskNamed(name corev1.UniqueVolumeName) (Disk, bool) {
	rest, isCSI := strings.CutPrefix(string(name), csiPrefix)
	driver, handle, _ := strings.Cut(rest, "^")
	return Disk{driver, handle}, isCSI
}

// Name returns the disk's name in a Node's volumesAttached and volumesInUse.
func (d Disk) Name() corev1.UniqueVolumeName {
	return corev1.UniqueVolumeName(csiPrefix + d.Driver + "^" + d.Handle)
}

// AttachmentName returns the name of the disk's VolumeAttachment for a node.
func (d Disk) AttachmentName(node string) string {
	return fmt.Sprintf("%s%x", AttachmentPrefix, sha256.Sum256([]byte(d.Handle+d.Driver+node)))
}

// IsAttachedTo reports whether a Node's status lists the disk as attached.
func (d Disk) IsAttachedTo(node *corev1.Node) bool {
	name := d.Name()
	return slices.ContainsFunc(node.Status.VolumesAttached, func(v corev1.AttachedVolume) bool { return v.Name == name })
}

// NeedsAttaching reports whether a driver's volumes are attached before they are mounted. driver is nil if it has no CSIDriver.
func NeedsAttaching(driver *storagev1.CSIDriver) bool {
	return driver == nil || ptr.Deref(driver.Spec.AttachRequired, true)
}

// HasManagedAttach reports whether the attach-detach controller serves a Node, which may be nil.
func HasManagedAttach(node *corev1.Node) bool {
	if node == nil {
		return false
	}
	_, managed := node.Annotations[ManagedAttachAnnotation]
	return managed
}

// MigratedDriver returns the CSI driver that has replaced an in-tree provisioner, or "".
func MigratedDriver(provisioner string) string {
	driver, _ := csitranslation.New().GetCSINameFromInTreeName(provisioner) // It fails for every other name.
	return driver
}
