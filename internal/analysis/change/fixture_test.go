package change_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/apiserver/immutable"
)

// item is a manifest, or with live an object in the namespace ns whose UID is its name.
type item struct{ kind, name, meta, body string }

func cm(name string) item { return item{kind: "ConfigMap", name: name} }

func (i item) with(meta string) item {
	i.meta += ", " + meta
	return i
}

func (i item) annotated(annotations string) item { return i.with("annotations: {" + annotations + "}") }

func (i item) edited(from, to string) item {
	i.body = strings.Replace(i.body, from, to, 1)
	return i
}

func (i item) under(owner item) item {
	return i.with(fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, controller: true}]",
		owner.apiVersion(), owner.kind, owner.name))
}

func (i item) apiVersion() string {
	for apiVersion, kinds := range map[string]string{
		"apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet", "batch/v1": "Job",
		"storage.k8s.io/v1": "StorageClass", "x.io/v1": "Widget",
		"apiextensions.k8s.io/v1": "CustomResourceDefinition", "autoscaling/v2": "HorizontalPodAutoscaler",
		"argoproj.io/v1alpha1": "Application", "kustomize.toolkit.fluxcd.io/v1": "Kustomization", "helm.toolkit.fluxcd.io/v2": "HelmRelease",
	} {
		if slices.Contains(strings.Fields(kinds), i.kind) {
			return apiVersion
		}
	}
	return "v1"
}

func (i item) String() string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s%s}, %s}\n", i.apiVersion(), i.kind, i.name, i.meta, i.body)
}

func manifests(t testing.TB, items ...item) change.Manifests {
	t.Helper()
	to := change.Manifests{Checker: &immutable.Checker{}}
	for _, i := range items {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(i.String()), obj); err != nil {
			t.Fatal(err)
		}
		to.Objects = append(to.Objects, obj)
	}
	return to
}

func read(t testing.TB, text string, complete bool) *snapshot.Snapshot {
	t.Helper()
	options := dump.Options{Complete: complete, Namespace: "ns", Keep: change.Keep(), Stdin: strings.NewReader(text)}
	snap, err := dump.Read([]string{"-"}, options)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func dumpOf(items ...item) string {
	var text strings.Builder
	for _, i := range items {
		text.WriteString(i.with("uid: " + i.name).String())
	}
	return text.String()
}

func cluster(t testing.TB, items ...item) *snapshot.Snapshot {
	t.Helper()
	return read(t, dumpOf(items...), true)
}

// saved returns what is left of a snapshot in a file.
func saved(t testing.TB, snap *snapshot.Snapshot) (*snapshot.Snapshot, string) {
	t.Helper()
	var file bytes.Buffer
	if err := dump.WriteYAML(&file, snap, dump.Redacted); err != nil {
		t.Fatal(err)
	}
	return read(t, file.String(), false), file.String()
}

// release is what Helm stores of one revision of the release r.
type release struct {
	revision          int
	status            string
	manifest          []item
	hooks             []map[string]any
	crds              []item
	driver, namespace string
}

func hook(i item, event string, policies ...string) map[string]any {
	return map[string]any{"manifest": i.String(), "events": []string{event}, "delete_policies": policies}
}

func (r release) record(t testing.TB) item {
	t.Helper()
	files := []map[string]any{{"name": "crds/all.yaml", "data": fmt.Append(nil, join(r.crds))}}
	text, err := json.Marshal(map[string]any{
		"namespace": "ns", "manifest": join(r.manifest), "hooks": r.hooks, "chart": map[string]any{"files": files},
		"config": map[string]string{"password": "hunter2"},
	})
	if err != nil {
		t.Fatal(err)
	}
	record := item{kind: "ConfigMap", name: fmt.Sprint("r.v", r.revision), body: base64.StdEncoding.EncodeToString(text)}
	if r.driver != "configmap" {
		record.kind, record.body = "Secret", base64.StdEncoding.EncodeToString([]byte(record.body))
	}
	record.body = "data: {release: " + record.body + "}"
	if r.status == "" {
		r.status = "deployed"
	}
	return record.with(fmt.Sprintf("namespace: %q, labels: {owner: helm, name: r, version: '%d', status: %s}",
		r.namespace, r.revision, r.status))
}

func join(items []item) string {
	var text strings.Builder
	for _, i := range items {
		text.WriteString(i.String())
	}
	return text.String()
}

// installed marks an object as the release's.
func installed(i item, annotations ...string) item {
	annotations = append(annotations, "meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns")
	return i.annotated(strings.Join(annotations, ", ")).with("labels: {app.kubernetes.io/managed-by: Helm}")
}

const claimSpec = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"

func claim(name string) item { return item{kind: "PersistentVolumeClaim", name: name, body: claimSpec} }

func volume(claim, policy string) item {
	return item{kind: "PersistentVolume", name: "pv-" + claim, body: fmt.Sprintf(`status: {phase: Bound}, spec: {accessModes: [ReadWriteOnce],
  capacity: {storage: 1Gi}, csi: {driver: d, volumeHandle: h}, persistentVolumeReclaimPolicy: %s,
  claimRef: {namespace: ns, name: %s, uid: %[2]s}}`,
		policy, claim)}
}

func workload(kind, name, spec, pod string) item {
	return item{kind: kind, name: name, body: fmt.Sprintf(`spec: {%s selector: {matchLabels: {app: %s}},
  template: {metadata: {labels: {app: %[2]s}}, spec: {%s containers: [{name: c, image: i}]}}}`, spec, name, pod)}
}

// summary writes a plan as "deleted a b; later c; warns x; notes y".
func summary(p *plan.Plan, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	add := func(title string, words []string) {
		if len(words) > 0 {
			parts = append(parts, title+" "+strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), " "))
		}
	}
	titles := []string{"deleted", "stuck", "later", "orphaned", "recreated"}
	for i, entries := range [][]plan.Entry{p.Deleted, p.Stuck, p.Later, p.Orphaned, p.Recreated} {
		var names []string
		for _, e := range entries {
			names = append(names, e.Object.Name)
		}
		add(titles[i], names)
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

// check wants the same answer from a cluster, and from a snapshot file of it.
func check(t *testing.T, items []item, want string, answer func(*snapshot.Snapshot) (*plan.Plan, error)) {
	t.Helper()
	whole := cluster(t, items...)
	file, text := saved(t, whole)
	if strings.Contains(text, "hunter2") {
		t.Errorf("the snapshot file has a value:\n%s", text)
	}
	for from, snap := range map[string]*snapshot.Snapshot{"the cluster": whole, "a snapshot file": file} {
		if got := summary(answer(snap)); got != want {
			t.Errorf("from %s:\n got %s\nwant %s", from, got, want)
		}
	}
}
