package plan_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

// An item is an object whose name is its UID. Unless its kind has none, its namespace is "ns".
type item struct {
	kind, name, namespace string
	meta, body            []string
	owners                []string
}

func apiVersionOf(kind string) string {
	return cmp.Or(map[string]string{
		"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1",
		"ClusterRole": "rbac.authorization.k8s.io/v1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
		"CustomResourceDefinition": "apiextensions.k8s.io/v1", "APIService": "apiregistration.k8s.io/v1",
		"ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1", "IPAddress": "networking.k8s.io/v1",
		"ValidatingAdmissionPolicy": "admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io/v1",
		"VolumeAttributesClass": "storage.k8s.io/v1", "ResourceClaim": "resource.k8s.io/v1",
		"AppProject": "argoproj.io/v1alpha1", "HelmChart": "source.toolkit.fluxcd.io/v1", "ServiceCIDR": "networking.k8s.io/v1",
		"Widget": "shop.example.com/v1", "Application": "argoproj.io/v1alpha1",
		"Kustomization": "kustomize.toolkit.fluxcd.io/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2",
	}[kind], "v1")
}

func a(kind, name string, body ...string) item {
	return item{kind: kind, name: name, namespace: "ns", body: body}
}
func cm(name string) item { return a("ConfigMap", name) }

func (i item) with(meta string) item {
	i.meta = append(slices.Clip(i.meta), meta)
	return i
}

func (i item) in(namespace string) item {
	i.namespace = namespace
	return i
}

func (i item) held(finalizers ...string) item {
	return i.with("finalizers: [" + strings.Join(finalizers, ", ") + "]")
}

func (i item) terminating() item { return i.with(`deletionTimestamp: "2030-01-01T00:00:00Z"`) }

// of adds a reference, with any of the fields "controller" and "blockOwnerDeletion" set.
func (i item) of(kind, name string, flags ...string) item {
	ref := fmt.Sprintf("apiVersion: %s, kind: %s, name: %s, uid: %[3]s", apiVersionOf(kind), kind, name)
	for _, flag := range flags {
		ref += ", " + flag + ": true"
	}
	i.owners = append(slices.Clip(i.owners), "{"+ref+"}")
	return i
}

func (i item) under(owner string) item    { return i.of("ConfigMap", owner) }
func (i item) blocking(owner string) item { return i.of("ConfigMap", owner, "blockOwnerDeletion") }

const hold = "example.com/hold"

func pod(name string, claims ...string) item {
	for i, claim := range claims {
		claims[i] = fmt.Sprintf("{name: v%d, persistentVolumeClaim: {claimName: %s}}", i, claim)
	}
	return a("Pod", name, "spec: {nodeName: node, volumes: ["+strings.Join(claims, ", ")+"]}",
		`status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
}

func lostNode() item {
	return a("Node", "node", `status: {conditions: [{type: Ready, status: Unknown}]}`)
}

func claim(name string) item {
	return a("PersistentVolumeClaim", name, "spec: {volumeName: disk}").held("kubernetes.io/pvc-protection")
}

func disk(policy string, finalizers ...string) item {
	return a("PersistentVolume", "disk", "status: {phase: Bound}",
		fmt.Sprintf("spec: {csi: {driver: d}, persistentVolumeReclaimPolicy: %s, claimRef: {namespace: ns, name: data, uid: data}}", policy),
	).held(append(finalizers, "kubernetes.io/pv-protection")...)
}

func workload(kind, name string) item {
	return a(kind, name, "spec: {replicas: 1, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}")
}

func widgets(more ...string) item {
	return a("CustomResourceDefinition", "widgets.shop.example.com", "status: {storedVersions: [v0]}",
		"spec: {group: shop.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}], "+
			strings.Join(more, ", ")+"}")
}

// webhook is called at the Service ns/server.
func webhook(operation, resource string, more ...string) item {
	return a("ValidatingWebhookConfiguration", "policy", fmt.Sprintf(`webhooks: [{name: check,
  clientConfig: {service: {namespace: ns, name: server}},
  rules: [{operations: [%s], apiGroups: ["*"], apiVersions: ["*"], resources: [%s]}], %s}]`, operation, resource, strings.Join(more, ", ")))
}

func server() []item {
	return []item{a("Service", "server", "spec: {selector: {app: server}}"), pod("backend").with("labels: {app: server}")}
}

func dumpOf(items []item) string {
	var text strings.Builder
	for _, i := range items {
		fmt.Fprintf(&text, "---\napiVersion: %s\nkind: %s\nmetadata: {namespace: %s, name: %q, uid: %[4]q, ownerReferences: [%s], %s}\n%s\n",
			apiVersionOf(i.kind), i.kind, i.namespace, i.name, strings.Join(i.owners, ", "), strings.Join(i.meta, ", "), strings.Join(i.body, "\n"))
	}
	return text.String()
}

// A scenario deletes the targets, which are names. want is the plan as summary writes it.
type scenario struct {
	items          []item
	targets        string
	cascade        metav1.DeletionPropagation
	force, partial bool
	want           string
}

func (s scenario) check(t *testing.T) {
	read := snapshottest.Complete
	if s.partial {
		read = snapshottest.Partial
	}
	snap := read(t, dumpOf(s.items))
	request := plan.Request{Cascade: cmp.Or(s.cascade, metav1.DeletePropagationBackground), Force: s.force}
	for name := range strings.FieldsSeq(s.targets) {
		request.Targets = append(request.Targets, named(t, snap, name))
	}
	wantPlan(t, plan.Delete(snap, request), s.want)
}

func checkAll(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, s.check)
	}
}

func named(t *testing.T, snap *snapshot.Snapshot, name string) *snapshot.Object {
	t.Helper()
	i := slices.IndexFunc(snap.Objects(), func(obj *snapshot.Object) bool { return obj.Name == name })
	if i < 0 {
		t.Fatalf("nothing is named %s", name)
	}
	return snap.Objects()[i]
}

func wantPlan(t *testing.T, p *plan.Plan, want string) {
	t.Helper()
	if got := summary(p); got != want {
		t.Errorf("plan (-want +got):\n%s\n%s", gocmp.Diff(want, got), got)
	}
}

// summary writes each list that is not empty, sorted. A stuck object has its holds, and one in a race a "?".
func summary(p *plan.Plan) string {
	var parts []string
	add := func(title string, words []string) {
		if slices.Sort(words); len(words) > 0 {
			parts = append(parts, title+" "+strings.Join(words, " "))
		}
	}
	for i, entries := range [][]plan.Entry{p.Deleted, p.Stuck, p.Later, p.Orphaned, p.Recreated, p.Adopted} {
		var words []string
		for _, e := range entries {
			word := e.Object.Name
			for _, held := range e.Holds {
				word += ":" + string(held.Code)
			}
			if e.Race != nil {
				word += "?"
			}
			words = append(words, word)
		}
		add([]string{"deleted", "stuck", "later", "orphaned", "recreated", "adopted"}[i], words)
	}
	for i, warnings := range [][]plan.Warning{p.Warnings, p.Notes} {
		var codes []string
		for _, w := range warnings {
			codes = append(codes, string(w.Code))
		}
		add([]string{"warns", "notes"}[i], codes)
	}
	return strings.Join(parts, "; ")
}
