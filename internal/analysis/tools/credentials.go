package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Credential is an object that a custom resource's spec names, and that its controller may need in order to clean up.
type Credential struct {
	// Kinds are the kinds that the field may refer to. There is at least one.
	Kinds           []schema.GroupKind
	Namespace, Name string
	// Field is the path of the field, such as "spec.auth.secretRef".
	Field string
	// Doubtful means that the field may hold a secret instead of a name. Name must not be shown unless something confirms it.
	Doubtful bool
	// Found are the objects of that name.
	Found []*snapshot.Object
}

// Credentials returns what a custom resource's spec names, going by the names of its fields.
func (s *Set) Credentials(obj *snapshot.Object) []Credential {
	var body struct{ Spec any }
	if obj.Type.Origin == snapshot.Builtin || !obj.Decode(&body) {
		return nil
	}
	credentials := s.credentialsIn(body.Spec, "spec", "", obj.Namespace)
	for i := range credentials {
		c := &credentials[i]
		for _, kind := range c.Kinds {
			if found := s.snap.Find(kind, c.Namespace, c.Name); found != nil {
				c.Found = append(c.Found, found)
			}
		}
		if obj.Is(Application) && c.Field == "spec.project" || c.Field == "spec.providerConfigRef.name" {
			c.Doubtful = false
		}
	}
	return credentials
}

// credentialsIn searches the value at a path. key is the field that says what the value refers to.
func (s *Set) credentialsIn(value any, at, key, namespace string) (found []Credential) {
	switch value := value.(type) {
	case string:
		if kinds := cached(s, [2]string{"kinds named by", key}, func() []schema.GroupKind { return s.snap.KindsNamedBy(key) }); kinds != nil {
			found = append(found, Credential{Kinds: kinds, Namespace: namespace, Name: value, Field: at, Doubtful: true})
		}
	case []any:
		for i, item := range value {
			found = append(found, s.credentialsIn(item, fmt.Sprintf("%s[%d]", at, i), key, namespace)...)
		}
	case map[string]any:
		stated, _ := value["namespace"].(string)
		for _, field := range slices.Sorted(maps.Keys(value)) {
			switch ref, isReference := snapshot.ReferenceAt(field, value[field]); {
			case isReference:
				found = append(found, Credential{
					Kinds: []schema.GroupKind{ref.Kind}, Namespace: cmp.Or(ref.Namespace, namespace), Name: ref.Name, Field: at + "." + field,
				})
			case field == "name":
				found = append(found, s.credentialsIn(value[field], at+".name", key, cmp.Or(stated, namespace))...)
			default:
				found = append(found, s.credentialsIn(value[field], at+"."+field, field, namespace)...)
			}
		}
	}
	return found
}

// IsMissing reports whether a credential is known not to exist.
func (s *Set) IsMissing(c Credential) bool {
	return c.Name != "" && len(c.Found) == 0 && !slices.ContainsFunc(c.Kinds, func(gk schema.GroupKind) bool {
		kind := s.snap.Kind(gk)
		return kind == nil || kind.Namespaced && c.Namespace == "" || !s.snap.Sees(gk, c.Namespace)
	})
}

// lacks reports whether an object is known not to exist. It is false for an empty name.
func (s *Set) lacks(kind schema.GroupKind, namespace, name string) bool {
	return name != "" && s.snap.Find(kind, namespace, name) == nil && s.snap.Sees(kind, namespace)
}

// LacksAccount reports whether a workload's ServiceAccount is missing, and is not one that Kubernetes recreates. It is false for nil.
func (s *Set) LacksAccount(w *Workload) bool {
	return w != nil && w.Account.Name != "default" && s.lacks(serviceAccount, w.Account.Namespace, w.Account.Name)
}

var serviceAccount = schema.GroupKind{Kind: "ServiceAccount"}
