package prediction

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

var configMapKind = schema.GroupKind{Kind: "ConfigMap"}

func TestALivePlanReadsTheBodiesThatAPolicyDoes(t *testing.T) {
	l := newLab(t, "")
	const rules = `[{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [DELETE]}]`
	each(l, append(policy("data", rules, `validations: [{expression: "!has(oldObject.data)"}]`, "validationActions: [Deny]"),
		parse(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: full}, data: {a: b}}`),
		object("ConfigMap", "default", "empty")), l.create)
	snap := l.read()
	full, empty := snap.Find(configMapKind, "default", "full"), snap.Find(configMapKind, "default", "empty")
	p := plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{full, empty}})
	if len(p.Deleted) != 1 || p.Deleted[0].Object != empty || len(p.Warnings) != 1 || p.Warnings[0].Code != plan.Refused {
		t.Errorf("got %+v; want only the empty one deleted, and a refusal", p)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestRBACIsAskedInFewRequests(t *testing.T) {
	l := newLab(t, "")
	var nodes []*node
	for i := range 60 {
		nodes = append(nodes, object("ConfigMap", "default", fmt.Sprintf("c%02d", i)))
	}
	for user, names := range map[string]string{"all": "", "one": "c00"} {
		const head = `{apiVersion: rbac.authorization.k8s.io/v1, kind: %s, metadata: {namespace: default, name: %s}, `
		nodes = append(nodes,
			parse(head+`rules: [{apiGroups: [""], resources: [configmaps], verbs: [delete], resourceNames: [%s]}]}`, "Role", user, names),
			parse(head+`subjects: [{kind: User, name: %[2]s}], roleRef: {kind: Role, name: %[2]s}}`, "RoleBinding", user))
	}
	each(l, nodes, l.create)
	l.kinship.Settle()
	targets := slices.DeleteFunc(slices.Clone(l.read().In(configMapKind, metav1.NamespaceDefault)), func(obj *snapshot.Object) bool {
		return !strings.HasPrefix(obj.Name, "c")
	})
	for user, want := range map[string]string{
		"all": "all: 0 forbidden, 0 doubtful, in 3 requests",
		"one": "one: 49 forbidden, 10 doubtful, in 53 requests",
	} {
		var requests atomic.Int32
		config := rest.CopyConfig(l.config)
		config.Impersonate.UserName = user
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(request *http.Request) (*http.Response, error) {
				requests.Add(1)
				return next.RoundTrip(request)
			})
		})
		access := clustertest.Must(live.MayDelete(t.Context(), config, targets))
		got := fmt.Sprintf("%s: %d forbidden, %d doubtful, in %d requests",
			access.User.Username, len(access.Forbidden), len(access.Doubtful), requests.Load())
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
