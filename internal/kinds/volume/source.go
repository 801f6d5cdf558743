package volume

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kinds/check"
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

// validateSource checks that a volume has exactly one source, and what that source says.
func validateSource(spec check.At, volumeName string, source *corev1.PersistentVolumeSource) {
	// Kubernetes takes hostPath for the one that was meant, and otherwise the first.
	found := source.HostPath != nil
	if found {
		validateHostPath(spec.Child("hostPath"), source.HostPath)
	}
	for field, value := range reflect.ValueOf(source).Elem().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case value.IsNil() || name == "hostPath":
		case found:
			spec.Child(name).Forbidden("may not specify more than 1 volume type")
		default:
			found = true
			var alone corev1.PersistentVolumeSource
			reflect.ValueOf(&alone).Elem().FieldByIndex(field.Index).Set(value)
			validateDriver(spec, volumeName, &alone)
		}
	}
	if !found {
		spec.Required("must specify a volume type")
	}
}

func validateDriver(spec check.At, volumeName string, s *corev1.PersistentVolumeSource) {
	switch {
	case s.CSI != nil:
		validateCSI(spec.Child("csi"), s.CSI)
	case s.Local != nil:
		validatePath(spec.Child("local", "path"), s.Local.Path)
	case s.NFS != nil:
		at := spec.Child("nfs")
		at.Child("server").Present(s.NFS.Server)
		if at.Child("path").Present(s.NFS.Path); !path.IsAbs(s.NFS.Path) {
			at.Child("path").Invalid(s.NFS.Path, "must be an absolute path")
		}
	default:
		validateVendor(spec, volumeName, s)
	}
}

func validateHostPath(at check.At, source *corev1.HostPathVolumeSource) {
	validatePath(at.Child("path"), source.Path)
	check.OneOfIfSet(at.Child("type"), source.Type, corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev,
		corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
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
