package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
)

// A field that is on an allow-list may still hold something else than its name says. The API server takes any string
// for an image, and a manifest has not been validated at all. So these fields stay only if they have the usual shape.

// imageReference allows "@" only before a digest, so it matches no user, password or query.
var imageReference = regexp.MustCompile(`^[-\w./:\[\]$]+(@\w+:[0-9a-fA-F]{32,})?$`)

// urlUser matches the user and password in a URL.
var urlUser = regexp.MustCompile(`://\S*@`)

// keptString returns the value of an allow-listed field, or a placeholder if it does not have that field's shape.
func (r *Redactor) keptString(value string, at field) string {
	switch {
	case at.name == "labels", at.name == "matchLabels", at.name == "selector", at.name == "nodeSelector":
		return r.labelValue(value)
	case at.name == "expression": // A placeholder would not compile.
		return value
	case (at.name == "image" || at.id == "ImageVolumeSource.reference") && !imageReference.MatchString(value),
		at.id == "EnvVar.name" && !isKey(value),
		urlUser.MatchString(value):
		return r.numbered("misshapen", value)
	}
	return value
}

// labelValue gives equal values the same placeholder everywhere, so that selectors still match.
func (r *Redactor) labelValue(value string) string {
	if len(content.IsLabelValue(value)) > 0 {
		return r.numbered("label", value)
	}
	return value
}

func (r *Redactor) labels(values map[string]string) map[string]string {
	kept := make(map[string]string, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if isKey(key) {
			kept[key] = r.labelValue(values[key])
		}
	}
	return kept
}

// isKey tells a key from a whole KEY=VALUE, or a URL with a password, that a typo has turned into one.
func isKey(key string) bool { return !strings.Contains(key, "=") && !urlUser.MatchString(key) }
