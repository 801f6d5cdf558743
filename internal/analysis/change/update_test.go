package change_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// withoutUnseenValues drops the warning that only a snapshot file gives. The plan may be nil.
func withoutUnseenValues(p *plan.Plan) *plan.Plan {
	if p != nil {
		p.Warnings = slices.DeleteFunc(p.Warnings, func(w plan.Warning) bool { return strings.Contains(w.Message, "whose values were not seen") })
	}
	return p
}

func apply(t *testing.T, snap *snapshot.Snapshot, to ...item) (*plan.Plan, error) {
	t.Helper()
	return change.Apply(snap, change.Kubectl{Namespace: "ns"}, manifests(t, to...))
}

func database(replicas, whenScaled string) item {
	return workload("StatefulSet", "db", fmt.Sprintf(`%s persistentVolumeClaimRetentionPolicy: {whenScaled: %s},
  volumeClaimTemplates: [{metadata: {name: data}, %s}],`, replicas, whenScaled, claimSpec), "")
}

func TestLossesThatAreNotPrunes(t *testing.T) {
	db := database("replicas: 2,", "Retain")
	running := []item{db, claim("data-db-0"), claim("data-db-1"), volume("data-db-1", "Delete"), claim("data-db-7")}
	for _, name := range []string{"db-0", "db-1"} {
		running = append(running, item{kind: "Pod", name: name}.under(db))
	}
	autoscaler := item{kind: "HorizontalPodAutoscaler", name: "h"}
	autoscaler.body = "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}"
	const lost = "deleted data-db-1 db-1 pv-data-db-1; warns data-loss"
	released := volume("gone", "Retain").edited("Bound", "Released")
	for name, c := range map[string]struct {
		items []item
		to    item
		want  string
	}{
		"whenScaled: Delete":         {running, database("replicas: 1,", "Delete"), lost},
		"whenScaled: Retain":         {running, database("replicas: 1,", "Retain"), "deleted db-1; notes left-behind"},
		"no scale-down":              {running, database("replicas: 3,", "Delete"), ""},
		"replicas are no longer set": {running, database("", "Delete"), lost},
		"an autoscaler sets them":    {append(slices.Clone(running), autoscaler), database("", "Delete"), ""},
		"the ordinals move":          {running, database("replicas: 2, ordinals: {start: 1},", "Delete"), "deleted data-db-0 db-0"},
		"a Released PV":              {[]item{released}, released.edited("Retain", "Delete"), "deleted pv-gone; warns data-loss"},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, c.items, c.want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
				p, err := apply(t, snap, c.to)
				return withoutUnseenValues(p), err
			})
		})
	}
}

