package redact

import (
	"maps"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
)

// commonPaths are kept in every kind that has no Go type here. A path passes through lists. One that ends at a
// mapping keeps it, but none of its fields.
var commonPaths = strings.Fields(`
	spec.providerConfigRef.name spec.replicas status status.phase status.observedGeneration status.conditions.type status.conditions.status
	status.conditions.reason status.conditions.message status.conditions.lastTransitionTime status.conditions.observedGeneration
`)

// kindPaths and tools.Fields are kept too. All else is dropped, keys and numbers included, since nothing says what they mean.
var kindPaths = map[string][]string{
	"CustomResourceDefinition.apiextensions.k8s.io": slices.Concat(
		under("spec", "group scope version preserveUnknownFields conversion.strategy conversion.webhook.conversionReviewVersions"),
		under("spec.conversion.webhook.clientConfig", "url service.namespace service.name service.port"),
		under("spec.names", "kind listKind plural singular shortNames categories"),
		under("spec.versions", "name served storage deprecated subresources.status selectableFields.jsonPath"),
		under("spec.versions.subresources.scale", "specReplicasPath statusReplicasPath labelSelectorPath"),
		under("status.acceptedNames", "kind listKind plural singular shortNames categories"),
		under("status", "storedVersions"),
	),
	"APIService.apiregistration.k8s.io": under("spec", "group version service.namespace service.name service.port"),
	"Project.project.openshift.io":      under("spec", "finalizers"),
}

func under(parent, children string) []string {
	paths := strings.Fields(children)
	for i := range paths {
		paths[i] = parent + "." + paths[i]
	}
	return paths
}

// scope is where a value of a custom resource lies.
type scope struct {
	// paths are the remainders of the kept paths that pass through this value. An empty one ends here.
	paths []string
	// key is the value's field. referrer is the same, but the enclosing field for the name and namespace of a reference.
	key, referrer string
	// namespace is where a reference points.
	namespace string
	// inExpression means that admission expressions name every field down to here.
	inExpression bool
}

func (r *Redactor) customBody(body map[string]any) map[string]any {
	kind := r.obj.Type
	if r.paths[kind] == nil {
		r.paths[kind] = slices.Concat(commonPaths, kindPaths[kind.GroupKind().String()], tools.Fields(kind.GroupKind()),
			usage.Paths(kind.GroupKind()), selectableFields(r.snap.Definition(kind)))
	}
	return r.customFields(body, scope{paths: r.paths[kind], inExpression: true})
}

// selectableFields returns the paths that plan's --field-selector may use. The CRD may be nil.
func selectableFields(crd *snapshot.Object) (paths []string) {
	var body struct {
		Spec struct {
			Versions []struct{ SelectableFields []struct{ JSONPath string } }
		}
	}
	if crd == nil || !crd.Decode(&body) {
		return nil
	}
	for _, version := range body.Spec.Versions {
		for _, selectable := range version.SelectableFields {
			paths = append(paths, strings.TrimPrefix(selectable.JSONPath, "."))
		}
	}
	return paths
}

func (r *Redactor) customFields(object map[string]any, at scope) map[string]any {
	kept := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		inner := scope{key: key, referrer: key, namespace: r.obj.Namespace, inExpression: at.inExpression && r.admission.words[key]}
		for _, path := range at.paths {
			if first, rest, _ := strings.Cut(path, "."); path != "" && first == key {
				inner.paths = append(inner.paths, rest)
			}
		}
		if key == "name" {
			inner.referrer = at.referrer
			if stated, _ := object["namespace"].(string); stated != "" {
				inner.namespace = stated
			}
		}
		if value := r.customValue(object[key], inner); value != nil {
			kept[key] = value
		}
		// kinship why looks for references to deleted objects, which may keep a finalizer's controller from finishing.
		if ref, ok := snapshot.ReferenceAt(key, object[key]); ok && len(r.obj.Finalizers) > 0 {
			kept[key] = referenceTo(ref, object[key])
		}
	}
	// A reference that stays must still point to the same namespace.
	if name, ok := kept["name"].(string); ok {
		if stated, _ := object["namespace"].(string); stated != "" && r.namesCredentials(at.referrer, stated, name) {
			kept["namespace"] = stated
		}
	}
	return kept
}

// customValue returns nil for a value that is dropped.
func (r *Redactor) customValue(value any, at scope) any {
	listed := slices.Contains(at.paths, "")
	switch value := value.(type) {
	case map[string]any:
		if kept := r.customFields(value, at); len(kept) > 0 || listed || at.inExpression {
			return kept
		}
	case []any:
		// Items keep their indexes, because kinship why prints them.
		kept, needed := make([]any, len(value)), listed || at.inExpression
		for i, item := range value {
			kept[i] = r.customValue(item, at)
			if kept[i] != nil {
				needed = true
			} else if _, isMapping := item.(map[string]any); isMapping {
				kept[i] = map[string]any{}
			} else {
				kept[i] = placeholder
			}
		}
		if needed {
			return kept
		}
	case string:
		switch {
		case listed:
			return r.listedString(at.key, value)
		case r.namesCredentials(at.referrer, at.namespace, value), at.inExpression && (value == "" || r.isReadByAdmission(at.key, value)):
			return value
		case at.inExpression:
			return placeholder
		}
	default:
		if listed || at.inExpression {
			return value
		}
	}
	return nil
}

func (r *Redactor) listedString(key, value string) string {
	switch {
	case value == "":
		return value
	case key == "url", key == "server":
		return r.serverURL(value)
	case key == "message", (key == "reason" || key == "phase" || key == "status") && !isKeyword(value):
		return r.message(value)
	case urlUser.MatchString(value):
		return r.numbered("misshapen", value)
	}
	return value
}
