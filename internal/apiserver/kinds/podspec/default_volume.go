package podspec

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/kube/release"
)

const defaultTokenSeconds = 3600

func defaultVolume(rel release.Release, v *corev1.VolumeSource) {
	if *v == (corev1.VolumeSource{}) {
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	if v.HostPath != nil {
		FillPointer(&v.HostPath.Type, corev1.HostPathUnset)
	}
	if v.Secret != nil {
		FillPointer(&v.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	}
	if v.ConfigMap != nil {
		FillPointer(&v.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	}
	if v.DownwardAPI != nil {
		FillPointer(&v.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
		defaultDownwardFiles(v.DownwardAPI.Items)
	}
	if v.Projected != nil {
		defaultProjected(v.Projected)
	}
	if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
		claimspec.Default(&v.Ephemeral.VolumeClaimTemplate.Spec)
	}
	if v.Image != nil && v.Image.PullPolicy == "" && rel.Enabled("ImageVolume") {
		v.Image.PullPolicy = pullPolicyFor(v.Image.Reference)
	}
	defaultVendorVolume(v)
}

func defaultProjected(volume *corev1.ProjectedVolumeSource) {
	FillPointer(&volume.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	for _, source := range volume.Sources {
		if source.DownwardAPI != nil {
			defaultDownwardFiles(source.DownwardAPI.Items)
		}
		if source.ServiceAccountToken != nil {
			FillPointer(&source.ServiceAccountToken.ExpirationSeconds, defaultTokenSeconds)
		}
	}
}

func defaultDownwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

func defaultVendorVolume(v *corev1.VolumeSource) {
	if v.ISCSI != nil {
		Fill(&v.ISCSI.ISCSIInterface, "default")
	}
	if v.RBD != nil {
		Fill(&v.RBD.RBDPool, "rbd")
		Fill(&v.RBD.RadosUser, "admin")
		Fill(&v.RBD.Keyring, "/etc/ceph/keyring")
	}
	if v.ScaleIO != nil {
		Fill(&v.ScaleIO.StorageMode, "ThinProvisioned")
		Fill(&v.ScaleIO.FSType, "xfs")
	}
	if disk := v.AzureDisk; disk != nil {
		FillPointer(&disk.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		FillPointer(&disk.Kind, corev1.AzureSharedBlobDisk)
		FillPointer(&disk.FSType, "ext4")
		FillPointer(&disk.ReadOnly, false)
	}
}
