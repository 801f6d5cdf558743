package redact

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// namesCredentials reports whether a field is a reference that plan follows. The snapshot has that name anyway.
func (r *Redactor) namesCredentials(field, namespace, name string) bool {
	return slices.ContainsFunc(r.snap.KindsNamedBy(field), func(kind schema.GroupKind) bool {
		return r.snap.Find(kind, namespace, name) != nil
	})
}

// referenceTo writes a reference in the form that it came in.
func referenceTo(ref snapshot.Reference, original any) any {
	if _, isName := original.(string); isName {
		return ref.Name
	}
	fields := map[string]any{"name": ref.Name}
	if ref.Namespace != "" {
		fields["namespace"] = ref.Namespace
	}
	return fields
}

// referencedNames returns the names in the references of terminating custom resources. kinship why looks for them in messages.
func referencedNames(snap *snapshot.Snapshot) map[string]bool {
	names := map[string]bool{}
	var visit func(value any)
	visit = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(item)
			}
		case map[string]any:
			for key, field := range value {
				if ref, ok := snapshot.ReferenceAt(key, field); ok {
					names[ref.Name] = true
				}
				visit(field)
			}
		}
	}
	for _, obj := range snap.Objects() {
		if obj.Terminating && obj.Type.Origin != snapshot.Builtin {
			spec, _ := obj.Unstructured().Object["spec"].(map[string]any)
			visit(spec)
			if project, ok := spec["project"].(string); ok && obj.Kind == "Application" {
				names[project] = true
			}
		}
	}
	return names
}
