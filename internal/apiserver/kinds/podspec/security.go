package podspec

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/node/util/sysctl"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	sysctlForm             = `^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`
	maxSysctlLength        = 253
	maxAppArmorProfileName = 4095
)

var sysctlPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(sysctlForm) })

func validatePodSecurity(spec check.At, pod *corev1.PodSpec) {
	if is(pod.ShareProcessNamespace, true) && pod.HostPID {
		spec.Child("securityContext", "shareProcessNamespace").Invalid(true, "ShareProcessNamespace and HostPID cannot both be enabled")
	}
	if is(pod.HostUsers, false) {
		validateUserNamespace(spec, pod)
	}
	validateHostProcess(spec, pod)
	at, context := spec.Child("securityContext"), pod.SecurityContext
	if context == nil {
		return
	}
	validateID(at.Child("fsGroup"), context.FSGroup)
	validateID(at.Child("runAsUser"), context.RunAsUser)
	validateID(at.Child("runAsGroup"), context.RunAsGroup)
	for i := range context.SupplementalGroups {
		validateID(at.Child("supplementalGroups").Index(i), &context.SupplementalGroups[i])
	}
	validateSysctls(at.Child("sysctls"), pod)
	check.OneOfIfSet(at.Child("fsGroupChangePolicy"), context.FSGroupChangePolicy,
		corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	check.OneOfIfSet(at.Child("supplementalGroupsPolicy"), context.SupplementalGroupsPolicy,
		corev1.SupplementalGroupsPolicyMerge, corev1.SupplementalGroupsPolicyStrict)
	if at, policy := at.Child("seLinuxChangePolicy").Ratcheted(), context.SELinuxChangePolicy; policy != nil {
		if at.Release().Enabled("SELinuxMount") {
			check.OneOf(at, *policy, corev1.SELinuxChangePolicyMountOption, corev1.SELinuxChangePolicyRecursive)
		} else {
			check.OneOf(at, *policy, corev1.SELinuxChangePolicyRecursive)
		}
	}
	validateProfiles(at, context.SeccompProfile, context.AppArmorProfile)
	validateWindowsOptions(at.Child("windowsOptions"), context.WindowsOptions)
}

func (s *scope) validateContainerSecurity(at check.At, context *corev1.SecurityContext) {
	if context == nil {
		return
	}
	validateID(at.Child("runAsUser"), context.RunAsUser)
	validateID(at.Child("runAsGroup"), context.RunAsGroup)
	check.OneOfIfSet(at.Child("procMount"), context.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	if is(context.ProcMount, corev1.UnmaskedProcMount) && !is(s.spec.HostUsers, false) {
		at.Child("procMount").Invalid(corev1.UnmaskedProcMount, "`hostUsers` must be false to use `Unmasked`")
	}
	if is(context.AllowPrivilegeEscalation, false) {
		if is(context.Privileged, true) {
			at.Invalid(context, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		}
		if context.Capabilities != nil && slices.Contains(context.Capabilities.Add, "CAP_SYS_ADMIN") {
			at.Ratcheted().Invalid(context, "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
		}
	}
	validateProfiles(at, context.SeccompProfile, context.AppArmorProfile)
	validateWindowsOptions(at.Child("windowsOptions"), context.WindowsOptions)
}

func validateID(at check.At, id *int64) {
	if id != nil {
		check.Between(at, *id, 0, math.MaxInt32)
	}
}

func validateSysctls(list check.At, pod *corev1.PodSpec) {
	var names check.Seen[string]
	for i, setting := range pod.SecurityContext.Sysctls {
		at, name := list.Index(i).Child("name"), setting.Name
		switch {
		case !at.Present(name):
		case len(name) > maxSysctlLength || !sysctlPattern().MatchString(name):
			at.Invalid(name, fmt.Sprintf("must have at most %d characters and match regex %s", maxSysctlLength, sysctlForm))
		default:
			names.Unique(at, name)
		}
		switch namespace, _, _ := sysctl.GetNamespace(name); {
		case pod.HostNetwork && namespace == sysctl.NetNamespace:
			at.Invalid(name, "may not be specified when 'hostNetwork' is true")
		case pod.HostIPC && namespace == sysctl.IPCNamespace:
			at.Invalid(name, "may not be specified when 'hostIPC' is true")
		}
	}
}

func validateUserNamespace(at check.At, pod *corev1.PodSpec) {
	const detail = "when `hostUsers` is false"
	forbidIf(at.Ratcheted(), "hostNetwork", pod.HostNetwork && !at.Release().Enabled("UserNamespacesHostNetworkSupport"), detail)
	forbidIf(at, "HostPID", pod.HostPID, detail)
	forbidIf(at, "HostIPC", pod.HostIPC, detail)
	eachContainer(at, pod, func(at check.At, c *corev1.Container) {
		forbidIf(at, "volumeDevices", len(c.VolumeDevices) > 0, detail)
	})
}

func validateProfiles(context check.At, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	if seccomp != nil {
		validateSeccomp(context.Child("seccompProfile"), seccomp)
	}
	if appArmor != nil {
		validateAppArmor(context.Child("appArmorProfile"), appArmor)
	}
}

func validateSeccomp(at check.At, profile *corev1.SeccompProfile) {
	if profile.Type == "" {
		at.Child("type").Required("type is required when seccompProfile is set")
	} else {
		check.OneOf(at.Child("type"), profile.Type,
			corev1.SeccompProfileTypeLocalhost, corev1.SeccompProfileTypeRuntimeDefault, corev1.SeccompProfileTypeUnconfined)
	}
	switch at, local := at.Child("localhostProfile"), profile.Type == corev1.SeccompProfileTypeLocalhost; {
	case local && profile.LocalhostProfile == nil:
		at.Required("must be set when seccomp type is Localhost")
	case local:
		validateDescending(at, *profile.LocalhostProfile)
	case profile.LocalhostProfile != nil:
		at.Invalid(profile, "can only be set when seccomp type is Localhost")
	}
}

func validateAppArmor(at check.At, profile *corev1.AppArmorProfile) {
	if profile.Type == "" {
		at.Child("type").Required("type is required when appArmorProfile is set")
		return
	}
	if !check.OneOf(at.Child("type"), profile.Type,
		corev1.AppArmorProfileTypeLocalhost, corev1.AppArmorProfileTypeRuntimeDefault, corev1.AppArmorProfileTypeUnconfined) {
		return
	}
	switch at, name := at.Child("localhostProfile"), profile.LocalhostProfile; {
	case profile.Type != corev1.AppArmorProfileTypeLocalhost:
		if name != nil {
			at.Invalid(*name, "can only be set when AppArmor type is Localhost")
		}
	case name == nil || *name == "":
		at.Required("must be set when AppArmor type is Localhost")
	case strings.TrimSpace(*name) != *name:
		at.Invalid(*name, "must not be padded with whitespace")
	default:
		at.MaxBytes(*name, maxAppArmorProfileName)
	}
}
