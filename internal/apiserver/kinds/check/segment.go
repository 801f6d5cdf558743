package check

import "k8s.io/apimachinery/pkg/api/validate/content"

// NameIsPathSegment is the loosest rule for an object's name: it only has to fit in a URL.
func NameIsPathSegment(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

// NameIsWholeSegment is NameIsPathSegment for the kinds whose generateName may not be "." or ".." either.
func NameIsWholeSegment(name string, _ bool) []string { return content.IsPathSegmentName(name) }

// RequiredSegment checks a name that must be present, and fit in a URL.
func (at At) RequiredSegment(name string) {
	if at.Present(name) {
		at.Format(name, content.IsPathSegmentName)
	}
}