func TestImmutableFields(t *testing.T) {
	db := database("replicas: 1,", "Retain")
	class := item{kind: "StorageClass", name: "fast", body: "provisioner: x.io/p, parameters: {type: hunter2}"}
	secret := item{kind: "Secret", name: "s", body: "immutable: true, data: {password: aHVudGVyMg==}"}
	service := item{kind: "Service", name: "s", body: "spec: {ports: [{port: 80}], clusterIP: 10.96.0.9, clusterIPs: [10.96.0.9]}"}
	const addresses = "clusterIP: 10.96.0.9, clusterIPs: [10.96.0.9]"
	crd := widgets(`properties: {size: {type: integer, default: 1, x-kubernetes-validations: [{rule: self == oldSelf, message: is fixed}]}}`)
	widget := item{kind: "Widget", name: "w", body: "size: 1"}
	bound := claim("data").edited("spec: {", "spec: {volumeName: v, storageClassName: a, ")
	const unseen = "whose values were not seen"
	for name, c := range map[string]struct {
		items []item
		to    item
		// want is part of the warnings, or empty if there are none. fromFile is the same for a snapshot file.
		want, fromFile string
	}{
		"claim templates": {
			[]item{db, item{kind: "Pod", name: "db-0"}.under(db)}, db.edited("1Gi", "2Gi"),
			"spec.volumeClaimTemplates: field is immutable. kubectl applies the rest, and prunes nothing. Replacing it also deletes Pod db-0. " +
				"With --cascade=orphan", "spec.volumeClaimTemplates",
		},
		"a claim's class": {
			[]item{bound, volume("data", "Delete")}, bound.edited("Name: a", "Name: b"),
			"If PersistentVolumeClaim ns/data is replaced, the data on PersistentVolume pv-data (1Gi) is destroyed", "is replaced, the data",
		},
		"what the server filled in": {[]item{bound}, claim("data"), "", ""},
		"an allocated address":      {[]item{service}, service.edited(addresses, `clusterIP: ""`), "", ""},
		"a Service becomes headless": {
			[]item{service}, service.edited(addresses, "clusterIP: None"), "spec.clusterIPs[0]: may not change once set", "spec.clusterIPs[0]",
		},
		"the same parameters": {[]item{class}, class, "", unseen},
		"other parameters":    {[]item{class}, class.edited("hunter2", "b"), "parameters: field is immutable", unseen},
		"removed parameters":  {[]item{class}, class.edited("parameters: {type: hunter2}", ""), "parameters", "parameters"},
		"the same Secret": {
			[]item{secret}, secret.edited("data: {password: aHVudGVyMg==}", "stringData: {password: hunter2}"), "", unseen,
		},
		"an immutable Secret":    {[]item{secret}, secret.edited("aHVudGVyMg==", "YQ=="), "data: field is immutable", unseen},
		"a transition rule":      {[]item{crd, widget}, widget.edited("1", "2"), "size: is fixed", ""},
		"a default that is kept": {[]item{crd, widget}, widget.edited("size: 1", ""), "", ""},
		"merely invalid":         {[]item{db}, db.edited("replicas: 1", "replicas: 1, minReadySeconds: -1"), "", ""},
	} {
		whole := cluster(t, c.items...)
		file, _ := saved(t, whole)
		for snap, want := range map[*snapshot.Snapshot]string{whole: c.want, file: c.fromFile} {
			p, err := apply(t, snap, c.to)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			got := ""
			for _, w := range p.Warnings {
				got += w.Message + "\n"
			}
			if !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "hunter2") {
				t.Errorf("%s, from a file: %t: got %q, want %q", name, snap == file, got, want)
			}
		}
	}
}

func TestWhatKubectlPrunes(t *testing.T) {
	label := func(i item) item { return i.with("labels: {app: x}") }
	applied := func(i item) item { return label(i).annotated("kubectl.kubernetes.io/last-applied-configuration: '{}'") }
	account := item{kind: "ServiceAccount", name: "account"}
	items := []item{applied(cm("a")), applied(cm("b")), label(cm("created")), applied(account), applied(cm("far")).with("namespace: far")}
	byLabel := change.Kubectl{Namespace: "ns", Selector: labels.SelectorFromSet(labels.Set{"app": "x"})}
	prune := func(k change.Kubectl, to ...item) func(*snapshot.Snapshot) (*plan.Plan, error) {
		return func(snap *snapshot.Snapshot) (*plan.Plan, error) {
			k.Parent = snap.Get("parent")
			return change.Apply(snap, k, manifests(t, to...))
		}
	}
	check(t, items, "deleted b; notes left-behind", prune(byLabel, label(cm("a"))))
	check(t, items, "deleted b; notes left-behind", prune(byLabel, label(cm("a")), cm("b")))
	check(t, items, "deleted b far; notes left-behind", prune(byLabel, label(cm("a")), label(cm("new")).with("namespace: far")))
	check(t, items, "error: the selector matches none of the manifests, so kubectl would refuse to apply them", prune(byLabel, cm("a")))
	byLabel.Kinds = append(byLabel.Kinds, manifests(t, account).Objects[0].GroupVersionKind().GroupKind())
	check(t, items, "deleted account; notes left-behind", prune(byLabel, label(cm("a"))))

	member := func(i item) item { return i.with("labels: {applyset.kubernetes.io/part-of: id}") }
	parent := item{kind: "Secret", name: "parent"}.with("labels: {applyset.kubernetes.io/id: id}").
		annotated("applyset.kubernetes.io/contains-group-kinds: 'ConfigMap,ServiceAccount', applyset.kubernetes.io/additional-namespaces: far")
	items = []item{
		parent, member(cm("a")), member(account), member(claim("unlisted")), member(cm("far")).with("namespace: far"),
		member(cm("farther")).with("namespace: farther"),
	}
	check(t, items, "deleted account far; notes left-behind", prune(change.Kubectl{Namespace: "ns"}, cm("a")))
}

