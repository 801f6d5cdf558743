package controlplane

import (
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func startForAuthorization(t testing.TB, authorization Authorization) *Cluster {
	t.Helper()
	config := DefaultConfig()
	config.Authorization = authorization
	c, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Stop() })
	return c
}

func TestDefaultRolesAreNotStoredForAnAdministratorsWorkInANamespace(t *testing.T) {
	c, ctx := startForAuthorization(t, Authorization{}), t.Context()
	admin := kubernetes.NewForConfigOrDie(c.Config())
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	stored := func() int { return c.db.Counts()["/registry/rbac.authorization.k8s.io/clusterroles"] }
	shop := metav1.ObjectMeta{Name: "shop"}
	check(admin.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: shop}, metav1.CreateOptions{}))
	check(admin.RbacV1().Roles("shop").Create(ctx, &rbacv1.Role{ObjectMeta: shop}, metav1.CreateOptions{}))
	check(nil, admin.CoreV1().Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{}))
	check(nil, c.Settle(ctx))
	if stored() != 0 {
		t.Errorf("%d ClusterRoles are stored", stored())
	}

	config := c.Config()
	config.Impersonate.UserName = "ann"
	check(kubernetes.NewForConfigOrDie(config).Discovery().ServerGroups())
	if stored() == 0 {
		t.Error("no ClusterRole is stored after a plain user's request")
	}
}

func TestAllowAllNeedsNoRoles(t *testing.T) {
	config := startForAuthorization(t, Authorization{AllowAll: true}).Config()
	config.Impersonate.UserName = "ann"
	ann, all := kubernetes.NewForConfigOrDie(config), []string{"*"}
	rules := []rbacv1.PolicyRule{{APIGroups: all, Resources: all, Verbs: all}}
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "all"}, Rules: rules}
	if _, err := ann.RbacV1().ClusterRoles().Create(t.Context(), role, metav1.CreateOptions{}); err != nil {
		t.Error(err)
	}
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: "default"}}
	review, err := ann.AuthorizationV1().SelfSubjectRulesReviews().Create(t.Context(), review, metav1.CreateOptions{})
	if err != nil || len(review.Status.ResourceRules) != 1 || review.Status.ResourceRules[0].Verbs[0] != "*" {
		t.Errorf("her rules are %v, %v", review.Status, err)
	}
}

func BenchmarkStoreDefaultRoles(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		c := startForAuthorization(b, Authorization{})
		b.StartTimer()
		c.registry.Counts()
		err := c.Settle(b.Context())
		b.StopTimer()
		if err != nil || c.Stop() != nil {
			b.Fatal(err)
		}
		b.StartTimer()
	}
}
