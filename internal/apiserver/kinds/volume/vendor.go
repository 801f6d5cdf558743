package volume

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

// validateVendor checks the in-tree sources that CSI drivers have replaced. They follow the rules of a Pod's
// volumes, with extra rules for the fields that only a PV has.
func validateVendor(spec check.At, name string, s *corev1.PersistentVolumeSource) {
	podspec.ValidateVendorSource(spec, &corev1.Volume{VolumeSource: asInPod(s)})
	switch {
	case s.ISCSI != nil:
		validateISCSI(spec.Child("iscsi"), name, s.ISCSI)
	case s.Glusterfs != nil && s.Glusterfs.EndpointsNamespace != nil:
		if at, namespace := spec.Child("glusterfs", "endpointsNamespace"), *s.Glusterfs.EndpointsNamespace; namespace == "" {
			at.Invalid(namespace, "if the endpointnamespace is set, it must be a valid namespace name")
		} else {
			at.DNSLabel(namespace)
		}
	case s.AzureFile != nil && s.AzureFile.SecretNamespace != nil:
		spec.Child("azureFile", "secretNamespace").Present(*s.AzureFile.SecretNamespace)
	case s.Cinder != nil && s.Cinder.SecretRef != nil:
		requireSecret(spec.Child("cinder"), s.Cinder.SecretRef.Namespace, s.Cinder.SecretRef.Name)
	case s.StorageOS != nil && s.StorageOS.SecretRef != nil:
		requireSecret(spec.Child("storageos"), s.StorageOS.SecretRef.Namespace, s.StorageOS.SecretRef.Name)
	}
}

func requireSecret(source check.At, namespace, name string) {
	source.Child("secretRef", "name").Present(name)
	source.Child("secretRef", "namespace").Present(namespace)
}

func validateISCSI(at check.At, volumeName string, s *corev1.ISCSIPersistentVolumeSource) {
	at.Child("targetPortal").Present(s.TargetPortal)
	if at.Child("iqn").Present(s.IQN) && !podspec.IsISCSIName(s.IQN) {
		at.Child("iqn").Invalid(s.IQN, "must be valid format")
	}
	check.Between(at.Child("lun"), s.Lun, 0, 255)
	if s.SecretRef != nil {
		at.Child("secretRef", "name").Present(s.SecretRef.Name)
	} else if s.DiscoveryCHAPAuth || s.SessionCHAPAuth {
		at.Child("secretRef").Required("")
	}
	if s.InitiatorName == nil {
		return
	}
	if !podspec.IsISCSIName(*s.InitiatorName) {
		at.Child("initiatorname").Invalid(*s.InitiatorName, "must be valid format")
	}
	if len(volumeName+":"+s.TargetPortal) > 64 {
		at.Child("targetportal").Invalid(s.TargetPortal, podspec.ISCSINameTooLong)
	}
}

// asInPod returns those fields of a vendor's source that have the same rules in a Pod.
func asInPod(s *corev1.PersistentVolumeSource) corev1.VolumeSource {
	v := corev1.VolumeSource{
		AWSElasticBlockStore: s.AWSElasticBlockStore, AzureDisk: s.AzureDisk, FC: s.FC, Flocker: s.Flocker,
		GCEPersistentDisk: s.GCEPersistentDisk, PhotonPersistentDisk: s.PhotonPersistentDisk, PortworxVolume: s.PortworxVolume,
		Quobyte: s.Quobyte, VsphereVolume: s.VsphereVolume,
	}
	switch {
	case s.AzureFile != nil:
		v.AzureFile = &corev1.AzureFileVolumeSource{SecretName: s.AzureFile.SecretName, ShareName: s.AzureFile.ShareName}
	case s.CephFS != nil:
		v.CephFS = &corev1.CephFSVolumeSource{Monitors: s.CephFS.Monitors}
	case s.Cinder != nil:
		v.Cinder = &corev1.CinderVolumeSource{VolumeID: s.Cinder.VolumeID}
	case s.FlexVolume != nil:
		v.FlexVolume = &corev1.FlexVolumeSource{Driver: s.FlexVolume.Driver, Options: s.FlexVolume.Options}
	case s.Glusterfs != nil:
		v.Glusterfs = &corev1.GlusterfsVolumeSource{EndpointsName: s.Glusterfs.EndpointsName, Path: s.Glusterfs.Path}
	case s.RBD != nil:
		v.RBD = &corev1.RBDVolumeSource{CephMonitors: s.RBD.CephMonitors, RBDImage: s.RBD.RBDImage}
	case s.ScaleIO != nil:
		v.ScaleIO = &corev1.ScaleIOVolumeSource{Gateway: s.ScaleIO.Gateway, System: s.ScaleIO.System, VolumeName: s.ScaleIO.VolumeName}
	case s.StorageOS != nil:
		v.StorageOS = &corev1.StorageOSVolumeSource{VolumeName: s.StorageOS.VolumeName, VolumeNamespace: s.StorageOS.VolumeNamespace}
	}
	return v
}

// takesOptionsByAnnotation reports whether a source supports the deprecated mount-options annotation.
func takesOptionsByAnnotation(s *corev1.PersistentVolumeSource) bool {
	return s.GCEPersistentDisk != nil || s.AWSElasticBlockStore != nil || s.Glusterfs != nil || s.NFS != nil || s.RBD != nil ||
		s.Quobyte != nil || s.CephFS != nil || s.ISCSI != nil || s.Cinder != nil || s.AzureFile != nil || s.VsphereVolume != nil ||
		s.AzureDisk != nil || s.PhotonPersistentDisk != nil
}

// retirement returns the warning about a source that no kubelet mounts any longer.
func retirement(s *corev1.PersistentVolumeSource) string {
	for warning, applies := range map[string]bool{
		"spec.cephfs: deprecated in v1.28, non-functional in v1.31+":               s.CephFS != nil,
		"spec.glusterfs: deprecated in v1.25, non-functional in v1.26+":            s.Glusterfs != nil,
		"spec.photonPersistentDisk: deprecated in v1.11, non-functional in v1.16+": s.PhotonPersistentDisk != nil,
		"spec.rbd: deprecated in v1.28, non-functional in v1.31+":                  s.RBD != nil,
		"spec.scaleIO: deprecated in v1.16, non-functional in v1.22+":              s.ScaleIO != nil,
		"spec.storageOS: deprecated in v1.22, non-functional in v1.25+":            s.StorageOS != nil,
	} {
		if applies {
			return warning
		}
	}
	return ""
}
