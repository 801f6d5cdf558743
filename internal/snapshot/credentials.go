package snapshot

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KindsNamedBy guesses from the name of a custom resource's field which kinds of credentials it refers to.
func (s *Snapshot) KindsNamedBy(field string) []schema.GroupKind {
	var kinds []schema.GroupKind
	switch field = strings.ToLower(field); {
	case strings.Contains(field, "secret"), strings.Contains(field, "credential"):
		kinds = append(kinds, Secret)
	case strings.Contains(field, "serviceaccount"):
		kinds = append(kinds, schema.GroupKind{Kind: "ServiceAccount"})
	case field == "project", field == "providerconfigref":
		for _, kind := range s.Kinds() {
			if field == "project" && kind.Name == "AppProject" || field != "project" && strings.HasSuffix(kind.Name, "ProviderConfig") {
				kinds = append(kinds, kind.GroupKind())
			}
		}
	}
	return kinds
}
