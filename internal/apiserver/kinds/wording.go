package kinds

import (
	"strings"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// rewordWarnings gives the libraries' warnings about addresses the words that they had before 1.36 refused such addresses.
func rewordWarnings(rel release.Release, bound *rules.Bound) {
	if rel.AtLeast(36) {
		return
	}
	bound.Warn = inEarlierWords(bound.Warn)
	for name, part := range bound.Updates {
		part.Warn = inEarlierWords(part.Warn)
		bound.Updates[name] = part
	}
}

func inEarlierWords(warn func(obj, old catalog.Object) []string) func(obj, old catalog.Object) []string {
	return func(obj, old catalog.Object) []string {
		warnings := warn(obj, old)
		for i, warning := range warnings {
			warnings[i] = strings.Replace(warning, `" is invalid: use "`, `" will be considered invalid in a future Kubernetes release: use "`, 1)
		}
		return warnings
	}
}
