package aggregation_test

import (
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestRolesThatSelectEachOtherSettle(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	roles := c.RbacV1().ClusterRoles()
	create := func(name, label, selects string) {
		role := &rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"ring": label}},
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{name}, Verbs: []string{"get"}}},
		}
		if selects != "" {
			selector := metav1.LabelSelector{MatchLabels: map[string]string{"ring": selects}}
			role.AggregationRule = &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{selector}}
		}
		clustertest.Must(roles.Create(ctx, role, metav1.CreateOptions{}))
	}
	expect := func(want ...string) {
		t.Helper()
		c.Settle()
		for _, name := range []string{"a", "b", "c"} {
			var got []string
			for _, rule := range clustertest.Must(roles.Get(ctx, name, metav1.GetOptions{})).Rules {
				got = append(got, rule.Resources...)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%s has rules for %v, want %v", name, got, want)
			}
		}
	}
	create("a", "a", "b")
	create("b", "b", "c")
	create("c", "c", "a")
	create("x", "a", "")
	create("y", "b", "")
	expect("x", "y")

	if err := roles.Delete(ctx, "x", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	expect("y")
}
