package core

import (
	"regexp"

	"kinship.dev/kinship/internal/kinds/check"
)

var podSecurityVersion = regexp.MustCompile(`^(latest|v1\.(0|[1-9]\d*))$`)

// podSecurityLabels returns the key of each label that sets a level.
func podSecurityLabels() []string {
	const prefix = "pod-security.kubernetes.io/"
	return []string{prefix + "enforce", prefix + "warn", prefix + "audit"}
}

func validatePodSecurity(at check.At, ns namespace) {
	at = at.Child("metadata", "labels")
	for _, key := range podSecurityLabels() {
		if level, ok := ns.Labels[key]; ok && level != "privileged" && level != "baseline" && level != "restricted" {
			at.Key(key).Invalid(level, "must be one of privileged, baseline, restricted")
		}
		if version, ok := ns.Labels[key+"-version"]; ok && !podSecurityVersion.MatchString(version) {
			at.Key(key+"-version").Invalid(version, `must be "latest" or "v1.x"`)
		}
	}
}

func warnOfPodSecurity(ns, old namespace) []string {
	var warnings []string
	for _, key := range podSecurityLabels() {
		if level := ns.Labels[key]; level != "" && level != "privileged" && (old == nil || old.Labels[key] != level) {
			warnings = append(warnings, "kinship: the label "+key+" is stored, but Pods are not checked against it")
		}
	}
	return warnings
}
