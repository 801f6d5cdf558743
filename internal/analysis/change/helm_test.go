package change_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

const keep = "helm.sh/resource-policy: keep"

func widgets(schema string) item {
	return item{kind: "CustomResourceDefinition", name: "widgets.x.io", body: `spec: {group: x.io, scope: Namespaced,
  names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, ` +
		schema + `}}}]}`}
}

func TestUninstall(t *testing.T) {
	a, b, secret := cm("a"), cm("b"), item{kind: "Secret", name: "s", body: "stringData: {password: hunter2}"}
	of := func(manifest ...item) item { return release{revision: 1, manifest: manifest}.record(t) }
	hooked := release{revision: 1, hooks: []map[string]any{
		hook(a, "pre-delete"), hook(b, "post-delete", "hook-succeeded"), hook(cm("c"), "pre-install"), hook(cm("d"), "pre-delete", "hook-failed"),
		hook(widgets(""), "pre-delete"), hook(item{kind: "Job", name: "clean"}, "pre-delete"),
	}}.record(t)
	far := item{kind: "Namespace", name: "far"}
	hookObjects := []item{hooked, a, b, cm("c"), cm("d"), widgets("")}
	for name, c := range map[string]struct {
		items []item
		helm  change.Helm
		want  string
	}{
		"the manifest, its cascade and all records": {
			items: []item{
				release{revision: 9, status: "superseded", manifest: []item{b}}.record(t),
				release{revision: 10, manifest: []item{claim("data"), secret}}.record(t), claim("data"), volume("data", "Delete"), secret, b,
			},
			want: "deleted data pv-data r.v10 r.v9 s; warns data-loss",
		},
		"the ConfigMap driver": {
			items: []item{release{revision: 1, driver: "configmap", manifest: []item{a}}.record(t), a}, want: "deleted a r.v1",
		},
		"another storage namespace": {
			items: []item{release{revision: 1, namespace: "flux", manifest: []item{a}}.record(t), a},
			helm:  change.Helm{Namespace: "flux"}, want: "deleted a r.v1",
		},
		"a List": {items: []item{of(item{kind: "List", name: "''", body: "items: [" + a.String()[4:] + "]"}), a}, want: "deleted a r.v1"},
		"any stored policy keeps": {
			items: []item{of(a.annotated(keep), b.annotated("helm.sh/resource-policy: other")), a, b}, want: "deleted r.v1; notes left-behind",
		},
		"a kept object goes with its namespace": {
			items: []item{of(far, b.with("namespace: far").annotated(keep)), far, b.with("namespace: far")}, want: "deleted b far r.v1",
		},
		"another release has taken it over": {
			items: []item{of(a), a.annotated("meta.helm.sh/release-name: other")}, want: "deleted a r.v1; warns in-use",
		},
		"a live policy does not": {items: []item{of(a), installed(a, keep)}, want: "deleted a r.v1; warns not-kept"},
		"crds/ stays, and a template's CRD goes": {
			items: []item{release{revision: 1, crds: []item{widgets("")}}.record(t), widgets("")}, want: "deleted r.v1; notes left-behind",
		},
		"a template's CRD takes its instances": {
			items: []item{of(widgets("")), widgets(""), {kind: "Widget", name: "w"}}, want: "deleted r.v1 w widgets.x.io; warns crd-deleted",
		},
		"hooks":      {items: hookObjects, want: "deleted a b r.v1; recreated a; warns delete-hook; notes left-behind"},
		"--no-hooks": {items: hookObjects, helm: change.Helm{NoHooks: true}, want: "deleted r.v1; notes left-behind"},
		"--keep-history and --cascade": {
			items: []item{of(a), a, b.under(a)}, helm: change.Helm{KeepHistory: true, Cascade: metav1.DeletePropagationOrphan},
			want: "deleted a; orphaned b",
		},
		"the newest revision, though it failed": {
			items: []item{of(a), release{revision: 2, status: "failed", manifest: []item{b}}.record(t), installed(a), installed(b)},
			want:  "deleted b r.v1 r.v2; notes left-behind",
		},
		"already uninstalled": {
			items: []item{release{revision: 1, status: "uninstalled", manifest: []item{a}}.record(t), a}, want: "deleted r.v1",
		},
		"an unreadable record": {
			items: []item{of().edited("release: ", "other: "), installed(claim("data")), volume("data", "Delete")},
			want:  "deleted data pv-data r.v1; warns data-loss unseen",
		},
		"a near name": {items: []item{of()}, helm: change.Helm{Name: "rr"}, want: `error: there is no Helm release "rr"; did you mean r -n ns?`},
		"another namespace": {
			items: []item{of()}, helm: change.Helm{Namespace: "other"},
			want: `error: there is no Helm release "r" in namespace other; did you mean r -n ns?`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.helm.Name == "" {
				c.helm.Name = "r"
			}
			check(t, c.items, c.want, func(snap *snapshot.Snapshot) (*plan.Plan, error) { return change.Uninstall(snap, c.helm) })
		})
	}
}

