package volume

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kinds/check"
)

var iscsiName = regexp.MustCompile(`^(iqn\.\d{4}-\d{2}\.[[:alnum:].-]+:[^,;*&$|\s]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})$`)

// validateVendor checks the sources that CSI drivers have replaced.
func validateVendor(at check.At, s *corev1.PersistentVolumeSource) {
	for name, value := range requiredFields(s) {
		at.Child(name).Present(value)
	}
	switch {
	case s.ISCSI != nil:
		if name := s.ISCSI.IQN; name != "" && !iscsiName.MatchString(name) {
			at.Child("iqn").Invalid(name, "must be valid format")
		}
		check.Between(at.Child("lun"), s.ISCSI.Lun, 0, 255)
	case s.FC != nil && (len(s.FC.TargetWWNs) == 0) == (len(s.FC.WWIDs) == 0):
		at.Child("targetWWNs").Required("must specify either targetWWNs or wwids, but not both")
	case s.Flocker != nil && s.Flocker.DatasetName == "" && s.Flocker.DatasetUUID == "":
		at.Required("one of datasetName and datasetUUID is required")
	case s.AzureDisk != nil:
		prefix, form := "https://", "{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"
		if *s.AzureDisk.Kind == corev1.AzureManagedDisk {
			prefix, form = "/subscriptions/", "{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}"
		}
		if uri := s.AzureDisk.DataDiskURI; !strings.HasPrefix(uri, prefix) {
			check.Unsupported(at.Child("diskURI"), uri, prefix+form)
		}
	}
}

func requiredFields(s *corev1.PersistentVolumeSource) map[string]string {
	type fields = map[string]string
	switch {
	case s.AWSElasticBlockStore != nil:
		return fields{"volumeID": s.AWSElasticBlockStore.VolumeID}
	case s.AzureDisk != nil:
		return fields{"diskName": s.AzureDisk.DiskName, "diskURI": s.AzureDisk.DataDiskURI}
	case s.AzureFile != nil:
		return fields{"secretName": s.AzureFile.SecretName, "shareName": s.AzureFile.ShareName}
	case s.CephFS != nil:
		return fields{"monitors": strings.Join(s.CephFS.Monitors, ",")}
	case s.Cinder != nil:
		return fields{"volumeID": s.Cinder.VolumeID}
	case s.FlexVolume != nil:
		return fields{"driver": s.FlexVolume.Driver}
	case s.GCEPersistentDisk != nil:
		return fields{"pdName": s.GCEPersistentDisk.PDName}
	case s.Glusterfs != nil:
		return fields{"endpoints": s.Glusterfs.EndpointsName, "path": s.Glusterfs.Path}
	case s.ISCSI != nil:
		return fields{"targetPortal": s.ISCSI.TargetPortal, "iqn": s.ISCSI.IQN}
	case s.PhotonPersistentDisk != nil:
		return fields{"pdID": s.PhotonPersistentDisk.PdID}
	case s.PortworxVolume != nil:
		return fields{"volumeID": s.PortworxVolume.VolumeID}
	case s.Quobyte != nil:
		return fields{"registry": s.Quobyte.Registry, "volume": s.Quobyte.Volume}
	case s.RBD != nil:
		return fields{"monitors": strings.Join(s.RBD.CephMonitors, ","), "image": s.RBD.RBDImage}
	case s.ScaleIO != nil:
		return fields{"gateway": s.ScaleIO.Gateway, "system": s.ScaleIO.System, "volumeName": s.ScaleIO.VolumeName}
	case s.StorageOS != nil:
		return fields{"volumeName": s.StorageOS.VolumeName}
	case s.VsphereVolume != nil:
		return fields{"volumePath": s.VsphereVolume.VolumePath}
	}
	return nil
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
