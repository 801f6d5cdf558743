package plan_test

import (
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

const (
	argoFinalizer = "resources-finalizer.argocd.argoproj.io"
	fluxFinalizer = "finalizers.fluxcd.io"
)

func TestWhichObjectsGitOpsDeletes(t *testing.T) {
	const goes, stays = "stuck app:finalizer; later a; warns gitops-cascade", "stuck app:finalizer; warns gitops-cascade"
	argo := func(spec string, items ...item) []item {
		app := a("Application", "app", "spec: {"+spec+"}", "status: {resources: [{kind: ConfigMap, namespace: ns, name: a}]}")
		return append(items, app.held(argoFinalizer))
	}
	const eks = "destination: {server: 'https://a1.eks.example.com'}"
	tracked := func(id string) item {
		return cm("a").with("annotations: {argocd.argoproj.io/tracking-id: '" + id + "'}")
	}
	prod := a("Secret", "prod", "data: {name: cHJvZA==, server: aHR0cHM6Ly9rdWJlcm5ldGVzLmRlZmF1bHQuc3Zj}").
		with("labels: {argocd.argoproj.io/secret-type: cluster}")
	remote := a("Kustomization", "app", "spec: {prune: true, kubeConfig: {}}", "status: {inventory: {entries: [{id: ns_a__ConfigMap}]}}").
		held(fluxFinalizer)
	release := a("HelmRelease", "app", "status: {storageNamespace: flux}").held(fluxFinalizer)
	annotated := cm("a").with("labels: {helm.toolkit.fluxcd.io/name: app, helm.toolkit.fluxcd.io/namespace: ns}, " +
		"annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns, helm.sh/resource-policy: keep}")
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/resource-policy: keep}}}"
	record := a("Secret", "record", snapshottest.HelmData(t, manifest)).with("labels: {owner: helm, name: r}")
	cases := map[string]scenario{
		"another URL, by the tracking annotation": {items: argo(eks, tracked("app:/ConfigMap:ns/a")), want: goes},
		"an Application in any namespace":         {items: argo(eks, tracked("ns_app:/ConfigMap:ns/a")), want: goes},
		"another URL, by the tracking label":      {items: argo(eks, cm("a").with("labels: {app.kubernetes.io/instance: app}")), want: goes},
		"another name, by the cluster Secret":     {items: argo("destination: {name: prod}", cm("a"), prod), want: goes},
		"a namesake of another Application":       {items: argo(eks, tracked("other:/ConfigMap:ns/a")), want: stays},
		"a copied annotation":                     {items: argo(eks, tracked("app:/ConfigMap:ns/b")), want: stays},
		"Argo CD reads keep from the live object": {items: argo("", annotated), want: "stuck app:finalizer"},
		"a kubeconfig that leads elsewhere":       {items: []item{remote, cm("a")}, want: stays},
		"a kubeconfig that leads here": {
			items: []item{remote, cm("a").with("labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: ns}")},
			want:  goes,
		},
		"keep of unknown origin":      {items: []item{release, annotated}, want: goes},
		"keep in the stored manifest": {items: []item{release, annotated, record.in("flux")}, want: "stuck app:finalizer"},
		"keep in another release's":   {items: []item{release, annotated, record}, want: goes},
	}
	for name, s := range cases {
		s.targets = "app"
		t.Run(name, s.check)
	}
}

func TestARemedyIsOneThatLasts(t *testing.T) {
	app := a("Application", "app").held(argoFinalizer)
	generated := app
	generated.owners = []string{"{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, uid: set, controller: true}"}
	for want, manager := range map[string]item{
		"first remove its finalizer " + argoFinalizer + ".": app,
		"preserveResourcesOnDeletion":                       generated,
		"in its source":                                     app.with("labels: {kustomize.toolkit.fluxcd.io/name: root}"),
	} {
		snap := snapshottest.Partial(t, dumpOf([]item{manager}))
		request := plan.Request{Targets: []*snapshot.Object{named(t, snap, "app")}}
		if got := plan.Delete(snap, request).Warnings[0].Message; !strings.Contains(got, want) {
			t.Errorf("the warning lacks %q: %s", want, got)
		}
	}
}
