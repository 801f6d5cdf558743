package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/reconcile"
)

// csiVolume is one volume of a CSI driver. For a PVC that has no PV yet, the handle is the PVC's key.
type csiVolume struct {
	driver, handle string
	unbound        bool
}

// nodeVolumeLimits keeps a node within the number of volumes that its CSINode allows for each driver.
func (a *attempt) nodeVolumeLimits() (hooks, *rejection) {
	if len(a.volumes) == 0 {
		return hooks{}, nil
	}
	wanted := a.storage.csiVolumes(reconcile.KeyOf(a.pod), a.volumes)
	if len(wanted) == 0 {
		return hooks{}, nil
	}
	return hooks{filter: func(n *nodeInfo) *rejection {
		var installed []storagev1.CSINodeDriver
		if csiNode := a.storage.csiNodes.Get(reconcile.Key{Name: n.name}); csiNode != nil {
			installed = csiNode.Spec.Drivers
		}
		for _, v := range wanted {
			missing := !slices.ContainsFunc(installed, func(d storagev1.CSINodeDriver) bool { return d.Name == v.driver })
			if missing && a.mustBeInstalled(v.driver) {
				return reject(v.driver+" CSI driver is not installed on the node", podLeft|storageChanged)
			}
		}
		exceeded := slices.ContainsFunc(installed, func(d storagev1.CSINodeDriver) bool { return a.storage.exceeds(n, d, wanted) })
		return rejectIf(exceeded, "node(s) exceed max volume count", podLeft|storageChanged)
	}}, nil
}

func (a *attempt) mustBeInstalled(name string) bool {
	driver := a.storage.drivers.Get(reconcile.Key{Name: name})
	return driver != nil && ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false) && a.rt.Release().Enabled("VolumeLimitScaling")
}

// exceeds reports whether the wanted volumes would take a node over a driver's limit.
func (c *storageCaches) exceeds(n *nodeInfo, driver storagev1.CSINodeDriver, wanted []csiVolume) bool {
	isDrivers := func(v csiVolume) bool { return v.driver == driver.Name }
	if driver.Allocatable == nil || driver.Allocatable.Count == nil || !slices.ContainsFunc(wanted, isDrivers) {
		return false
	}
	used := map[csiVolume]bool{}
	for p := range n.podsWithVolumes {
		for _, v := range c.csiVolumes(p.key, p.volumes) {
			if isDrivers(v) {
				used[v] = true
			}
		}
	}
	added := 0
	for _, v := range wanted {
		if isDrivers(v) && !used[v] {
			added++
		}
	}
	// A volume that no Pod uses any more counts until it is detached.
	for _, attachment := range c.attachmentsOfNode.Get(n.name) {
		pv := c.volume(ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""))
		if attachment.Spec.Attacher == driver.Name && pv != nil && pv.Spec.CSI != nil {
			used[csiVolume{driver: driver.Name, handle: pv.Spec.CSI.VolumeHandle}] = true
		}
	}
	return added > 0 && len(used)+added > int(*driver.Allocatable.Count)
}

// csiVolumes returns the distinct CSI volumes behind a Pod's volumes.
func (c *storageCaches) csiVolumes(pod reconcile.Key, volumes []corev1.Volume) (found []csiVolume) {
	for i := range volumes {
		if v := c.csiVolume(pod, &volumes[i]); v.driver != "" && !slices.Contains(found, v) {
			found = append(found, v)
		}
	}
	return found
}

// csiVolume has no driver if the volume is not a CSI volume, and has not been migrated to one.
func (c *storageCaches) csiVolume(pod reconcile.Key, v *corev1.Volume) csiVolume {
	translator := csitranslation.New()
	var pv *corev1.PersistentVolume
	if isMigratedDisk(v) {
		// The translators modify what they are given. A volume that does not translate is not counted.
		pv, _ = translator.TranslateInTreeInlineVolumeToCSI(klog.Logger{}, v.DeepCopy(), pod.Namespace)
	} else if _, claim := c.claimOf(pod, v); claim != nil {
		pv = c.volume(claim.Spec.VolumeName)
		if class := c.classOf(claim); pv == nil && class != nil {
			driver, err := translator.GetCSINameFromInTreeName(class.Provisioner)
			if err != nil {
				driver = class.Provisioner
			}
			return csiVolume{driver, reconcile.KeyOf(claim).String(), true}
		}
		if pv != nil && isMigratedVolume(pv) {
			pv, _ = translator.TranslateInTreePVToCSI(klog.Logger{}, pv)
		}
	}
	if pv == nil || pv.Spec.CSI == nil {
		return csiVolume{}
	}
	return csiVolume{driver: pv.Spec.CSI.Driver, handle: pv.Spec.CSI.VolumeHandle}
}

// isMigratedDisk reports whether an inline volume is of an in-tree type that counts towards a CSI driver's limit.
func isMigratedDisk(v *corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
}

// isMigratedVolume is isMigratedDisk for a PV.
func isMigratedVolume(pv *corev1.PersistentVolume) bool {
	v := &pv.Spec
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
}