func TestWhatWasNotSeenOfAReleaseIsNotTakenForGone(t *testing.T) {
	const old = `kinship.dev/summary: '{"manifest": [{"kind": "ConfigMap", "name": "a"}]}'`
	for name, c := range map[string]struct {
		items    []item
		complete bool
		want     string
	}{
		"no record": {items: []item{installed(cm("a"))}, want: "deleted a; warns unseen"},
		"no PVC":    {items: []item{release{manifest: []item{claim("data")}}.record(t)}, want: "deleted r.v0; warns data-loss unseen"},
		"no release": {
			items: []item{cm("a")}, want: `error: the Helm release "r" is unseen: no object names it, and the dump holds no Secret objects`,
		},
		"an earlier Kinship's snapshot file": {
			items: []item{release{}.record(t).edited("release: ", "other: ").annotated(old), cm("a")}, complete: true,
			want: "deleted a r.v0; warns unseen",
		},
	} {
		if got := summary(change.Uninstall(read(t, dumpOf(c.items...), c.complete), change.Helm{Name: "r"})); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestUpgrade(t *testing.T) {
	a, b, data, disk := cm("a"), cm("b"), claim("data"), volume("data", "Delete")
	of := func(manifest ...item) item { return release{revision: 1, manifest: manifest}.record(t) }
	web := workload("Deployment", "web", "", "volumes: [{name: v, configMap: {name: b}}],")
	replicas := workload("ReplicaSet", "web-1", "", "volumes: [{name: v, configMap: {name: b}}],").under(web)
	for name, c := range map[string]struct {
		items, to []item
		want      string
	}{
		"no change": {[]item{of(a, web), a, web}, []item{a, web}, ""},
		"a prune":   {[]item{of(a, data), a, data, disk}, []item{a}, "deleted data pv-data; warns data-loss"},
		"only the live policy keeps": {
			[]item{of(a, b.annotated(keep), data), a, b, data.annotated(keep)}, []item{a}, "deleted b; notes left-behind",
		},
		"the deployed revision, not a failed one": {
			[]item{of(a, b), release{revision: 2, status: "failed", manifest: []item{a, data}}.record(t), a, b, data}, []item{a}, "deleted b",
		},
		"a hook that is created again": {
			[]item{of(a), a, data, disk}, []item{a, data.annotated("helm.sh/hook: 'pre-install, Pre-Upgrade'")},
			"deleted data pv-data; recreated data; warns data-loss",
		},
		"a hook whose object is in the way": {
			[]item{of(a, data), a, b, data}, []item{a, b.annotated("helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed")},
			"later data; warns refused",
		},
		"an object that becomes an install hook": {[]item{of(a, b), a, b}, []item{a, b.annotated("helm.sh/hook: pre-install")}, "deleted b"},
		"an object that is not the release's":    {[]item{of(a, data), a, b, data}, []item{a, b}, "later data; warns refused"},
		"one that an earlier revision kept":      {[]item{of(a), a, installed(b)}, []item{a, b}, ""},
		"manifests for another name":             {[]item{of(a, b), a, b}, []item{cm("c")}, "deleted a b; warns prunes-all"},
		"a failure stops the prune": {
			[]item{of(a, data), a, data, disk}, []item{data.edited("Once", "Many")}, "later a; warns data-loss immutable-field",
		},
		"a Namespace": {
			[]item{of(a, item{kind: "Namespace", name: "far"}), a, {kind: "Namespace", name: "far"}, b.with("namespace: far")},
			[]item{a, cm("new").with("namespace: far")}, "deleted b far",
		},
		"still in use":     {[]item{of(b, web), b, web, replicas}, []item{web}, "deleted b; warns in-use"},
		"no longer in use": {[]item{of(b, web), b, web, replicas}, []item{a, web.edited("name: b", "name: a")}, "deleted b; notes in-use"},
		"newly in use":     {[]item{of(a, b), a, b}, []item{a, web}, "deleted b; warns in-use"},
		"the PV becomes Retain first": {
			[]item{of(data, disk), data, disk}, []item{disk.edited("Delete", "Retain")}, "deleted data; notes volume-kept",
		},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, c.items, c.want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
				p, err := change.Upgrade(snap, change.Helm{Name: "r"}, manifests(t, c.to...))
				return withoutUnseenValues(p), err
			})
		})
	}
}

