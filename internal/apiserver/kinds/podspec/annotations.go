package podspec

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// AppArmorPrefix starts the deprecated annotation that appArmorProfile replaced. A container's name follows it.
const AppArmorPrefix = "container.apparmor.security.beta.kubernetes.io/"

const (
	seccompPodKey          = "seccomp.security.alpha.kubernetes.io/pod"
	seccompContainerPrefix = "container.seccomp.security.alpha.kubernetes.io/"
	localProfilePrefix     = "localhost/"
)

// ValidateAnnotations checks the annotations that Kubernetes itself reads.
func ValidateAnnotations(at check.At, annotations map[string]string, spec *corev1.PodSpec) {
	for key, value := range annotations {
		switch {
		case key == corev1.MirrorPodAnnotationKey && spec.NodeName == "":
			at.Key(key).Invalid(value, "must set spec.nodeName if mirror pod annotation is set")
		case key == corev1.TolerationsAnnotationKey && value != "":
			var tolerations []corev1.Toleration
			if err := json.Unmarshal([]byte(value), &tolerations); err != nil {
				at.Invalid(key, err.Error())
			}
			ValidateTolerations(at.Child(key), tolerations)
		case key == corev1.PodDeletionCost:
			if _, err := strconv.ParseInt(value, 10, 32); err != nil || value[0] == '+' || value[0] == '0' && value != "0" {
				at.Key(key).Invalid(value, "must be a 32bit integer")
			}
		case key == seccompPodKey || strings.HasPrefix(key, seccompContainerPrefix):
			if profile := seccompProfileOf(value); profile == nil {
				at.Child(key).Invalid(value, "must be a valid seccomp profile")
			} else if profile.LocalhostProfile != nil {
				validateDescending(at.Child(key), *profile.LocalhostProfile)
			}
		case strings.HasPrefix(key, AppArmorPrefix):
			if name := key[len(AppArmorPrefix):]; !hasContainer(spec, name) {
				at.Key(key).Invalid(name, "container not found")
			}
			if value != "" && appArmorProfileOf(value) == nil {
				at.Key(key).Invalid(value, fmt.Sprintf("invalid AppArmor profile name: %q", value))
			}
		}
	}
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	for c := range Containers(spec) {
		if c.Name == name {
			return true
		}
	}
	return false
}

// appArmorProfileOf returns the profile that an annotation names, or nil.
func appArmorProfileOf(annotation string) *corev1.AppArmorProfile {
	switch name, local := strings.CutPrefix(annotation, localProfilePrefix); {
	case local:
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeLocalhost, LocalhostProfile: &name}
	case name == "runtime/default":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeRuntimeDefault}
	case name == "unconfined":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
	}
	return nil
}

// seccompProfileOf returns the profile that an annotation names, or nil. The syntax is the same as AppArmor's.
func seccompProfileOf(annotation string) *corev1.SeccompProfile {
	if annotation == "docker/default" {
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	if profile := appArmorProfileOf(annotation); profile != nil {
		return &corev1.SeccompProfile{Type: corev1.SeccompProfileType(profile.Type), LocalhostProfile: profile.LocalhostProfile}
	}
	return nil
}

// ValidateProfileAgreement checks that seccomp and AppArmor annotations say the same as the fields
// that replaced them.
func ValidateProfileAgreement(at check.At, annotations map[string]string, spec *corev1.PodSpec) {
	if len(annotations) == 0 {
		return
	}
	validateSeccompAgreement(at, annotations, spec)
	if !runsOn(spec, corev1.Windows) {
		validateAppArmorAgreement(at, annotations, spec)
	}
}

func validateSeccompAgreement(at check.At, annotations map[string]string, spec *corev1.PodSpec) {
	compare := func(owner check.At, key string, field *corev1.SeccompProfile) {
		if annotation, set := annotations[key]; set && field != nil {
			named := seccompProfileOf(annotation)
			reportDisagreement(owner.Child("securityContext", "seccompProfile"), "seccomp",
				named != nil && named.Type == field.Type, equality.Semantic.DeepEqual(named, field))
		}
	}
	if spec.SecurityContext != nil {
		compare(at, seccompPodKey, spec.SecurityContext.SeccompProfile)
	}
	eachContainer(at, spec, func(at check.At, c *corev1.Container) {
		if c.SecurityContext != nil {
			compare(at, seccompContainerPrefix+c.Name, c.SecurityContext.SeccompProfile)
		}
	})
}

func validateAppArmorAgreement(at check.At, annotations map[string]string, spec *corev1.PodSpec) {
	eachContainer(at, spec, func(at check.At, c *corev1.Container) {
		annotation, set := annotations[AppArmorPrefix+c.Name]
		if field := effectiveAppArmor(spec, c); set && field != nil {
			named := appArmorProfileOf(annotation)
			reportDisagreement(at.Child("securityContext", "appArmorProfile"), "apparmor",
				named != nil && named.Type == field.Type, equality.Semantic.DeepEqual(named, field))
		}
	})
}

func reportDisagreement(at check.At, kind string, sameType, same bool) {
	if !sameType {
		at.Child("type").Forbidden(kind + " type in annotation and field must match")
	} else if !same {
		at.Child("localhostProfile").Forbidden(kind + " profile in annotation and field must match")
	}
}

func effectiveAppArmor(spec *corev1.PodSpec, c *corev1.Container) *corev1.AppArmorProfile {
	switch {
	case c.SecurityContext != nil && c.SecurityContext.AppArmorProfile != nil:
		return c.SecurityContext.AppArmorProfile
	case spec.SecurityContext != nil:
		return spec.SecurityContext.AppArmorProfile
	}
	return nil
}

// AdoptAppArmorAnnotations copies valid AppArmor annotations to the containers that have no such field.
func AdoptAppArmorAnnotations(annotations map[string]string, spec *corev1.PodSpec) {
	if len(annotations) == 0 || runsOn(spec, corev1.Windows) {
		return
	}
	for c := range Containers(spec) {
		named := appArmorProfileOf(annotations[AppArmorPrefix+c.Name])
		if named == nil || equality.Semantic.DeepEqual(named, effectiveAppArmor(spec, c)) {
			continue
		}
		if check.Run(nil, func(at check.At) { validateAppArmor(at, named) }) == nil {
			FillPointer(&c.SecurityContext, corev1.SecurityContext{})
			FillPointer(&c.SecurityContext.AppArmorProfile, *named)
		}
	}
}
