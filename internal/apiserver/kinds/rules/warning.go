package rules

import "kinship.dev/kinship/internal/kube/catalog"

// StoredOnly returns the Warn function of a kind that Kubernetes acts on but Kinship only stores, so that
// a test cannot silently pass because nothing happened.
func StoredOnly[T catalog.Object](consequence string) func(obj, old T) []string {
	warning := "kinship: this " + catalog.For[T]().Name + " is stored, but " + consequence
	return func(_, _ T) []string { return []string{warning} }
}
