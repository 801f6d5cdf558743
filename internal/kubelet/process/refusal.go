//go:build linux

package process

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/process/probe"
)

// Refusal says how a Pod would reach out of its sandbox, or nothing. What an ephemeral container asks for refuses only that container.
func (r *Runtime) Refusal(object *corev1.Pod, own *corev1.Container) string {
	spec, asked := &object.Spec, ""
	switch {
	case spec.HostNetwork:
		asked = "hostNetwork"
	case spec.HostPID:
		asked = "hostPID"
	case spec.HostIPC:
		asked = "hostIPC"
	}
	if i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }); i >= 0 {
		asked = cmp.Or(asked, fmt.Sprintf("hostPath, in the volume %q", spec.Volumes[i].Name))
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers, []corev1.Container{*own}) {
		if c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false) {
			asked = cmp.Or(asked, fmt.Sprintf("privileged, in the container %q", c.Name))
		}
		if i := slices.IndexFunc(addedCapabilities(&c), isPrivileged); i >= 0 && r.config.UseImages {
			asked = cmp.Or(asked, fmt.Sprintf("the capability %s, in the container %q", addedCapabilities(&c)[i], c.Name))
		}
		if host := probe.OtherHost(&c); host != "" {
			asked = cmp.Or(asked, fmt.Sprintf("the host %q, in a probe or hook of the container %q", host, c.Name))
		}
	}
	if asked == "" {
		return ""
	}
	return "kinship: nothing of a Pod may reach beyond its sandbox, and this one asks for " + asked
}

// ignoredFields names what a container asks for, and runs without.
func (r *Runtime) ignoredFields(object *corev1.Pod, c *corev1.Container) (fields []string) {
	// With images, Kinship says once as it starts that limits are not enforced.
	ignoresLimits := !r.config.UseImages && r.host.LimitsError() != nil
	_, limitsStorage := c.Resources.Limits[corev1.ResourceEphemeralStorage]
	security := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	for field, asked := range map[string]bool{
		"CAP_SYS_ADMIN":            slices.ContainsFunc(addedCapabilities(c), isPrivileged),
		"resources.limits":         len(c.Resources.Limits) > 0 && ignoresLimits,
		"shareProcessNamespace":    ptr.Deref(object.Spec.ShareProcessNamespace, false) && !r.canJoinProcesses(),
		"emptyDir.sizeLimit":       mountsLimitedDisk(object, c),
		"hostUsers":                !ptr.Deref(object.Spec.HostUsers, true),
		"limits.ephemeral-storage": limitsStorage,
		"procMount":                ptr.Deref(security.ProcMount, "") == corev1.UnmaskedProcMount,
		"runtimeClassName":         ptr.Deref(object.Spec.RuntimeClassName, "") != "",
		"spec.resources.limits":    object.Spec.Resources != nil && len(object.Spec.Resources.Limits) > 0,
		"Localhost profiles":       localProfile(object, c) != "",
		"volumeDevices":            len(c.VolumeDevices) > 0,
	} {
		if asked {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// mountsLimitedDisk reports whether a container mounts an emptyDir that a kubelet would evict its Pod for filling.
func mountsLimitedDisk(object *corev1.Pod, c *corev1.Container) bool {
	return slices.ContainsFunc(object.Spec.Volumes, func(volume corev1.Volume) bool {
		isMounted := slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name })
		return isMounted && volume.EmptyDir != nil && volume.EmptyDir.SizeLimit != nil && !isInMemory(&volume)
	})
}

// localProfile names the seccomp or AppArmor profile that a container expects to be installed on its node, or returns "".
func localProfile(object *corev1.Pod, c *corev1.Container) string {
	own, shared := ptr.Deref(c.SecurityContext, corev1.SecurityContext{}), podSecurity(object)
	if profile := cmp.Or(own.SeccompProfile, shared.SeccompProfile); profile != nil && profile.LocalhostProfile != nil {
		return fmt.Sprintf("seccompProfile %q", *profile.LocalhostProfile)
	}
	if profile := cmp.Or(own.AppArmorProfile, shared.AppArmorProfile); profile != nil && profile.LocalhostProfile != nil {
		return fmt.Sprintf("appArmorProfile %q", *profile.LocalhostProfile)
	}
	return ""
}
