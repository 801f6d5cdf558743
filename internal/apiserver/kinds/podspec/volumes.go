package podspec

import (
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
)

const onlyOneVolumeType = "may not specify more than 1 volume type"

func (s *scope) validateVolumes(list check.At) {
	for i := range s.spec.Volumes {
		at, volume := list.Index(i), &s.spec.Volumes[i]
		before := at.ErrorCount()
		s.validateVolumeSource(at, volume)
		if name := at.Child("name"); name.Present(volume.Name) {
			name.DNSLabel(volume.Name)
		}
		if s.volumes[volume.Name] != nil {
			at.Child("name").Duplicate(volume.Name)
		}
		if at.ErrorCount() == before {
			s.volumes[volume.Name] = &volume.VolumeSource
		}
		if claim := volume.PersistentVolumeClaim; claim != nil && s.createsClaim(claim.ClaimName) {
			const detail = "must not reference a PVC that gets created for an ephemeral volume"
			at.Child("persistentVolumeClaim", "claimName").Invalid(claim.ClaimName, detail)
		}
	}
}

func (s *scope) createsClaim(name string) bool {
	for i := range s.spec.Volumes {
		if volume := &s.spec.Volumes[i]; volume.Ephemeral != nil && s.pod != nil && s.pod.Name+"-"+volume.Name == name {
			return true
		}
	}
	return false
}

// validateVolumeSource tries the volume types in Kubernetes' order, which decides the type that an error names.
func (s *scope) validateVolumeSource(at check.At, v *corev1.Volume) {
	source := choice{at: at, excess: onlyOneVolumeType}
	if source.takes("emptyDir", v.EmptyDir != nil) && v.EmptyDir.SizeLimit != nil && v.EmptyDir.SizeLimit.Sign() < 0 {
		at.Child("emptyDir", "sizeLimit").Forbidden("SizeLimit field must be a valid resource quantity")
	}
	if source.takes("hostPath", v.HostPath != nil) {
		ValidateHostPath(at.Child("hostPath"), v.HostPath)
	}
	if source.takes("gitRepo", v.GitRepo != nil) {
		at.Child("gitRepo", "repository").Present(v.GitRepo.Repository)
		validateDescending(at.Child("gitRepo", "directory"), v.GitRepo.Directory)
	}
	validateCloudDisks(&source, v)
	if source.takes("secret", v.Secret != nil) {
		at.Child("secret", "secretName").Present(v.Secret.SecretName)
		validateKeyFiles(at.Child("secret"), v.Secret.DefaultMode, v.Secret.Items)
	}
	if source.takes("nfs", v.NFS != nil) {
		ValidateNFS(at.Child("nfs"), v.NFS)
	}
	validateNetworkStorage(&source, v)
	if source.takes("persistentVolumeClaim", v.PersistentVolumeClaim != nil) {
		at.Child("persistentVolumeClaim", "claimName").Present(v.PersistentVolumeClaim.ClaimName)
	}
	validateClusterStorage(&source, v)
	// Kubernetes misspells this one when it is a second source.
	if source.takes("downwarAPI", v.DownwardAPI != nil) {
		validateMode(at.Child("downwardAPI", "defaultMode"), v.DownwardAPI.DefaultMode)
		for i := range v.DownwardAPI.Items {
			validateDownwardFile(at.Child("downwardAPI"), &v.DownwardAPI.Items[i])
		}
	}
	if source.takes("fc", v.FC != nil) {
		validateFibreChannel(at.Child("fc"), v.FC)
	}
	if source.takes("flexVolume", v.FlexVolume != nil) {
		validateFlex(at.Child("flexVolume"), v.FlexVolume)
	}
	if source.takes("configMap", v.ConfigMap != nil) {
		at.Child("configMap", "name").Present(v.ConfigMap.Name)
		validateKeyFiles(at.Child("configMap"), v.ConfigMap.DefaultMode, v.ConfigMap.Items)
	}
	validateVendorStorage(&source, v)
	if source.takes("projected", v.Projected != nil) {
		validateProjected(at.Child("projected"), v.Projected)
	}
	if source.takes("scaleIO", v.ScaleIO != nil) {
		at.Child("scaleIO", "gateway").Present(v.ScaleIO.Gateway)
		at.Child("scaleIO", "system").Present(v.ScaleIO.System)
		at.Child("scaleIO", "volumeName").Present(v.ScaleIO.VolumeName)
	}
	if source.takes("csi", v.CSI != nil) {
		at.Child("csi", "driver").CSIDriverName(v.CSI.Driver)
		if name, ref := at.Child("csi", "nodePublishSecretRef", "name"), v.CSI.NodePublishSecretRef; ref != nil && name.Present(ref.Name) {
			at.Child("csi", "name").DNSSubdomain(ref.Name)
		}
	}
	if source.takes("ephemeral", v.Ephemeral != nil) {
		s.validateEphemeralVolume(at, v)
	}
	if source.takes("image", v.Image != nil) {
		if s.pod != nil || at.Release().AtLeast(37) {
			at.Child("image", "reference").Ratcheted().Present(v.Image.Reference)
		}
		validatePullPolicy(at.Child("image", "pullPolicy"), v.Image.PullPolicy)
	}
}

// ValidateHostPath checks the source of a Pod's volume, or of a PersistentVolume.
func ValidateHostPath(at check.At, volume *corev1.HostPathVolumeSource) {
	if !at.Child("path").Present(volume.Path) {
		return
	}
	validateNoBacksteps(at.Child("path"), volume.Path)
	check.OneOfIfSet(at.Child("type"), volume.Type, corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev,
		corev1.HostPathDirectory, corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
}

// ValidateNFS checks the source of a Pod's volume, or of a PersistentVolume.
func ValidateNFS(at check.At, volume *corev1.NFSVolumeSource) {
	at.Child("server").Present(volume.Server)
	at.Child("path").Present(volume.Path)
	if !path.IsAbs(volume.Path) {
		at.Child("path").Invalid(volume.Path, "must be an absolute path")
	}
}

func (s *scope) validateEphemeralVolume(volume check.At, v *corev1.Volume) {
	if s.pod != nil && s.pod.Name != "" && v.Name != "" {
		claim := s.pod.Name + "-" + v.Name
		for _, problem := range validation.IsDNS1123Subdomain(claim) {
			volume.Child("name").Invalid(v.Name, fmt.Sprintf("PVC name %q: %s", claim, problem))
		}
	}
	at, template := volume.Child("ephemeral", "volumeClaimTemplate"), v.Ephemeral.VolumeClaimTemplate
	if template == nil {
		at.Required("")
		return
	}
	at.Child("metadata").TemplateMetadata(&template.ObjectMeta)
	claimspec.Validate(at.Child("spec"), &template.Spec)
}
