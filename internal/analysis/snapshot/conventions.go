package snapshot

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// We do not know the schemas of custom resources, so analysis reads them by the conventions in this file. Redaction keeps
// the fields that those conventions match.

// GuardWords matches the phrases with which controllers say that they block a deletion on purpose. Its one capture group is
// the free text between the words.
var GuardWords = regexp.MustCompile(`(?i)DeletionIsBlocked|Deletion ?Blocked|Has ?Dependents|deletion[- ]?protect|will not be deleted|` +
	`(?:still|is) in use|InUse|waiting (?:for|on|until) (.*)(?:delet|remov|drain|releas)`)

// Reference is a Secret, ServiceAccount or ConfigMap that a custom resource names. It need not exist.
type Reference struct {
	Kind schema.GroupKind
	// Namespace is empty for the custom resource's own.
	Namespace, Name string
}

var referenceField = regexp.MustCompile(`(?i)(secret|credentials|serviceaccount|configmap)(name|ref|keyref)?$`)

// ReferenceAt reads a field such as secretName or configMapRef.
func ReferenceAt(key string, value any) (Reference, bool) {
	match := referenceField.FindStringSubmatch(key)
	if match == nil {
		return Reference{}, false
	}
	ref := Reference{Kind: Secret}
	switch strings.ToLower(match[1]) {
	case "serviceaccount":
		ref.Kind.Kind = "ServiceAccount"
	case "configmap":
		ref.Kind.Kind = "ConfigMap"
	}
	switch value := value.(type) {
	case string:
		// A field such as clientSecret may hold the secret itself, which must not be printed.
		if match[2] != "" || ref.Kind != Secret {
			ref.Name = value
		}
	case map[string]any:
		ref.Name, _ = value["name"].(string)
		ref.Namespace, _ = value["namespace"].(string)
	}
	// A string that is not a valid name may be a secret, such as a cloud key in a field called serviceAccount.
	isName := len(validation.IsDNS1123Subdomain(ref.Name)) == 0
	return ref, isName && (ref.Namespace == "" || len(validation.IsDNS1123Label(ref.Namespace)) == 0)
}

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
