package networking

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type class = *networkingv1.IngressClass

const (
	maxControllerLength = 250
	clusterScope        = networkingv1.IngressClassParametersReferenceScopeCluster
	namespaceScope      = networkingv1.IngressClassParametersReferenceScopeNamespace
)

func classRules(rel release.Release) *rules.Bound {
	return rules.For[class]{
		Default: func(c class) {
			if p := c.Spec.Parameters; p != nil {
				p.Scope = cmp.Or(p.Scope, new(clusterScope))
			}
		},
		Changed:  rules.SpecChanged[class],
		Validate: check.Object(validateClass),
		ValidateUpdate: check.Change(func(at check.At, c, old class) {
			check.Immutable(at.Child("spec", "controller"), c.Spec.Controller, old.Spec.Controller)
		}),
		Columns: []rules.Column[class]{
			rules.Text("Name", "The class's name.", func(c class) string {
				if c.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true" && rel.AtLeast(36) {
					return c.Name + " (default)"
				}
				return c.Name
			}).AsName(),
			rules.Text("Controller", "What serves its Ingresses.", func(c class) string { return c.Spec.Controller }),
			rules.Text("Parameters", "The object that configures it.", parametersText),
			rules.AgeColumn[class](),
		},
	}.Bind()
}

func validateClass(at check.At, c class) {
	at = at.Child("spec")
	at.Child("controller").MaxBytes(c.Spec.Controller, maxControllerLength)
	at.Add(validation.IsDomainPrefixedPath(at.Child("controller").Path(), c.Spec.Controller)...)
	p := c.Spec.Parameters
	if p == nil {
		return
	}
	at = at.Child("parameters")
	validateReference(at, corev1.TypedLocalObjectReference{APIGroup: p.APIGroup, Kind: p.Kind, Name: p.Name})
	check.OneOf(at.Child("scope"), *p.Scope, clusterScope, namespaceScope)
	switch {
	case *p.Scope == namespaceScope && p.Namespace == nil:
		at.Child("namespace").Required("`parameters.scope` is set to 'Namespace'")
	case *p.Scope == namespaceScope:
		at.Child("namespace").DNSLabel(*p.Namespace)
	case *p.Scope == clusterScope && p.Namespace != nil:
		at.Child("namespace").Forbidden("`parameters.scope` is set to 'Cluster'")
	}
}

func parametersText(c class) string {
	switch p := c.Spec.Parameters; {
	case p == nil:
		return cell.None
	case p.APIGroup == nil:
		return p.Kind + "/" + p.Name
	default:
		return p.Kind + "." + *p.APIGroup + "/" + p.Name
	}
}
