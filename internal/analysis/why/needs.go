package why

import (
	"fmt"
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

func (n need) String() string {
	return n.kind.Kind + " " + strings.TrimPrefix(n.namespace+"/"+n.name, "/")
}

func accountOf(w *tools.Workload) need {
	return need{snapshot.For[*corev1.ServiceAccount](), w.Account.Namespace, w.Account.Name, name(w.Object)}
}

// missingNeeds returns the missing objects that obj, or its controller, refers to. A spec may also name something that
// the controller creates, so if no controller was found, a name counts only if a condition or Event mentions it.
func (f *facts) missingNeeds(obj *snapshot.Object, controller *tools.Workload, reports []string) []need {
	var needs []need
	guarded := slices.ContainsFunc(reports, snapshot.GuardWords.MatchString)
	for _, c := range f.tools.Credentials(obj) {
		reported := slices.ContainsFunc(reports, func(line string) bool { return strings.Contains(line, c.Name) })
		if obj.Terminating && f.tools.IsMissing(c) && (reported || controller != nil && !guarded && !c.Doubtful) {
			if !f.snap.Kind(c.Kinds[0]).Namespaced {
				c.Namespace = ""
			}
			needs = append(needs, need{c.Kinds[0], c.Namespace, c.Name, c.Field})
		}
	}
	if f.tools.LacksAccount(controller) {
		needs = append(needs, accountOf(controller))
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
