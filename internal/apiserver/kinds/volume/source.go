package volume

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

func defaultSource(source *corev1.PersistentVolumeSource) {
	if s := source.HostPath; s != nil {
		s.Type = cmp.Or(s.Type, new(corev1.HostPathUnset))
	}
	if s := source.ISCSI; s != nil {
		s.ISCSIInterface = cmp.Or(s.ISCSIInterface, "default")
	}
	if s := source.RBD; s != nil {
		s.RBDPool, s.RadosUser, s.Keyring = cmp.Or(s.RBDPool, "rbd"), cmp.Or(s.RadosUser, "admin"), cmp.Or(s.Keyring, "/etc/ceph/keyring")
	}
	if s := source.ScaleIO; s != nil {
		s.StorageMode, s.FSType = cmp.Or(s.StorageMode, "ThinProvisioned"), cmp.Or(s.FSType, "xfs")
	}
	if s := source.AzureDisk; s != nil {
		s.CachingMode = cmp.Or(s.CachingMode, new(corev1.AzureDataDiskCachingReadWrite))
		s.Kind = cmp.Or(s.Kind, new(corev1.AzureSharedBlobDisk))
		s.FSType, s.ReadOnly = cmp.Or(s.FSType, new("ext4")), cmp.Or(s.ReadOnly, new(false))
	}
}

// sourceOrder lists the volume source fields in Kubernetes' order, which decides the one that an error names.
var sourceOrder = []struct{ field, name string }{
	{"HostPath", "hostPath"}, {"GCEPersistentDisk", "gcePersistentDisk"}, {"AWSElasticBlockStore", "awsElasticBlockStore"},
	{"Glusterfs", "glusterfs"}, {"Flocker", "flocker"}, {"NFS", "nfs"}, {"RBD", "rbd"}, {"Quobyte", "quobyte"}, {"CephFS", "cephFS"},
	{"ISCSI", "iscsi"}, {"Cinder", "cinder"}, {"FC", "fc"}, {"FlexVolume", "flexVolume"}, {"AzureFile", "azureFile"},
	{"VsphereVolume", "vsphereVolume"}, {"PhotonPersistentDisk", "photonPersistentDisk"}, {"PortworxVolume", "portworxVolume"},
	{"AzureDisk", "azureDisk"}, {"ScaleIO", "scaleIO"}, {"Local", "local"}, {"StorageOS", "storageos"}, {"CSI", "csi"},
}

// validateSource checks that a PV has exactly one volume source, and validates that source.
func validateSource(at check.At, volumeName string, spec *corev1.PersistentVolumeSpec) {
	found := false
	for _, source := range sourceOrder {
		switch value := reflect.ValueOf(&spec.PersistentVolumeSource).Elem().FieldByName(source.field); {
		case value.IsNil():
		case found && source.name != "flexVolume": // Kubernetes lets this one follow another.
			at.Child(source.name).Forbidden("may not specify more than 1 volume type")
		default:
			found = true
			var alone corev1.PersistentVolumeSource
			reflect.ValueOf(&alone).Elem().FieldByName(source.field).Set(value)
			validateDriver(at, volumeName, &alone)
			if alone.Local != nil && spec.NodeAffinity == nil {
				at.Child("nodeAffinity").Required("Local volume requires node affinity")
			}
		}
	}
	if !found {
		at.Required("must specify a volume type")
	}
}

func validateDriver(spec check.At, volumeName string, s *corev1.PersistentVolumeSource) {
	switch {
	case s.HostPath != nil:
		podspec.ValidateHostPath(spec.Child("hostPath"), s.HostPath)
	case s.CSI != nil:
		validateCSI(spec.Child("csi"), s.CSI)
	case s.Local != nil:
		validatePath(spec.Child("local", "path"), s.Local.Path)
	case s.NFS != nil:
		podspec.ValidateNFS(spec.Child("nfs"), s.NFS)
	default:
		validateVendor(spec, volumeName, s)
	}
}

func validatePath(at check.At, value string) {
	if at.Present(value) && slices.Contains(strings.Split(value, "/"), "..") {
		at.Invalid(value, "must not contain '..'")
	}
}

func validateCSI(at check.At, source *corev1.CSIPersistentVolumeSource) {
	at.Child("driver").CSIDriverName(source.Driver)
	at.Child("volumeHandle").Present(source.VolumeHandle)
	secret := func(name string, ref *corev1.SecretReference) {
		if ref == nil {
			return
		}
		if at := at.Child(name, "name"); at.Present(ref.Name) {
			at.DNSSubdomain(ref.Name)
		}
		if at := at.Child(name, "namespace"); at.Present(ref.Namespace) {
			at.DNSLabel(ref.Namespace)
		}
	}
	secret("controllerPublishSecretRef", source.ControllerPublishSecretRef)
	secret("controllerExpandSecretRef", source.ControllerExpandSecretRef)
	secret("nodePublishSecretRef", source.NodePublishSecretRef)
	secret("nodeExpandSecretRef", source.NodeExpandSecretRef)
}
