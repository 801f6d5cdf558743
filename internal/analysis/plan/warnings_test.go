package plan_test

import (
	"slices"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

func TestWebhooks(t *testing.T) {
	pair := []item{a("Secret", "a"), cm("b").of("Secret", "a", "blockOwnerDeletion")}
	checkAll(t, map[string]scenario{
		"the request is refused": {items: append(pair, webhook("DELETE", "secrets")), targets: "a", want: "warns refused"},
		"the collector is refused": {
			items: append(pair, webhook("DELETE", "configmaps")), targets: "a", cascade: foreground,
			want: "stuck a:webhook-unavailable; later b; warns refused",
		},
		"orphaning is refused": {
			items: append(pair, webhook("UPDATE", "configmaps")), targets: "a", cascade: orphan, want: "stuck a:webhook-unavailable",
		},
		"one that fails open": {
			items: append(pair, webhook("DELETE", "secrets", "failurePolicy: Ignore")), targets: "a", want: "deleted a b",
		},
		"one that works":    {items: append(server(), cm("a"), webhook("DELETE", "configmaps")), targets: "a", want: "deleted a"},
		"one that goes too": {items: append(pair, webhook("DELETE", "configmaps")), targets: "a policy", want: "deleted a b policy"},
		"one that depends on the user": {
			items:   append(pair, webhook("DELETE", "secrets", `matchConditions: [{name: c, expression: "request.userInfo.username != 'x'"}]`)),
			targets: "a",
			want:    "deleted a b; warns may-be-refused",
		},
		"a finished Pod keeps its tracking finalizer": {
			items: []item{pod("p").held("batch.kubernetes.io/job-tracking"), webhook("UPDATE", "pods")}, targets: "p",
			want: "stuck p:webhook-unavailable",
		},
		"a CRD's instances skip admission": {
			items:   []item{widgets(), a("Widget", "w"), webhook("DELETE", "widgets")},
			targets: "widgets.shop.example.com", want: "deleted w widgets.shop.example.com; warns crd-deleted",
		},
		"a namespace's deletes have no name": {
			items: []item{
				a("Namespace", "ns"), cm("a"),
				webhook("DELETE", "configmaps", `matchConditions: [{name: c, expression: "has(request.name) && request.name == 'a'"}]`),
			},
			targets: "ns", want: "deleted a ns",
		},
		"a refused Pod does not protect the rest of its namespace": {
			items: []item{a("Namespace", "ns"), pod("p"), cm("a"), webhook("DELETE", "pods")}, targets: "ns",
			want: "deleted a; stuck ns:webhook-unavailable; later p; warns refused",
		},
		"a namespace holds its own webhook": {
			items: append(server(), a("Namespace", "ns"), cm("a"), webhook("DELETE", "configmaps")), targets: "ns",
			want: "deleted backend server; stuck ns:webhook-unavailable; later a; warns in-use refused removes-webhook",
		},
	})
}

func TestAdoption(t *testing.T) {
	member := func(name, set string) item {
		return pod(name).with("labels: {app: web}").of("ReplicaSet", set, "controller")
	}
	first := []item{workload("ReplicaSet", "first"), member("p", "first")}
	checkAll(t, map[string]scenario{
		"a Pod comes back": {items: first, targets: "p", want: "deleted p; recreated p"},
		"another set has room": {
			items: append(first, workload("ReplicaSet", "second")), targets: "first", cascade: orphan, want: "deleted first; orphaned p; adopted p",
		},
		"a ReplicationController selects by its template": {
			items:   append(first, a("ReplicationController", "second", "spec: {template: {metadata: {labels: {app: web}}}}")),
			targets: "first", cascade: orphan, want: "deleted first; orphaned p; adopted p",
		},
		"another set has too many": {
			items: append(first, workload("ReplicaSet", "second"), member("q", "second")), targets: "first", cascade: orphan,
			want: "deleted first p? q?; warns orphans-scaled-down race",
		},
		"another Deployment supersedes the orphan": {
			items: []item{
				workload("Deployment", "old"), a("Deployment", "new", "spec: {selector: {matchLabels: {app: web}}}"),
				first[0].with("labels: {app: web}").of("Deployment", "old", "controller"), first[1],
			}, targets: "old", cascade: orphan, want: "deleted old p; orphaned first; adopted first; warns orphans-scaled-down",
		},
	})
}

func TestSurprises(t *testing.T) {
	const argo = "resources-finalizer.argocd.argoproj.io"
	application := func(spec string) item {
		return a("Application", "app", "spec: {"+spec+"}",
			"status: {resources: [{kind: ConfigMap, namespace: ns, name: a}, {kind: ConfigMap, namespace: ns, name: kept}]}")
	}
	restored := cm("b").under("a")
	restored.owners = append(restored.owners, "{apiVersion: v1, kind: ConfigMap, name: new, uid: old}")
	kept := cm("kept").with("annotations: {argocd.argoproj.io/sync-options: Delete=false}")
	flux := func(prune string) item {
		return a("Kustomization", "k", "spec: {prune: "+prune+"}",
			"status: {inventory: {entries: [{id: ns_a__ConfigMap}]}}").held("finalizers.fluxcd.io")
	}
	installed := cm("a").with("labels: {helm.toolkit.fluxcd.io/name: h, helm.toolkit.fluxcd.io/namespace: ns}").
		with("annotations: {meta.helm.sh/release-name: h}")
	checkAll(t, map[string]scenario{
		"Argo CD cascades": {
			items: []item{application("").held(argo), cm("a"), cm("b").under("a"), kept}, targets: "app",
			want: "stuck app:finalizer; later a b; warns gitops-cascade",
		},
		"Argo CD cascades in another cluster": {
			items: []item{application("destination: {name: far}").held(argo), cm("a")}, targets: "app",
			want: "stuck app:finalizer; warns gitops-cascade",
		},
		"Argo CD without its finalizer": {items: []item{application(""), cm("a")}, targets: "app", want: "deleted app"},
		"Argo CD heals": {
			items: []item{application("syncPolicy: {automated: {selfHeal: true}}"), cm("a")}, targets: "a", want: "deleted a; recreated a",
		},
		"Flux prunes": {
			items:   []item{flux("true"), cm("a").with("labels: {kustomize.toolkit.fluxcd.io/name: k, kustomize.toolkit.fluxcd.io/namespace: ns}")},
			targets: "k", want: "stuck k:finalizer; later a; warns gitops-cascade",
		},
		"Flux does not": {items: []item{flux("false"), cm("a")}, targets: "k", want: "stuck k:finalizer"},
		"Flux uninstalls": {
			items: []item{a("HelmRelease", "h").held("finalizers.fluxcd.io"), installed}, targets: "h",
			want: "stuck h:finalizer; later a; warns gitops-cascade",
		},
		"an owner in another namespace keeps nothing": {
			items: []item{cm("a"), cm("far").in("other"), cm("b").under("a").under("far")}, targets: "a", want: "deleted a b; warns false-owner",
		},
		"nor does one that was restored": {
			items:   []item{cm("a"), cm("new"), restored},
			targets: "a", want: "deleted a b; warns false-owner",
		},
		"a Job owns a Secret": {
			items: []item{a("Job", "j"), a("Secret", "key").of("Job", "j")}, targets: "j", want: "deleted j key; warns short-lived-owner",
		},
		"an owner that was not seen": {
			items: []item{cm("a"), cm("b").under("a").of("DaemonSet", "d")}, targets: "a", partial: true,
			want: "deleted a; orphaned b; warns unseen unseen-owner",
		},
	})
}

func TestWhatFinalizersNeed(t *testing.T) {
	widget := a("Widget", "w", "spec: {database: {secretRef: {name: password}}}").held("shop.acme.io/cleanup")
	operator := []item{
		widgets(), widget, a("Secret", "password"),
		a("Deployment", "op", "spec: {template: {spec: {serviceAccountName: robot}}}").in("system"), a("ServiceAccount", "robot").in("system"),
		a("ClusterRole", "role", "rules: [{apiGroups: [shop.example.com], resources: [widgets], verbs: [patch]}]"),
		a("ClusterRoleBinding", "binding", "roleRef: {kind: ClusterRole, name: role}",
			"subjects: [{kind: ServiceAccount, namespace: system, name: robot}]"),
	}
	checkAll(t, map[string]scenario{
		"all stay":                {items: operator, targets: "w", want: "stuck w:finalizer"},
		"its controller, by role": {items: operator, targets: "w op", want: "deleted op; stuck w:finalizer; warns removes-controller"},
		"its controller's role": {
			items: operator, targets: "w binding", want: "deleted binding; stuck w:finalizer; warns in-use removes-credentials",
		},
		"its controller's account": {
			items: operator, targets: "w robot", want: "deleted robot; stuck w:finalizer; warns in-use removes-credentials; notes bindings-kept",
		},
		"the Secret that it names": {
			items: operator, targets: "w password", want: "deleted password; stuck w:finalizer; warns removes-credentials",
		},
		"its controller, by name": {
			items: []item{a("Namespace", "ns"), widget, a("Deployment", "acme-operator"), a("Deployment", "web")}, targets: "ns",
			want: "deleted acme-operator web; stuck ns:content w:finalizer; warns removes-controller",
		},
	})
}

func TestGapsAreNamed(t *testing.T) {
	seen := snapshottest.Complete(t, dumpOf([]item{a("Namespace", "ns"), cm("a")}))
	snap := snapshot.New(snapshot.Input{Objects: slices.Clone(seen.Objects()), Complete: true, Record: snapshot.Record{Gaps: []snapshot.Gap{
		{Scope: snapshot.Scope{Kind: "Secret"}, Cause: snapshot.Forbidden},
		{Scope: snapshot.Scope{Kind: "Service", Namespace: "ns"}, Cause: snapshot.Failed, Detail: "conversion failed"},
	}}})
	p := plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{snap.Get("ns")}})
	wantPlan(t, p, "deleted a; stuck ns:list-fails; warns unseen unseen")
	for _, word := range []string{"Secret", "conversion failed"} {
		if !slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return strings.Contains(w.Message, word) }) {
			t.Errorf("no warning says %q: %v", word, p.Warnings)
		}
	}
}

