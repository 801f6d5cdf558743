package main

import "strings"

// knownDifference returns the name under which README.md lists a comparison's difference, or "" if it does not.
func knownDifference(c comparison) string {
	if c.outcome == otherRefusal && strings.HasPrefix(c.details[0], "code: Kubernetes 0 "+panicked+"; Kinship 422 ") {
		return "Kubernetes panics"
	}
	return ""
}
