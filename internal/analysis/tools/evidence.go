package tools

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Kubernetes does not record which workload handles a finalizer. This file finds the evidence for a guess.

// Programs returns the field manager names that a workload's controller may use: the workload's own name,
// and those of its containers' images and commands.
func Programs(workload string, spec *corev1.PodSpec) []string {
	names := []string{workload}
	for _, container := range spec.Containers {
		image, _, _ := strings.Cut(path.Base(container.Image), ":")
		names = append(names, strings.TrimSuffix(image, "@sha256"))
		if len(container.Command) > 0 {
			names = append(names, path.Base(container.Command[0]))
		}
	}
	return names
}

// A Grant lets a ServiceAccount update a kind.
type Grant struct {
	Account       types.NamespacedName
	Role, Binding *snapshot.Object
}

// GrantsOver returns the grants whose roles specifically allow updates to a kind, as its controller's would.
func GrantsOver(snap *snapshot.Snapshot, kind *snapshot.Kind) (grants []Grant) {
	fits := map[*snapshot.Object]bool{nil: false}
	bindings := slices.Concat(snap.OfKind(snapshot.For[*rbacv1.ClusterRoleBinding]()), snap.OfKind(snapshot.For[*rbacv1.RoleBinding]()))
	for _, binding := range bindings {
		var body rbacv1.RoleBinding
		binding.Decode(&body)
		role := snap.Find(rbacv1.SchemeGroupVersion.WithKind(body.RoleRef.Kind).GroupKind(), binding.Namespace, body.RoleRef.Name)
		if _, known := fits[role]; !known {
			fits[role] = singlesOut(role, kind)
		}
		for _, subject := range body.Subjects {
			if fits[role] && subject.Kind == rbacv1.ServiceAccountKind {
				account := types.NamespacedName{Namespace: cmp.Or(subject.Namespace, binding.Namespace), Name: subject.Name}
				grants = append(grants, Grant{account, role, binding})
			}
		}
	}
	return grants
}

// singlesOut reports whether a role looks like that of a kind's controller. Many roles can update a built-in kind,
// so for those only a rule on the finalizers subresource counts.
func singlesOut(role *snapshot.Object, kind *snapshot.Kind) bool {
	var body rbacv1.Role
	role.Decode(&body)
	resources := []string{kind.Resource + "/finalizers"}
	if kind.Origin != snapshot.Builtin {
		resources = append(resources, kind.Resource, rbacv1.ResourceAll)
	}
	hasAny := func(list []string, wanted ...string) bool {
		return slices.ContainsFunc(list, func(word string) bool { return slices.Contains(wanted, word) })
	}
	return slices.ContainsFunc(body.Rules, func(rule rbacv1.PolicyRule) bool {
		return hasAny(rule.APIGroups, kind.Group) && hasAny(rule.Resources, resources...) && hasAny(rule.Verbs, "update", "patch", rbacv1.VerbAll)
	})
}
