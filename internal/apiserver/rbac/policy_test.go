package rbac

import (
	"fmt"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"pgregory.net/rapid"

	"kinship.dev/kinship/internal/kube/release"
)

func roleFor(verb string) *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: verb},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{verb}}},
	}
}

func bindingOf(namespace, name, role string, subjects ...rbacv1.Subject) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		RoleRef:    rbacv1.RoleRef{Kind: clusterRoleKind, Name: role}, Subjects: subjects,
	}
}

func TestTheIndexAgreesWithAScanOfAllBindings(t *testing.T) {
	verbs, namespaces, names := []string{"get", "list", "delete"}, []string{"", "a", "b"}, []string{"x", "y", "z"}
	subject := rapid.Custom(func(t *rapid.T) rbacv1.Subject {
		return rbacv1.Subject{
			Kind: rapid.SampledFrom([]string{rbacv1.UserKind, rbacv1.GroupKind}).Draw(t, "kind"), Name: rapid.SampledFrom(names).Draw(t, "name"),
		}
	})
	who := &user.DefaultInfo{Name: "x", Groups: []string{"y", "y"}}
	applies := func(s rbacv1.Subject) bool { return s.Kind+s.Name == "Userx" || s.Kind+s.Name == "Groupy" }
	rapid.Check(t, func(t *rapid.T) {
		policy, live := NewPolicy(func() {}), map[key]*rbacv1.RoleBinding{}
		for _, verb := range verbs {
			policy.Observe(roleFor(verb), false)
		}
		for range rapid.IntRange(1, 40).Draw(t, "changes") {
			at := key{rapid.SampledFrom(namespaces).Draw(t, "namespace"), rapid.SampledFrom(names).Draw(t, "binding")}
			subjects := rapid.SliceOfN(subject, 0, 4).Draw(t, "subjects")
			live[at] = bindingOf(at.namespace, at.name, rapid.SampledFrom(verbs).Draw(t, "role"), subjects...)
			deleted := rapid.Bool().Draw(t, "deleted")
			if policy.Observe(live[at], deleted); deleted {
				delete(live, at)
			}
		}
		for _, namespace := range namespaces {
			var want []string
			for at, b := range live {
				if (at.namespace == "" || at.namespace == namespace) && slices.ContainsFunc(b.Subjects, applies) {
					want = append(want, b.RoleRef.Name)
				}
			}
			if rules, _ := policy.held(who, namespace); len(rules) != len(want) {
				t.Fatalf("in %q the user holds %v, want one rule for each of %v", namespace, rules, want)
			}
			for _, verb := range verbs {
				attributes := authorizer.AttributesRecord{User: who, Verb: verb, Namespace: namespace, Resource: "pods", ResourceRequest: true}
				decision, _, _ := policy.Authorize(t.Context(), attributes)
				if (decision == authorizer.DecisionAllow) != slices.Contains(want, verb) {
					t.Fatalf("%s in %q: %v, with the roles %v", verb, namespace, decision, want)
				}
			}
		}
		for _, b := range live {
			policy.Observe(b, true)
		}
		if len(policy.granted)+len(policy.bindings) > 0 {
			t.Fatalf("with no binding left, the index holds %v", policy.granted)
		}
	})
}

func TestDefaultRolesFollowTheRelease(t *testing.T) {
	account := &user.DefaultInfo{Name: "system:serviceaccount:shop:web", Groups: []string{"system:serviceaccounts"}}
	scheduler := &user.DefaultInfo{Name: user.KubeScheduler}
	for _, c := range []struct {
		since   int
		request authorizer.AttributesRecord
	}{
		{37, authorizer.AttributesRecord{User: account, Verb: "list", APIGroup: "certificates.k8s.io", Resource: "clustertrustbundles"}},
		{37, authorizer.AttributesRecord{User: scheduler, Verb: "watch", APIGroup: "resource.k8s.io", Resource: "devicetaintrules"}},
		{36, authorizer.AttributesRecord{
			User: scheduler, Verb: "update", APIGroup: "resource.k8s.io", Resource: "resourceclaims", Subresource: "binding",
		}},
	} {
		c.request.ResourceRequest = true
		for _, rel := range release.All() {
			policy := NewPolicy(func() {})
			for _, obj := range Defaults(rel, metav1.Now().Time, true) {
				policy.Observe(obj, false)
			}
			if decision, _, _ := policy.Authorize(t.Context(), c.request); (decision == authorizer.DecisionAllow) != rel.AtLeast(c.since) {
				t.Errorf("as %s, %s of %s is %v", rel, c.request.Verb, c.request.Resource, decision)
			}
		}
	}
}

func BenchmarkAuthorizeAmong10000Bindings(b *testing.B) {
	policy := NewPolicy(func() {})
	for _, obj := range Defaults(release.Release{}, metav1.Now().Time, true) {
		policy.Observe(obj, false)
	}
	for i := range 10_000 {
		name := fmt.Sprint("user-", i)
		policy.Observe(bindingOf("shop", name, "edit", rbacv1.Subject{Kind: rbacv1.UserKind, Name: name}), false)
	}
	attributes := authorizer.AttributesRecord{
		User: &user.DefaultInfo{Name: "user-9999", Groups: []string{user.AllAuthenticated}},
		Verb: "get", Namespace: "shop", Resource: "pods", ResourceRequest: true,
	}
	for b.Loop() {
		if decision, _, _ := policy.Authorize(b.Context(), attributes); decision != authorizer.DecisionAllow {
			b.Fatal(decision)
		}
	}
}
