package why

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/links"
	"kinship.dev/kinship/internal/snapshot"
)

// need is something that a controller must read to clean up.
type need struct {
	kind            schema.GroupKind
	namespace, name string
	namedBy         string
}

func (n need) String() string { return n.kind.Kind + " " + n.namespace + "/" + n.name }

func (w *workload) needsAccount() need {
	return need{snapshot.For[*corev1.ServiceAccount](), w.account.Namespace, w.account.Name, name(w.obj)}
}

func (f *facts) lacks(n need) bool {
	return n.name != "" && n.namespace != "" && f.snap.Find(n.kind, n.namespace, n.name) == nil && f.snap.Sees(n.kind, n.namespace)
}

// missingNeeds returns what an object, or its controller if that is known, names in vain. A name in a
// spec may be that of something which the controller makes, so without a controller it takes a report.
func (f *facts) missingNeeds(obj *snapshot.Object, controller *workload, reports []string) []need {
	var needs []need
	if obj.Type.Origin != snapshot.Builtin && obj.Terminating {
		spec := obj.Unstructured().Object["spec"]
		needs = needsIn(spec, "spec", obj.Namespace)
		if fields, ok := spec.(map[string]any); ok && obj.Is(links.Application) {
			project, _ := fields["project"].(string)
			needs = append(needs, need{schema.GroupKind{Group: links.Application.Group, Kind: "AppProject"}, obj.Namespace, project, "spec.project"})
		}
	}
	needs = slices.DeleteFunc(needs, func(n need) bool {
		reported := slices.ContainsFunc(reports, func(line string) bool { return strings.Contains(line, n.name) })
		return !reported && (controller == nil || slices.ContainsFunc(reports, guardWords.MatchString))
	})
	if controller != nil {
		needs = append(needs, controller.needsAccount())
	}
	return slices.DeleteFunc(needs, func(n need) bool { return !f.lacks(n) })
}

var needField = regexp.MustCompile(`(?i)(secret|credentials|serviceaccount|configmap)(name|ref|keyref)?$`)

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
			if found, ok := needAt(key, value[key], namespace); ok {
				found.namedBy = at + "." + key
				needs = append(needs, found)
			} else {
				needs = append(needs, needsIn(value[key], at+"."+key, namespace)...)
			}
		}
	}
	return needs
}

func needAt(key string, value any, namespace string) (need, bool) {
	match := needField.FindStringSubmatch(key)
	if match == nil {
		return need{}, false
	}
	found := need{kind: snapshot.Secret, namespace: namespace}
	switch strings.ToLower(match[1]) {
	case "serviceaccount":
		found.kind = snapshot.For[*corev1.ServiceAccount]()
	case "configmap":
		found.kind = snapshot.For[*corev1.ConfigMap]()
	}
	switch value := value.(type) {
	case string:
		// A field such as clientSecret may hold the secret itself, which must not be printed.
		if match[2] != "" || found.kind != snapshot.Secret {
			found.name = value
		}
	case map[string]any:
		found.name, _ = value["name"].(string)
		if other, _ := value["namespace"].(string); other != "" {
			found.namespace = other
		}
	}
	return found, found.name != ""
}

func (q *inquiry) recreate(n need, outcome *prediction) Step {
	step := Step{Text: fmt.Sprintf("Create %s again, as it was, so that the controller can finish.", n), outcome: outcome}
	if namespace := q.snap.NamespaceNamed(n.namespace); namespace != nil && namespace.Terminating {
		step.Text = fmt.Sprintf("%s cannot be created again, since its namespace is terminating. If the object can name one elsewhere, make it do so.", n)
	} else if n.kind == snapshot.For[*corev1.ServiceAccount]() && len(validation.IsDNS1123Subdomain(n.name)) == 0 {
		step.writes, step.Command = true, q.kubectl(n.namespace, "create", "serviceaccount", n.name)
	}
	return step
}
