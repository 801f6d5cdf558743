package rules

import "kinship.dev/kinship/internal/kube/catalog"

// StoredOnly returns the Warn of a kind on which Kubernetes acts and Kinship does not, so that no
// test passes in silence for that reason.
func StoredOnly[T catalog.Object](consequence string) func(obj, old T) []string {
	warning := "kinship: this " + catalog.For[T]().Name + " is stored, but " + consequence
	return func(_, _ T) []string { return []string{warning} }
}
