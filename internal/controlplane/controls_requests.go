package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/controls"
)

// Requests reports on the requests of one user, or of all if the name is empty.
func (c *Cluster) Requests(ctx context.Context, user string) (controls.Requests, error) {
	report := controls.Requests{Clients: []controls.ClientReport{}}
	users := c.activity.Clients()
	if user != "" {
		if !slices.Contains(users, user) {
			return report, apierrors.NewBadRequest(fmt.Sprintf("%q has made no request; the clients are %q", user, users))
		}
		users = []string{user}
	}
	bindings, err := c.roleBindings(ctx)
	if err != nil {
		return report, err
	}
	for _, user := range users {
		history := c.activity.History(user)
		var grants []controls.Grant
		for _, binding := range bindings {
			if !slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return names(s, binding.Namespace, user, history.Groups) }) {
				continue
			}
			grant, err := c.grantOf(ctx, binding)
			if client.IgnoreNotFound(err) != nil {
				return report, err
			}
			grants = append(grants, grant)
		}
		report.Clients = append(report.Clients, controls.Report(user, history, grants))
	}
	return report, nil
}

// roleBindings returns both kinds of binding. A ClusterRoleBinding is one with no namespace.
func (c *Cluster) roleBindings(ctx context.Context) ([]*rbacv1.RoleBinding, error) {
	bindings, err := client.List[*rbacv1.RoleBinding](ctx, c.controlsClient(), "")
	clusterWide, clusterErr := client.List[*rbacv1.ClusterRoleBinding](ctx, c.controlsClient(), "")
	for _, binding := range clusterWide {
		bindings = append(bindings, &rbacv1.RoleBinding{Subjects: binding.Subjects, RoleRef: binding.RoleRef})
	}
	return bindings, errors.Join(err, clusterErr)
}

// names reports whether a subject is the user. System groups do not count, since their roles are not the user's to trim.
func names(subject rbacv1.Subject, bindingNamespace, user string, groups []string) bool {
	switch subject.Kind {
	case rbacv1.ServiceAccountKind:
		if subject.Namespace == "" {
			subject.Namespace = bindingNamespace
		}
		return serviceaccount.MatchesUsername(subject.Namespace, subject.Name, user)
	case rbacv1.GroupKind:
		return !strings.HasPrefix(subject.Name, "system:") && slices.Contains(groups, subject.Name)
	}
	return subject.Name == user
}

func (c *Cluster) grantOf(ctx context.Context, binding *rbacv1.RoleBinding) (controls.Grant, error) {
	name, grant := binding.RoleRef.Name, controls.Grant{Namespace: binding.Namespace}
	if binding.RoleRef.Kind == "Role" {
		role, err := client.Get[*rbacv1.Role](ctx, c.controlsClient(), binding.Namespace, name)
		if err == nil {
			grant.Role, grant.Rules = "Role/"+binding.Namespace+"/"+name, role.Rules
		}
		return grant, err
	}
	role, err := client.Get[*rbacv1.ClusterRole](ctx, c.controlsClient(), "", name)
	if err == nil {
		grant.Role, grant.Rules = "ClusterRole//"+name, role.Rules
	}
	return grant, err
}
