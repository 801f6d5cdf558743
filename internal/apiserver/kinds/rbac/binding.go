package rbac

import (
	"cmp"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// bindingRules serves both kinds of binding, which differ only in their scope.
func bindingRules[T catalog.Object](rel release.Release, parts func(T) (*rbacv1.RoleRef, []rbacv1.Subject)) *rules.Bound {
	namespaced := catalog.For[T]().Namespaced
	role := func(binding T) rbacv1.RoleRef { ref, _ := parts(binding); return *ref }
	subjectColumn := func(name, kind string) rules.Column[T] {
		return rules.Text(name, "The subjects of kind "+kind+".", func(binding T) string {
			_, subjects := parts(binding)
			return subjectNames(subjects, kind)
		}).Wide()
	}
	return rules.For[T]{
		AnyPrefixOnUpdate: true,
		Name:              check.NameIsWholeSegment, CreateOnUpdate: true,
		Default: func(binding T) { defaultBinding(parts(binding)) },
		Validate: check.Object(func(at check.At, binding T) {
			ref, subjects := parts(binding)
			validateRoleRef(at.Child("roleRef"), ref, namespaced)
			for i, subject := range subjects {
				validateSubject(at.Child("subjects").Index(i), subject, namespaced)
			}
		}),
		ValidateUpdate: check.Change(func(at check.At, binding, old T) {
			if rel.AtLeast(37) {
				check.Immutable(at.Child("roleRef"), role(binding), role(old))
			} else if role(binding) != role(old) {
				at.Child("roleRef").Invalid(role(binding), "cannot change roleRef")
			}
		}),
		Columns: []rules.Column[T]{
			rules.NameColumn[T](),
			rules.Text("Role", "The role granted.", func(binding T) string { return role(binding).Kind + "/" + role(binding).Name }),
			rules.AgeColumn[T](),
			subjectColumn("Users", rbacv1.UserKind),
			subjectColumn("Groups", rbacv1.GroupKind),
			subjectColumn("ServiceAccounts", rbacv1.ServiceAccountKind),
		},
	}.Bind()
}

func defaultBinding(ref *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	ref.APIGroup = cmp.Or(ref.APIGroup, rbacv1.GroupName)
	for i, subject := range subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			subjects[i].APIGroup = cmp.Or(subject.APIGroup, rbacv1.GroupName)
		}
	}
}

func validateRoleRef(at check.At, ref *rbacv1.RoleRef, namespaced bool) {
	check.OneOf(at.Child("apiGroup"), ref.APIGroup, rbacv1.GroupName)
	if namespaced {
		check.OneOf(at.Child("kind"), ref.Kind, "Role", "ClusterRole")
	} else {
		check.OneOf(at.Child("kind"), ref.Kind, "ClusterRole")
	}
	at.Child("name").RequiredSegment(ref.Name)
}

func validateSubject(at check.At, subject rbacv1.Subject, namespaced bool) {
	named := at.Child("name").Present(subject.Name)
	if !check.OneOf(at.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind) {
		return
	}
	if subject.Kind != rbacv1.ServiceAccountKind {
		check.OneOf(at.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)
		return
	}
	if named {
		at.Child("name").DNSSubdomain(subject.Name)
	}
	check.OneOf(at.Child("apiGroup"), subject.APIGroup, "")
	if !namespaced {
		at.Child("namespace").Present(subject.Namespace)
	}
}

func subjectNames(subjects []rbacv1.Subject, kind string) string {
	var names []string
	for _, subject := range subjects {
		switch {
		case subject.Kind != kind:
		case kind == rbacv1.ServiceAccountKind:
			names = append(names, subject.Namespace+"/"+subject.Name)
		default:
			names = append(names, subject.Name)
		}
	}
	return strings.Join(names, ", ")
}