func TestDataKeptOnlyByAnUnseenOwner(t *testing.T) {
	shared := func(i item) item { return i.under("a").of("DaemonSet", "d") }
	partial := func(want string, items ...item) scenario {
		return scenario{items: items, targets: "a", partial: true, want: want}
	}
	const warns = "warns data-loss unseen unseen-owner"
	checkAll(t, map[string]scenario{
		"the PVC itself":     partial("deleted a; orphaned data; "+warns, cm("a"), shared(claim("data")), disk("Delete")),
		"its PV is not seen": partial("deleted a; orphaned data; "+warns, cm("a"), shared(claim("data"))),
		"the PVC's owner":    partial("deleted a; orphaned b; "+warns, cm("a"), shared(cm("b")), claim("data").under("b"), disk("Delete")),
		"a second unseen owner": partial("deleted a; orphaned b; "+warns,
			cm("a"), shared(cm("b")), claim("data").under("b").of("DaemonSet", "e"), disk("Delete")),
		"once a stuck owner is released": partial("stuck a:finalizer; warns data-loss unseen",
			cm("a").held(hold), shared(claim("data")), disk("Delete")),
		"the PV is retained": partial("deleted a; orphaned data; warns unseen unseen-owner", cm("a"), shared(claim("data")), disk("Retain")),
		"a seen owner keeps it too": partial("deleted a; orphaned data; warns unseen",
			cm("a"), cm("b"), shared(claim("data")).under("b"), disk("Delete")),
		"a certain loss is reported once": partial("deleted a data disk; orphaned b; "+warns,
			cm("a"), shared(cm("b")), claim("data").under("a"), disk("Delete")),
	})

	snap := snapshottest.Partial(t, dumpOf([]item{cm("a"), shared(cm("b")), claim("data").under("b"), disk("Delete")}))
	p := plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{snap.Get("a")}})
	const want = "If DaemonSet d, an owner that was not seen, no longer exists, the data on PersistentVolume disk"
	if !slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return w.Code == plan.DataLoss && strings.HasPrefix(w.Message, want) }) {
		t.Errorf("no data-loss warning starts with %q: %v", want, p.Warnings)
	}
}
