package main

import (
	"regexp"
	"slices"
	"strings"
)

// lineDifferences match a comparison only if they match each of its lines.
var lineDifferences = []struct {
	name    string
	outcome outcome
	line    *regexp.Regexp
}{
	{"a ResourceSlice with no devices", otherObject, regexp.MustCompile(
		`^(\.spec\.devices: Kubernetes null|\.metadata\.managedFields\[\d\]\.fieldsV1\.f:spec\.f:devices: Kubernetes \{\}); Kinship -$`)},
	{"an empty list in a CRD's status", otherObject, regexp.MustCompile(
		`^\.status\.(conditions|storedVersions): Kubernetes \[\]; Kinship null$`)},
	{"admin access in an invalid claim", otherRefusal, regexp.MustCompile(
		`^field \S+\.adminAccess: Kubernetes Forbidden: admin access .*; Kinship -$`)},
}

// knownDifference returns the name under which README.md lists a comparison's difference, or "" if it does not.
func knownDifference(c comparison) string {
	if c.outcome == otherRefusal && strings.HasPrefix(c.details[0], "code: Kubernetes 0 "+panicked+"; Kinship 422 ") {
		return "Kubernetes panics"
	}
	for _, d := range lineDifferences {
		if c.outcome == d.outcome && !slices.ContainsFunc(c.details, func(line string) bool { return !d.line.MatchString(line) }) {
			return d.name
		}
	}
	return ""
}
