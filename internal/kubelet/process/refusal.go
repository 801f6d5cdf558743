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

// Refusal says how a Pod would reach out of its sandbox, or nothing. An ephemeral container spoils only itself.
func (*Runtime) Refusal(object *corev1.Pod, own *corev1.Container) string {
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
		if host := probe.OtherHost(&c); host != "" {
			asked = cmp.Or(asked, fmt.Sprintf("the host %q, in a probe or hook of the container %q", host, c.Name))
		}
	}
	if asked == "" {
		return ""
	}
	return "kinship: nothing of a Pod may reach beyond its sandbox, and this one asks for " + asked
}

// unhonoured names what a container asks for, and runs without.
func unhonoured(object *corev1.Pod, c *corev1.Container) (fields []string) {
	security := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	for field, asked := range map[string]bool{
		"shareProcessNamespace": ptr.Deref(object.Spec.ShareProcessNamespace, false),
		"sysctls":               object.Spec.SecurityContext != nil && len(object.Spec.SecurityContext.Sysctls) > 0,
		"capabilities.add":      security.Capabilities != nil && len(security.Capabilities.Add) > 0,
		"resources.limits":      len(c.Resources.Limits) > 0,
		"stdin":                 c.Stdin,
		"tty":                   c.TTY,
		"volumeDevices":         len(c.VolumeDevices) > 0,
	} {
		if asked {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}
