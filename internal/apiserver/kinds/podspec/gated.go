package podspec

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/release"
)

// GatedTemplate returns the gated fields of a kind that has none outside its Pod template.
func GatedTemplate[T catalog.Object](rel release.Release, template func(T) *corev1.PodTemplateSpec) rules.GatedFields[T] {
	return rules.Gated(rel, func(gates *rules.Gates, obj T) { DropGated(gates, &template(obj).Spec) })
}

// DropGated visits the fields of a Pod spec that depend on a feature gate.
func DropGated(gates *rules.Gates, spec *corev1.PodSpec) {
	rules.Drop(gates, "HostnameOverride", &spec.HostnameOverride)
	rules.Drop(gates, "GenericWorkload", &spec.SchedulingGroup)
	rules.Drop(gates, "EvictionRequestAPI", &spec.EvictionResponders)
	for i := range spec.InitContainers {
		c := &spec.InitContainers[i]
		dropFromContainer(gates, c, pods.IsSidecar(c))
	}
	for i := range spec.Containers {
		dropFromContainer(gates, &spec.Containers[i], false)
	}
	for i := range spec.EphemeralContainers {
		dropFromContainer(gates, asContainer(&spec.EphemeralContainers[i]), false)
	}
	for i := range spec.Volumes {
		dropFromVolume(gates, &spec.Volumes[i].VolumeSource)
	}
	if slices.ContainsFunc(spec.Volumes, isImageVolume) && gates.Drops("ImageVolume") {
		removeImageVolumes(spec)
	}
}

func dropFromContainer(gates *rules.Gates, c *corev1.Container, isSidecar bool) {
	if !isSidecar {
		rules.Drop(gates, "ContainerRestartRules", &c.RestartPolicy)
	}
	rules.Drop(gates, "ContainerRestartRules", &c.RestartPolicyRules)
	for i := range c.Env {
		if from := c.Env[i].ValueFrom; from != nil {
			rules.Drop(gates, "EnvFiles", &from.FileKeyRef)
		}
	}
	for i := range c.VolumeMounts {
		rules.Drop(gates, "VolumeBindMountOptions", &c.VolumeMounts[i].BindMountOptions)
	}
	for _, probe := range [...]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		if probe == nil {
			continue
		}
		dropFromHTTPGet(gates, probe.HTTPGet)
		if probe.GRPC != nil {
			rules.Drop(gates, "GRPCContainerProbeTLS", &probe.GRPC.Mode)
		}
	}
	if c.Lifecycle == nil {
		return
	}
	for _, hook := range [...]*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
		if hook != nil {
			dropFromHTTPGet(gates, hook.HTTPGet)
		}
	}
	if c.Lifecycle.StopSignal != nil && gates.Drops("ContainerStopSignals") {
		c.Lifecycle.StopSignal = nil
		if *c.Lifecycle == (corev1.Lifecycle{}) {
			c.Lifecycle = nil
		}
	}
}

func dropFromHTTPGet(gates *rules.Gates, get *corev1.HTTPGetAction) {
	if get != nil {
		rules.Drop(gates, "H2CContainerProbe", &get.Protocol)
	}
}

const fileOwnersGate = "AtomicWriteVolumeUserFields"

func dropFromVolume(gates *rules.Gates, v *corev1.VolumeSource) {
	if v.EmptyDir != nil {
		rules.Drop(gates, "EmptyDirVolumeMode", &v.EmptyDir.Mode)
	}
	if v.Secret != nil {
		rules.Drop(gates, fileOwnersGate, &v.Secret.DefaultUser)
		dropKeyOwners(gates, v.Secret.Items)
	}
	if v.ConfigMap != nil {
		rules.Drop(gates, fileOwnersGate, &v.ConfigMap.DefaultUser)
		dropKeyOwners(gates, v.ConfigMap.Items)
	}
	if v.DownwardAPI != nil {
		rules.Drop(gates, fileOwnersGate, &v.DownwardAPI.DefaultUser)
		dropDownwardOwners(gates, v.DownwardAPI.Items)
	}
	if v.Projected != nil {
		rules.Drop(gates, fileOwnersGate, &v.Projected.DefaultUser)
		for i := range v.Projected.Sources {
			dropFromProjection(gates, &v.Projected.Sources[i])
		}
	}
}

func dropFromProjection(gates *rules.Gates, source *corev1.VolumeProjection) {
	rules.Drop(gates, "ClusterTrustBundleProjection", &source.ClusterTrustBundle)
	rules.Drop(gates, "PodCertificateRequest", &source.PodCertificate)
	if source.Secret != nil {
		dropKeyOwners(gates, source.Secret.Items)
	}
	if source.ConfigMap != nil {
		dropKeyOwners(gates, source.ConfigMap.Items)
	}
	if source.DownwardAPI != nil {
		dropDownwardOwners(gates, source.DownwardAPI.Items)
	}
	if source.ServiceAccountToken != nil {
		rules.Drop(gates, fileOwnersGate, &source.ServiceAccountToken.User)
	}
	if source.ClusterTrustBundle != nil {
		rules.Drop(gates, fileOwnersGate, &source.ClusterTrustBundle.User)
	}
	if source.PodCertificate != nil {
		rules.Drop(gates, fileOwnersGate, &source.PodCertificate.User)
	}
}

func dropKeyOwners(gates *rules.Gates, files []corev1.KeyToPath) {
	for i := range files {
		rules.Drop(gates, fileOwnersGate, &files[i].User)
	}
}

func dropDownwardOwners(gates *rules.Gates, files []corev1.DownwardAPIVolumeFile) {
	for i := range files {
		rules.Drop(gates, fileOwnersGate, &files[i].User)
	}
}

func isImageVolume(v corev1.Volume) bool { return v.Image != nil }

// removeImageVolumes removes their mounts too.
func removeImageVolumes(spec *corev1.PodSpec) {
	removed := map[string]bool{}
	for _, v := range spec.Volumes {
		removed[v.Name] = removed[v.Name] || isImageVolume(v)
	}
	spec.Volumes = slices.DeleteFunc(spec.Volumes, isImageVolume)
	for c := range Containers(spec) {
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return removed[mount.Name] })
	}
}
