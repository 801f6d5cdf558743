package plan_test

import (
	"fmt"
	"slices"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

// guard returns a policy on the objects that have the label "guarded", and its binding.
func guard(operation, expression string, others ...item) []item {
	return append(others, a("ValidatingAdmissionPolicy", "rule", fmt.Sprintf(`spec: {validations: [{expression: %q}], matchConstraints: {
  objectSelector: {matchLabels: {guarded: x}},
  resourceRules: [{operations: [%s], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]}}`,
		expression, operation)), a("ValidatingAdmissionPolicyBinding", "binding", "spec: {policyName: rule, validationActions: [Deny]}"))
}

func (i item) guarded() item { return i.with("labels: {guarded: x}") }

func TestPolicies(t *testing.T) {
	const collector = `request.userInfo.username.endsWith(":generic-garbage-collector")`
	namespace := a("Namespace", "ns")
	checkAll(t, map[string]scenario{
		"the request": {items: guard("DELETE", "false", cm("a").guarded(), cm("b").under("a")), targets: "a", want: "warns refused"},
		"an unknown requester": {
			items: guard("DELETE", collector, cm("a").guarded()), targets: "a", want: "deleted a; warns may-be-refused",
		},
		"the collector is exempt": {items: guard("DELETE", collector, cm("a"), cm("b").guarded().under("a")), targets: "a", want: "deleted a b"},
		"the collector is refused": {
			items: guard("DELETE", "!"+collector, cm("a"), cm("b").guarded().blocking("a")), targets: "a",
			cascade: metav1.DeletePropagationForeground, want: "stuck a:policy-refuses; later b; warns refused",
		},
		"a collection ends at the first refusal": {
			items: guard("DELETE", "false", namespace, cm("a"), cm("b").guarded(), cm("c"), a("Secret", "d")), targets: "ns",
			want: "deleted a d; stuck ns:policy-refuses; later b c; warns refused",
		},
		"a collection is deleted again": {
			items: guard("DELETE", collector, namespace, cm("b").guarded().of("Secret", "d"), cm("c"), a("Secret", "d")), targets: "ns",
			want: "deleted b c d ns",
		},
		"a finalizer's removal": {
			items: guard("UPDATE", "false", claim("data").guarded()), targets: "data", want: "stuck data:policy-refuses; warns data-loss",
		},
		"terminating objects are exempt": {
			items: guard("UPDATE", "has(object.metadata.deletionTimestamp)", cm("a").guarded()), targets: "a",
			cascade: metav1.DeletePropagationOrphan, want: "deleted a",
		},
		"a CRD's instances": {
			items: guard("DELETE", "false", widgets(), a("Widget", "w").guarded()), targets: "widgets.shop.example.com",
			want: "deleted w widgets.shop.example.com; warns crd-deleted",
		},
		"the binding goes too": {
			items: guard("DELETE", "false", cm("a"), cm("b").guarded().under("a")), targets: "a binding", want: "deleted a b binding",
		},
		"a webhook's condition fails": {
			items:   append(server(), a("Namespace", "other"), cm("a").in("other"), webhook("DELETE", "configmaps", failingCondition)),
			targets: "other", want: "stuck other:webhook-unavailable; later a; warns refused",
		},
	})
}

const failingCondition = `matchConditions: [{name: c, expression: "request.name == 'x'"}]`

func TestAUserWhoMayNotDeletePlansForSomeoneElse(t *testing.T) {
	snap := snapshottest.Complete(t, dumpOf(guard("DELETE", "request.userInfo.username != 'ci'", cm("a").guarded())))
	request := plan.Request{Targets: []*snapshot.Object{named(t, snap, "a")}}
	request.Access.User = &authenticationv1.UserInfo{Username: "ci"}
	wantPlan(t, plan.Delete(snap, request), "warns refused")
	request.Access.Forbidden = request.Targets
	wantPlan(t, plan.Delete(snap, request), "deleted a; warns may-be-refused refused")
}

// benchmarkGrowth plans the deletion of the objects that targets chooses, at two sizes.
func benchmarkGrowth(b *testing.B, size int, cascade metav1.DeletionPropagation, targets string, build func(n int) []item) {
	for _, n := range []int{size, 10 * size} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			snap := snapshottest.Complete(b, dumpOf(build(n)))
			request := plan.Request{Cascade: cascade, Targets: slices.DeleteFunc(slices.Clone(snap.Objects()), func(obj *snapshot.Object) bool {
				return obj.Kind != targets
			})}
			for b.Loop() {
				plan.Delete(snap, request)
			}
		})
	}
}

func BenchmarkPolicy(b *testing.B) {
	benchmarkGrowth(b, 1000, metav1.DeletePropagationBackground, "Namespace", func(n int) []item {
		items := []item{a("Namespace", "ns")}
		for i := range n {
			items = append(items, cm(fmt.Sprint("c", i)).guarded())
		}
		return guard("DELETE", "oldObject.metadata.name != 'kept' && 'system:serviceaccounts' in request.userInfo.groups", items...)
	})
}

func BenchmarkDeadWebhooks(b *testing.B) {
	for name, selector := range map[string]string{"each for all": "", "each for one": "objectSelector: {matchLabels: {app: a%d}}"} {
		b.Run(name, func(b *testing.B) {
			benchmarkGrowth(b, 300, metav1.DeletePropagationBackground, "Secret", func(n int) []item {
				items := []item{a("Secret", "root")}
				for i := range n {
					hook := webhook("DELETE", "configmaps")
					if selector != "" {
						hook = webhook("DELETE", "configmaps", fmt.Sprintf(selector, i))
					}
					hook.name = fmt.Sprint("hook", i)
					items = append(items, hook, cm(fmt.Sprint("c", i)).with(fmt.Sprintf("labels: {app: a%d}", i)).of("Secret", "root"))
				}
				return items
			})
		})
	}
}

func BenchmarkSharedDependent(b *testing.B) {
	benchmarkGrowth(b, 300, metav1.DeletePropagationForeground, "Secret", func(n int) []item {
		items, shared := []item{}, cm("shared")
		for i := range n {
			name := fmt.Sprint("s", i)
			items, shared = append(items, a("Secret", name)), shared.of("Secret", name, "blockOwnerDeletion")
		}
		return append(items, shared)
	})
}
