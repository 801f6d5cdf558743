package podspec

import (
	"net"
	"regexp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// maxByte bounds partition and logical unit numbers.
const maxByte = 255

var iscsiNamePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(iqn\.\d{4}-\d\d\.[-.[:alnum:]]+:[^,;*&$|\s]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})$`)
})

// ISCSINameTooLong is the error detail for an iSCSI volume whose name and portal are too long for an interface name.
const ISCSINameTooLong = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters " +
	"if iscsi.initiatorName is specified."

// IsISCSIName reports whether a name is valid for an iSCSI target or initiator.
func IsISCSIName(name string) bool { return iscsiNamePattern().MatchString(name) }

// ValidateVendorSource checks a volume's source, if it is one of those that CSI drivers have replaced.
func ValidateVendorSource(at check.At, v *corev1.Volume) { (&scope{}).validateVolumeSource(at, v) }

func validateCloudDisks(source *choice, v *corev1.Volume) {
	validateDisk := func(at check.At, idField, id string, partition int32) {
		at.Child(idField).Present(id)
		if partition != 0 {
			check.Between(at.Child("partition"), partition, 1, maxByte)
		}
	}
	if disk := v.GCEPersistentDisk; source.takes("gcePersistentDisk", disk != nil) {
		validateDisk(source.at.Child("persistentDisk"), "pdName", disk.PDName, disk.Partition)
	}
	if disk := v.AWSElasticBlockStore; source.takes("awsElasticBlockStore", disk != nil) {
		validateDisk(source.at.Child("awsElasticBlockStore"), "volumeID", disk.VolumeID, disk.Partition)
	}
}

func validateNetworkStorage(source *choice, v *corev1.Volume) {
	at := source.at
	if source.takes("iscsi", v.ISCSI != nil) {
		validateISCSI(at.Child("iscsi"), v.ISCSI)
		if v.ISCSI.InitiatorName != nil && len(v.Name+":"+v.ISCSI.TargetPortal) > 64 {
			at.Child("name").Invalid(v.Name, ISCSINameTooLong)
		}
	}
	if source.takes("glusterfs", v.Glusterfs != nil) {
		at.Child("glusterfs", "endpoints").Present(v.Glusterfs.EndpointsName)
		at.Child("glusterfs", "path").Present(v.Glusterfs.Path)
	}
	if source.takes("flocker", v.Flocker != nil) {
		validateFlocker(at.Child("flocker"), v.Flocker)
	}
}

func validateClusterStorage(source *choice, v *corev1.Volume) {
	at := source.at
	if source.takes("rbd", v.RBD != nil) {
		if len(v.RBD.CephMonitors) == 0 {
			at.Child("rbd", "monitors").Required("")
		}
		at.Child("rbd", "image").Present(v.RBD.RBDImage)
	}
	if source.takes("cinder", v.Cinder != nil) {
		at.Child("cinder", "volumeID").Present(v.Cinder.VolumeID)
		validateSecretRef(at.Child("cinder"), v.Cinder.SecretRef)
	}
	if source.takes("cephFS", v.CephFS != nil) {
		if len(v.CephFS.Monitors) == 0 {
			at.Child("cephfs", "monitors").Required("")
		}
	}
	if source.takes("quobyte", v.Quobyte != nil) {
		validateQuobyte(at.Child("quobyte"), v.Quobyte)
	}
}

func validateISCSI(at check.At, volume *corev1.ISCSIVolumeSource) {
	at.Child("targetPortal").Present(volume.TargetPortal)
	if at.Child("iqn").Present(volume.IQN) {
		validateISCSIName(at.Child("iqn"), volume.IQN)
	}
	check.Between(at.Child("lun"), volume.Lun, 0, maxByte)
	if (volume.DiscoveryCHAPAuth || volume.SessionCHAPAuth) && volume.SecretRef == nil {
		at.Child("secretRef").Required("")
	}
	if volume.InitiatorName != nil {
		validateISCSIName(at.Child("initiatorname"), *volume.InitiatorName)
	}
}

func validateISCSIName(at check.At, name string) {
	switch {
	case IsISCSIName(name):
	case strings.HasPrefix(name, "iqn"), strings.HasPrefix(name, "eui"), strings.HasPrefix(name, "naa"):
		at.Invalid(name, "must be valid format")
	default:
		at.Invalid(name, "must be valid format starting with iqn, eui, or naa")
	}
}

func validateFibreChannel(at check.At, volume *corev1.FCVolumeSource) {
	if len(volume.TargetWWNs) == 0 {
		if len(volume.WWIDs) == 0 {
			at.Child("targetWWNs").Required("must specify either targetWWNs or wwids, but not both")
		}
		return
	}
	if len(volume.WWIDs) > 0 {
		at.Child("targetWWNs").Invalid(volume.TargetWWNs, "targetWWNs and wwids can not be specified simultaneously")
	}
	if volume.Lun == nil {
		at.Child("lun").Required("lun is required if targetWWNs is specified")
	} else {
		check.Between(at.Child("lun"), *volume.Lun, 0, maxByte)
	}
}

func validateVendorStorage(source *choice, v *corev1.Volume) {
	at := source.at
	if source.takes("azureFile", v.AzureFile != nil) {
		at.Child("azureFile", "secretName").Present(v.AzureFile.SecretName)
		at.Child("azureFile", "shareName").Present(v.AzureFile.ShareName)
	}
	if source.takes("vsphereVolume", v.VsphereVolume != nil) {
		at.Child("vsphereVolume", "volumePath").Present(v.VsphereVolume.VolumePath)
	}
	if source.takes("photonPersistentDisk", v.PhotonPersistentDisk != nil) {
		at.Child("photonPersistentDisk", "pdID").Present(v.PhotonPersistentDisk.PdID)
	}
	if source.takes("portworxVolume", v.PortworxVolume != nil) {
		at.Child("portworxVolume", "volumeID").Present(v.PortworxVolume.VolumeID)
	}
	if source.takes("azureDisk", v.AzureDisk != nil) {
		validateAzureDisk(at.Child("azureDisk"), v.AzureDisk)
	}
	if source.takes("storageos", v.StorageOS != nil) {
		validateStorageOS(at.Child("storageos"), v.StorageOS)
	}
}

func validateSecretRef(volume check.At, ref *corev1.LocalObjectReference) {
	if ref != nil {
		volume.Child("secretRef", "name").Present(ref.Name)
	}
}

func validateFlocker(at check.At, volume *corev1.FlockerVolumeSource) {
	switch countTrue(volume.DatasetName != "", volume.DatasetUUID != "") {
	case 0:
		at.Required("one of datasetName and datasetUUID is required")
	case 2:
		at.Invalid("resource", "datasetName and datasetUUID can not be specified simultaneously")
	}
	if strings.Contains(volume.DatasetName, "/") {
		at.Child("datasetName").Invalid(volume.DatasetName, "must not contain '/'")
	}
}

func validateQuobyte(at check.At, volume *corev1.QuobyteVolumeSource) {
	const form = "must be a host:port pair or multiple pairs separated by commas"
	switch {
	case volume.Registry == "":
		at.Child("registry").Required(form)
	case len(volume.Tenant) > 64:
		at.Child("tenant").Required("must be a UUID and may not exceed a length of 64 characters")
	default:
		for address := range strings.SplitSeq(volume.Registry, ",") {
			if _, _, err := net.SplitHostPort(address); err != nil {
				at.Child("registry").Invalid(volume.Registry, form)
			}
		}
	}
	at.Child("volume").Present(volume.Volume)
}

func validateFlex(at check.At, volume *corev1.FlexVolumeSource) {
	at.Child("driver").Present(volume.Driver)
	for key := range volume.Options {
		domain, _, _ := strings.Cut(strings.ToLower("."+key), "/")
		if strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io") {
			at.Child("options").Key(key).Invalid(key, "kubernetes.io and k8s.io namespaces are reserved")
		}
	}
}

func validateAzureDisk(at check.At, disk *corev1.AzureDiskVolumeSource) {
	at.Child("diskName").Present(disk.DiskName)
	at.Child("diskURI").Present(disk.DataDiskURI)
	check.OneOfIfSet(at.Child("cachingMode"), disk.CachingMode,
		corev1.AzureDataDiskCachingNone, corev1.AzureDataDiskCachingReadOnly, corev1.AzureDataDiskCachingReadWrite)
	check.OneOfIfSet(at.Child("kind"), disk.Kind, corev1.AzureDedicatedBlobDisk, corev1.AzureManagedDisk, corev1.AzureSharedBlobDisk)
	prefix, form := "https://", "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"
	if is(disk.Kind, corev1.AzureManagedDisk) {
		prefix, form = "/subscriptions/", "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}"
	}
	if !strings.HasPrefix(disk.DataDiskURI, prefix) {
		check.Unsupported(at.Child("diskURI"), disk.DataDiskURI, form)
	}
}

func validateStorageOS(at check.At, volume *corev1.StorageOSVolumeSource) {
	if name := at.Child("volumeName"); name.Present(volume.VolumeName) {
		name.DNSLabel(volume.VolumeName)
	}
	if volume.VolumeNamespace != "" {
		at.Child("volumeNamespace").DNSLabel(volume.VolumeNamespace)
	}
	validateSecretRef(at, volume.SecretRef)
}
