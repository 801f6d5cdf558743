package rbac_test

import (
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestDefaultRolesSeemToHaveBeenThereFromTheStart(t *testing.T) {
	c, ctx := clustertest.Start(t, kinship.WithControllers("garbagecollector", "clusterrole-aggregation")), t.Context()
	started := c.Clock.Now()
	c.Advance(time.Hour)
	revision := func() string {
		return clustertest.Must(c.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})).ResourceVersion
	}
	before, roles := revision(), c.RbacV1().ClusterRoles()

	changes := clustertest.Must(roles.Watch(ctx, metav1.ListOptions{ResourceVersion: before}))
	defer changes.Stop()
	if c.Settle(); revision() != before {
		t.Errorf("a first look at the roles moved the cluster from revision %s to %s", before, revision())
	}
	clustertest.Must(roles.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "mine"}}, metav1.CreateOptions{}))
	if first := <-changes.ResultChan(); first.Type != watch.Added || first.Object.(*rbacv1.ClusterRole).Name != "mine" {
		t.Errorf("the watch began with %s %v", first.Type, first.Object)
	}

	exact := metav1.ListOptions{ResourceVersion: before, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	past := clustertest.Must(roles.List(ctx, exact))
	versions := map[string]bool{}
	for _, role := range past.Items {
		if !role.CreationTimestamp.Time.Equal(started) || role.UID == "" || len(role.Rules) == 0 || versions[role.ResourceVersion] {
			t.Errorf("%s: made at %v, with UID %q, version %s and %d rules",
				role.Name, role.CreationTimestamp, role.UID, role.ResourceVersion, len(role.Rules))
		}
		versions[role.ResourceVersion] = true
	}
	if len(past.Items) < 60 {
		t.Errorf("there were %d ClusterRoles at revision %s", len(past.Items), before)
	}
}

func TestAnyFirstTouchMeetsTheDefaultRoles(t *testing.T) {
	const reader = "extension-apiserver-authentication-reader"
	for name, met := range map[string]func(*testing.T, *clustertest.Cluster) bool{
		"create": func(t *testing.T, c *clustertest.Cluster) bool {
			view := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "view"}}
			_, err := c.RbacV1().ClusterRoles().Create(t.Context(), view, metav1.CreateOptions{})
			return apierrors.IsAlreadyExists(err)
		},
		"delete": func(t *testing.T, c *clustertest.Cluster) bool {
			return c.RbacV1().Roles("kube-system").Delete(t.Context(), reader, metav1.DeleteOptions{}) == nil
		},
		"list in all namespaces": func(t *testing.T, c *clustertest.Cluster) bool {
			return len(clustertest.Must(c.RbacV1().RoleBindings("").List(t.Context(), metav1.ListOptions{})).Items) > 0
		},
		"watch from the start": func(t *testing.T, c *clustertest.Cluster) bool {
			changes := clustertest.Must(c.RbacV1().Roles("kube-public").Watch(t.Context(), metav1.ListOptions{}))
			defer changes.Stop()
			return (<-changes.ResultChan()).Type == watch.Added
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !met(t, clustertest.Start(t)) {
				t.Error("they were not there")
			}
		})
	}
}

// So they are on Kubernetes with no controller manager, from which defaults.json was recorded.
func TestWithoutTheControllerAggregatedRolesAreEmpty(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers("*", "-clusterrole-aggregation"))
	for _, name := range []string{"admin", "edit", "view"} {
		role := clustertest.Must(c.RbacV1().ClusterRoles().Get(t.Context(), name, metav1.GetOptions{}))
		if role.Rules != nil || role.AggregationRule == nil {
			t.Errorf("%s has the rules %v, and gathers %v", name, role.Rules, role.AggregationRule)
		}
	}
}