func TestWhatGitOpsPrunesAndReplaces(t *testing.T) {
	const resources = "status: {resources: [{kind: ConfigMap, namespace: ns, name: a}, " +
		"{kind: PersistentVolumeClaim, namespace: ns, name: data}]}"
	argo := func(policy string) []item {
		app := item{kind: "Application", name: "app", body: "spec: {destination: {namespace: ns}, syncPolicy: {" + policy + "}}, " + resources}
		return []item{app, cm("a"), claim("data"), volume("data", "Delete")}
	}
	flux := func(spec string) []item {
		const owned = "labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: ns}"
		app := item{kind: "Kustomization", name: "app", meta: ", namespace: ns", body: "spec: {" + spec + "}, " +
			"status: {inventory: {entries: [{id: ns_a__ConfigMap}, {id: ns_data__PersistentVolumeClaim}]}}"}
		return []item{app, cm("a").with(owned), claim("data").with(owned), volume("data", "Delete")}
	}
	const (
		automated, prunes = "automated: {prune: true, selfHeal: true}", "prune: true, targetNamespace: ns"
		pruned, replaced  = "deleted data pv-data; warns data-loss", "deleted data pv-data; recreated data; warns data-loss"
		waits, options    = "later data pv-data; warns data-loss prune-waits", "argocd.argoproj.io/sync-options: "
	)
	a, changed := cm("a"), claim("data").edited("Once", "Many")
	retained, prunesLast := volume("data", "Retain"), automated+", syncOptions: [PruneLast=true]"
	released := func(i item) item {
		i.meta = ", labels: {helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: ns}"
		return i.annotated("meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns")
	}
	helmRelease := []item{
		{kind: "HelmRelease", name: "app", meta: ", namespace: ns"}, release{manifest: []item{a, claim("data")}}.record(t),
		released(a), released(claim("data")), volume("data", "Delete"),
	}
	for name, c := range map[string]struct {
		items, to []item
		want      string
	}{
		"Argo CD prunes":           {argo(automated), []item{a}, pruned},
		"Argo CD waits for a sync": {argo(""), []item{a}, waits},
		"Argo CD prunes first":     {argo(automated), []item{changed}, "deleted a; warns data-loss immutable-field"},
		"Argo CD replaces":         {argo(automated), []item{a, claim("data").annotated(options + "'Force=true,Replace=true'")}, replaced},
		"Argo CD forces":           {argo(automated), []item{a, changed.annotated(options + "Force=true")}, replaced + " immutable-field"},
		"Argo CD runs a hook":      {argo(automated), []item{a, claim("data").annotated("helm.sh/hook: pre-install")}, replaced},
		"Argo CD retains too late": {argo(automated), []item{a, retained}, pruned},
		"Argo CD prunes last":      {argo(prunesLast), []item{a, retained}, "deleted data; notes volume-kept"},
		"Flux retains in time":     {flux(prunes), []item{a, retained}, "deleted data; notes volume-kept"},
		"Flux retains too late":    {flux(prunes + ", force: true"), []item{a, changed, retained}, replaced + " immutable-field"},
		"Flux prunes":              {flux(prunes), []item{a.with("namespace: other")}, pruned},
		"Flux does not prune":      {flux("targetNamespace: ns"), []item{a}, "notes left-behind"},
		"Flux is suspended":        {flux(prunes + ", suspend: true"), []item{a}, waits},
		"Flux fails":               {flux(prunes), []item{changed}, "later a; warns data-loss immutable-field"},
		"Flux forces":              {flux(prunes + ", force: true"), []item{a, changed}, replaced + " immutable-field"},
		"Flux skips":               {flux(prunes), []item{a, changed.annotated("kustomize.toolkit.fluxcd.io/ssa: IfNotPresent")}, ""},
		"Flux needs a namespace":   {flux(""), []item{a}, "error: ConfigMap a has no namespace, and Kustomization ns/app gives it none"},
		"Flux upgrades a release":  {helmRelease, []item{a}, pruned},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, c.items, c.want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
				p, err := change.Sync(snap, snap.Get("app"), manifests(t, c.to...))
				return withoutUnseenValues(p), err
			})
		})
	}
}

