package why

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// need is an object that a controller must read in order to clean up.
type need struct {
	kind            schema.GroupKind
	namespace, name string
	namedBy         string
}

func (n need) String() string { return n.kind.Kind + " " + n.namespace + "/" + n.name }

func accountOf(w *tools.Workload) need {
	if w.Account.Name == "default" {
		return need{} // Kubernetes recreates it.
	}
	return need{snapshot.For[*corev1.ServiceAccount](), w.Account.Namespace, w.Account.Name, name(w.Object)}
}

func (f *facts) lacks(n need) bool {
	return n.name != "" && n.namespace != "" && f.snap.Find(n.kind, n.namespace, n.name) == nil && f.snap.Sees(n.kind, n.namespace)
}

// missingNeeds returns the missing objects that obj, or its controller, refers to. A spec may also name something that
// the controller creates, so if no controller was found, a name counts only if a condition or Event mentions it.
func (f *facts) missingNeeds(obj *snapshot.Object, controller *tools.Workload, reports []string) []need {
	var needs []need
	if obj.Type.Origin != snapshot.Builtin && obj.Terminating {
		spec := obj.Unstructured().Object["spec"]
		needs = needsIn(spec, "spec", obj.Namespace)
		if fields, ok := spec.(map[string]any); ok && obj.Is(tools.Application) {
			project, _ := fields["project"].(string)
			projectKind := schema.GroupKind{Group: tools.Application.Group, Kind: "AppProject"}
			needs = append(needs, need{projectKind, obj.Namespace, project, "spec.project"})
		}
	}
	needs = slices.DeleteFunc(needs, func(n need) bool {
		reported := slices.ContainsFunc(reports, func(line string) bool { return strings.Contains(line, n.name) })
		return !reported && (controller == nil || slices.ContainsFunc(reports, snapshot.GuardWords.MatchString))
	})
	if controller != nil {
		needs = append(needs, accountOf(controller))
	}
	return slices.DeleteFunc(needs, func(n need) bool { return !f.lacks(n) })
}

// needsIn finds the fields that name a Secret, ServiceAccount or ConfigMap by the usual conventions.
func needsIn(value any, at, namespace string) []need {
	var needs []need
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			needs = append(needs, needsIn(item, fmt.Sprintf("%s[%d]", at, i), namespace)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if ref, ok := snapshot.ReferenceAt(key, value[key]); ok {
				needs = append(needs, need{ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name, at + "." + key})
			} else {
				needs = append(needs, needsIn(value[key], at+"."+key, namespace)...)
			}
		}
	}
	return needs
}

func (q *inquiry) recreate(n need, outcome *prediction) Step {
	step := Step{Text: fmt.Sprintf("Create %s again, as it was, so that the controller can finish.", n), outcome: outcome}
	if namespace := q.snap.NamespaceNamed(n.namespace); namespace != nil && namespace.Terminating {
		step.Text = fmt.Sprintf("%s cannot be created again, since its namespace is terminating. "+
			"If the object can refer to one in another namespace, change it to do so.", n)
	} else if n.kind == snapshot.For[*corev1.ServiceAccount]() && len(validation.IsDNS1123Subdomain(n.name)) == 0 {
		step.writes, step.Command = true, q.kubectl(n.namespace, "create", "serviceaccount", n.name)
	}
	return step
}
