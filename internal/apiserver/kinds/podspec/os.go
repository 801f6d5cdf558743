package podspec

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	maxCredentialSpecKiB = 64
	maxWindowsDomain     = 255
	maxWindowsUser       = 104
)

// windowsDomainPattern matches a NetBIOS name or a DNS name.
var windowsDomainPattern = sync.OnceValue(func() *regexp.Regexp {
	const label = `[[:alnum:]]([-[:alnum:]]{0,61}[[:alnum:]])?`
	return regexp.MustCompile(`^([^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}|` + label + `(\.` + label + `)*)$`)
})

func runsOn(spec *corev1.PodSpec, os corev1.OSName) bool { return spec.OS != nil && spec.OS.Name == os }

func validateOS(at check.At, spec *corev1.PodSpec) {
	switch {
	case spec.OS == nil:
	case spec.OS.Name == corev1.Linux:
		const detail = "windows options cannot be set for a linux pod"
		forbidIf(at.Child("securityContext"), "windowsOptions", spec.SecurityContext != nil && spec.SecurityContext.WindowsOptions != nil, detail)
		eachContainer(at, spec, func(at check.At, c *corev1.Container) {
			forbidIf(at.Child("securityContext"), "windowsOptions", c.SecurityContext != nil && c.SecurityContext.WindowsOptions != nil, detail)
		})
	case spec.OS.Name == corev1.Windows:
		forbidLinuxFields(at, spec)
	case at.Child("os", "name").Present(string(spec.OS.Name)):
		check.Unsupported(at.Child("os"), spec.OS.Name, corev1.Linux, corev1.Windows)
	}
}

func forbidLinuxFields(at check.At, spec *corev1.PodSpec) {
	forbid := func(at check.At, fields map[string]bool) {
		for name, set := range fields {
			forbidIf(at, name, set, "cannot be set for a windows pod")
		}
	}
	forbid(at, map[string]bool{
		"hostUsers": spec.HostUsers != nil, "hostPID": spec.HostPID, "hostIPC": spec.HostIPC,
		"shareProcessNamespace": spec.ShareProcessNamespace != nil,
	})
	if sc := spec.SecurityContext; sc != nil {
		forbid(at.Child("securityContext"), map[string]bool{
			"appArmorProfile": sc.AppArmorProfile != nil, "seLinuxOptions": sc.SELinuxOptions != nil,
			"seccompProfile": sc.SeccompProfile != nil, "fsGroup": sc.FSGroup != nil,
			"fsGroupChangePolicy": sc.FSGroupChangePolicy != nil, "sysctls": len(sc.Sysctls) > 0,
			"runAsUser": sc.RunAsUser != nil, "runAsGroup": sc.RunAsGroup != nil,
			"supplementalGroups": sc.SupplementalGroups != nil, "supplementalGroupsPolicy": sc.SupplementalGroupsPolicy != nil,
			"seLinuxChangePolicy": sc.SELinuxChangePolicy != nil,
		})
	}
	eachContainer(at, spec, func(at check.At, c *corev1.Container) {
		if sc := c.SecurityContext; sc != nil {
			forbid(at.Child("securityContext"), map[string]bool{
				"appArmorProfile": sc.AppArmorProfile != nil, "seLinuxOptions": sc.SELinuxOptions != nil,
				"seccompProfile": sc.SeccompProfile != nil, "capabilities": sc.Capabilities != nil,
				"readOnlyRootFilesystem": sc.ReadOnlyRootFilesystem != nil, "privileged": sc.Privileged != nil,
				"allowPrivilegeEscalation": sc.AllowPrivilegeEscalation != nil, "procMount": sc.ProcMount != nil,
				"runAsUser": sc.RunAsUser != nil, "runAsGroup": sc.RunAsGroup != nil,
			})
		}
	})
}

func validateWindowsOptions(at check.At, options *corev1.WindowsSecurityContextOptions) {
	if options == nil {
		return
	}
	if options.GMSACredentialSpecName != nil {
		at.Child("gmsaCredentialSpecName").DNSSubdomain(*options.GMSACredentialSpecName)
	}
	switch at, spec := at.Child("gmsaCredentialSpec"), options.GMSACredentialSpec; {
	case spec == nil:
	case *spec == "":
		at.Invalid(*spec, "gmsaCredentialSpec cannot be an empty string")
	case len(*spec) > maxCredentialSpecKiB<<10:
		at.Invalid(*spec, fmt.Sprintf("gmsaCredentialSpec size must be under %d KiB", maxCredentialSpecKiB))
	}
	if name := options.RunAsUserName; name != nil {
		if problem := windowsUserProblem(*name); problem != "" {
			at.Child("runAsUserName").Invalid(*name, problem)
		}
	}
}

func windowsUserProblem(name string) string {
	domain, user, qualified := strings.Cut(name, `\`)
	if !qualified {
		domain, user = "", name
	}
	switch {
	case name == "":
		return "runAsUserName cannot be an empty string"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "runAsUserName cannot contain control characters"
	case strings.Contains(user, `\`):
		return "runAsUserName cannot contain more than one backslash"
	case len(domain) > maxWindowsDomain:
		return fmt.Sprintf("runAsUserName's Domain length must be under %d characters", maxWindowsDomain+1)
	case qualified && !windowsDomainPattern().MatchString(domain):
		return "runAsUserName's Domain doesn't match the NetBios nor the DNS format"
	case user == "":
		return "runAsUserName's User cannot be empty"
	case len(user) > maxWindowsUser:
		return fmt.Sprintf("runAsUserName's User length must not be longer than %d characters", maxWindowsUser)
	case strings.Trim(user, ". ") == "":
		return "runAsUserName's User cannot contain only periods or spaces"
	case strings.ContainsAny(user, `"/:;|=,+*?<>@[]`):
		return `runAsUserName's User cannot contain the following characters: "/\:;|=,+*?<>@[]`
	}
	return ""
}

// validateHostProcess checks that either all containers are Windows HostProcess containers, or none are.
func validateHostProcess(at check.At, spec *corev1.PodSpec) {
	var shared *bool
	if spec.SecurityContext != nil && spec.SecurityContext.WindowsOptions != nil {
		shared = spec.SecurityContext.WindowsOptions.HostProcess
	}
	var onHost, apart bool
	eachContainer(at, spec, func(at check.At, c *corev1.Container) {
		effective := shared
		if sc := c.SecurityContext; sc != nil && sc.WindowsOptions != nil && sc.WindowsOptions.HostProcess != nil {
			effective = sc.WindowsOptions.HostProcess
		}
		if shared != nil && *effective != *shared {
			at.Child("securityContext", "windowsOptions", "hostProcess").Invalid(*effective,
				fmt.Sprintf("pod hostProcess value must be identical if both are specified, was %t", *shared))
		}
		onHost, apart = onHost || is(effective, true), apart || !is(effective, true)
	})
	if onHost && apart {
		at.Invalid("", "If pod contains any hostProcess containers then all containers must be HostProcess containers")
	}
	if onHost && !spec.HostNetwork {
		at.Child("hostNetwork").Invalid(false, "hostNetwork must be true if pod contains any hostProcess containers")
	}
}