// BenchmarkGrowth times each answer at two sizes. Of each application, one object is pruned, one updated and one frozen.
func BenchmarkGrowth(b *testing.B) {
	for _, count := range []int{200, 2000} {
		var old, items, next []item
		var resources []string
		for i := range count {
			data, web := claim(fmt.Sprint("data", i)), workload("Deployment", fmt.Sprint("web", i), "", "")
			frozen := item{kind: "ConfigMap", name: fmt.Sprint("frozen", i), body: "immutable: true, data: {a: b}"}
			for _, own := range []item{data, web, frozen} {
				old = append(old, own)
				items = append(items, own.with("labels: {app: x}").annotated("kubectl.kubernetes.io/last-applied-configuration: '{}'"))
				resources = append(resources, fmt.Sprintf("{group: %q, kind: %s, namespace: ns, name: %s}",
					strings.TrimSuffix(strings.TrimSuffix(own.apiVersion(), "v1"), "/"), own.kind, own.name))
			}
			items = append(items, volume(data.name, "Delete"), item{kind: "Pod", name: fmt.Sprint("pod", i)}.under(web))
			next = append(next, web.with("labels: {app: x}"), frozen.edited("a: b", "a: c").with("labels: {app: x}"))
		}
		app := item{kind: "Application", name: "app", body: "spec: {destination: {namespace: ns}}, status: {resources: [" +
			strings.Join(resources, ", ") + "]}"}
		snap, to := cluster(b, append(items, app, release{manifest: old}.record(b))...), manifests(b, next...)
		for name, answer := range map[string]func() (*plan.Plan, error){
			"uninstall": func() (*plan.Plan, error) { return change.Uninstall(snap, change.Helm{Name: "r"}) },
			"upgrade":   func() (*plan.Plan, error) { return change.Upgrade(snap, change.Helm{Name: "r"}, to) },
			"sync":      func() (*plan.Plan, error) { return change.Sync(snap, snap.Get("app"), to) },
			"prune": func() (*plan.Plan, error) {
				return change.Apply(snap, change.Kubectl{Namespace: "ns", Selector: labels.Everything()}, to)
			},
		} {
			b.Run(fmt.Sprint(name, "/", 5*count), func(b *testing.B) {
				for b.Loop() {
					if p, err := answer(); err != nil || len(p.Deleted)+len(p.Later) < 2*count {
						b.Fatalf("too little is lost: %v", err)
					}
				}
			})
		}
	}
}

func TestAMisspeltKindIsNamed(t *testing.T) {
	objects := cluster(t, cm("a"))
	record := snapshot.Record{Kinds: []*snapshot.Kind{objects.Kind(objects.Objects()[0].GroupVersionKind().GroupKind())}}
	p, err := apply(t, snapshot.New(snapshot.Input{Objects: objects.Objects(), Record: record}), item{kind: "ConfigMapp", name: "a"})
	if err != nil || !slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return strings.Contains(w.Message, "no kind ConfigMapp") }) {
		t.Errorf("got %s", summary(p, err))
	}
}