func TestAnUpdateOfWhatWasNotSeenIsNotTakenForHarmless(t *testing.T) {
	db := workload("StatefulSet", "db", "replicas: 1,", "")
	text := dumpOf(release{manifest: []item{db}}.record(t))
	for complete, want := range map[bool]string{true: "", false: "warns unseen"} {
		if got := summary(change.Upgrade(read(t, text, complete), change.Helm{Name: "r"}, manifests(t, db))); got != want {
			t.Errorf("complete %t: got %q, want %q", complete, got, want)
		}
	}
}

func byFlux(i item) item {
	return i.annotated("meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns").
		with("labels: {helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: ns}")
}

func TestAHelmReleasesUpgradeOptions(t *testing.T) {
	a, b, data, kept := cm("a"), cm("b"), claim("data"), cm("kept").annotated(keep)
	adopts, fails := []item{a, b, kept}, []item{a, data.edited("Once", "Many"), kept}
	const uninstalls = "remediation: {strategy: uninstall, "
	for name, c := range map[string]struct {
		upgrade string
		to      []item
		want    string
	}{
		"it takes ownership": {"", adopts, "deleted data pv-data; warns data-loss"},
		"unless told not to": {"disableTakeOwnership: true", adopts, "later data pv-data; warns data-loss refused"},
		"a rollback":         {"remediation: {retries: 3}", fails, "warns data-loss immutable-field"},
		"no remedy":          {uninstalls + "retries: 0}", fails, "warns data-loss immutable-field"},
		"only retries":       {uninstalls + "retries: 3}, strategy: {name: RetryOnFailure}", fails, "warns data-loss immutable-field"},
		"no failure":         {uninstalls + "retries: 3}", []item{a, data, kept}, ""},
		"an uninstall": {
			uninstalls + "remediateLastFailure: true}", fails, "deleted a data pv-data r.v0; warns data-loss immutable-field",
		},
		"an uninstall, and a retry": {
			uninstalls + "retries: -1}", fails, "deleted a data pv-data r.v0; recreated a data; warns data-loss immutable-field",
		},
	} {
		t.Run(name, func(t *testing.T) {
			items := []item{
				{kind: "HelmRelease", name: "app", meta: ", namespace: ns", body: "spec: {releaseName: r, upgrade: {" + c.upgrade + "}}"},
				release{manifest: []item{a, data, kept}}.record(t), byFlux(a), b, byFlux(data), byFlux(cm("kept")), volume("data", "Delete"),
			}
			check(t, items, c.want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
				p, err := change.Sync(snap, snap.Get("app"), manifests(t, c.to...))
				return withoutUnseenValues(p), err
			})
		})
	}
}

func TestARecreatedPVCDoesNotNeedItsOldPV(t *testing.T) {
	data := claim("data")
	items := []item{release{}.record(t), data.edited("spec: {", "spec: {volumeName: pv-data, "), volume("data", "Delete")}
	check(t, items, "deleted data pv-data; recreated data; warns data-loss", func(snap *snapshot.Snapshot) (*plan.Plan, error) {
		return change.Upgrade(snap, change.Helm{Name: "r"}, manifests(t, data.annotated("helm.sh/hook: pre-upgrade")))
	})
}
