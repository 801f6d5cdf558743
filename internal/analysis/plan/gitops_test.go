package plan_test

import (
	"cmp"
	"fmt"
	"strconv"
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

const appliedByFlux = "labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: ns}"

func controller(name string, ready int) item {
	return a("Deployment", name, fmt.Sprintf("status: {readyReplicas: %d}", ready)).in("system")
}

func argoApplication(spec string, members ...string) item {
	var listed []string
	for _, member := range members {
		listed = append(listed, "{kind: ConfigMap, namespace: ns, name: "+member+"}")
	}
	return a("Application", "app", "spec: {"+spec+"}", "status: {resources: ["+strings.Join(listed, ", ")+"]}").held(argoFinalizer)
}

func TestAHealthyArgoCDDeletesAtOnce(t *testing.T) {
	argo, app := controller("argocd-application-controller", 1), argoApplication("", "a", "b")
	annotated := func(name, annotation string) item {
		return cm(name).with("annotations: {argocd.argoproj.io/" + annotation + "}")
	}
	skipped := app.with("annotations: {argocd.argoproj.io/skip-reconcile: 'true'}")
	const cascade, waits = "; warns gitops-cascade", "stuck app:finalizer; later a; warns gitops-cascade"
	cases := map[string]scenario{
		"healthy":           {items: []item{argo, app, cm("a")}, want: "deleted a app" + cascade},
		"down":              {items: []item{controller("argocd-application-controller", 0), app, cm("a")}, want: waits},
		"only its server":   {items: []item{controller("argocd-server", 1), app, cm("a")}, want: waits},
		"skip-reconcile":    {items: []item{argo, skipped, cm("a")}, want: waits},
		"a confirmation":    {items: []item{argo, argoApplication("", "a, requiresDeletionConfirmation: true"), cm("a")}, want: waits},
		"a missing project": {items: []item{argo, argoApplication("project: gone", "a"), a("AppProject", "other"), cm("a")}, want: waits},
		"it awaits members": {items: []item{argo, app, cm("a").held(hold), cm("b")}, want: "deleted b; stuck a:finalizer app:member" + cascade},
		"an owned member":   {items: []item{argo, app, cm("a").under("c"), cm("b"), cm("c")}, want: "deleted app b" + cascade},
		"the highest wave goes first": {
			items: []item{argo, app, annotated("a", "sync-wave: '1'").held(hold), cm("b")},
			want:  "stuck a:finalizer app:member; later b" + cascade,
		},
		"a member that was already terminating": {
			items: []item{argo, app, cm("a").held(hold).terminating(), cm("b")}, want: "stuck app:in-use; later b" + cascade,
		},
		"a member that another Application took": {
			items: []item{argo, app, annotated("a", "tracking-id: 'other:/ConfigMap:ns/a'"), cm("b")}, want: "deleted app b" + cascade,
		},
		"a copy of a member": {
			items: []item{argo, app, annotated("c", "tracking-id: 'app:/ConfigMap:ns/a'"), cm("a")}, want: "deleted a app c" + cascade,
		},
		"a project waits for its Applications": {
			items: []item{argo, argoApplication("project: team"), a("AppProject", "team").held(argoFinalizer)}, targets: "team",
			want: "stuck team:in-use",
		},
		"its controller goes too": {
			items: []item{argo, app, cm("a")}, targets: "argocd-application-controller app",
			want: "deleted a argocd-application-controller; stuck app:finalizer; warns gitops-cascade removes-controller",
		},
		"what has left the source is not put back": {
			items:   []item{argo, argoApplication("syncPolicy: {automated: {selfHeal: true}}", "a", "b, requiresPruning: true"), cm("a"), cm("b")},
			targets: "a b", want: "deleted a b; recreated a",
		},
	}
	for name, s := range cases {
		s.targets = cmp.Or(s.targets, "app")
		t.Run(name, s.check)
	}
}

func TestAHealthyFluxDeletesAtOnce(t *testing.T) {
	kustomization := func(spec string, more ...item) []item {
		app := a("Kustomization", "app", "spec: {prune: true, "+spec+"}", "status: {inventory: {entries: [{id: ns_a__ConfigMap}]}}")
		return append(more, app.held(fluxFinalizer), controller("kustomize-controller", 1))
	}
	release := func(spec string) []item {
		return []item{
			a("HelmRelease", "app", "spec: {targetNamespace: shop, "+spec+"}", "status: {storageNamespace: ns, helmChart: ns/chart}").
				held(fluxFinalizer),
			controller("helm-controller", 1), a("HelmChart", "chart"), a("Secret", "record").with("labels: {owner: helm, name: shop-app}"),
		}
	}
	member := cm("a").with(appliedByFlux)
	const cascade = "; warns gitops-cascade"
	cases := map[string]scenario{
		"healthy":                  {items: kustomization("", member), want: "deleted a app" + cascade},
		"without its labels":       {items: kustomization("", cm("a")), want: "deleted app"},
		"suspended":                {items: kustomization("suspend: true", member), want: "deleted app"},
		"a missing ServiceAccount": {items: kustomization("serviceAccountName: gone", member), want: "deleted app"},
		"a missing kubeconfig": {
			items: kustomization("kubeConfig: {secretRef: {name: gone}}", member), want: "stuck app:finalizer; later a" + cascade,
		},
		"it gives up waiting": {
			items: kustomization("deletionPolicy: WaitForTermination", member.held(hold)), want: "deleted app; stuck a:finalizer" + cascade,
		},
		"a release's records and chart": {items: release(""), want: "deleted app chart record" + cascade},
		"keepHistory":                   {items: release("uninstall: {keepHistory: true}"), want: "deleted app chart" + cascade},
		"a suspended release":           {items: release("suspend: true"), want: "deleted app"},
	}
	for name, s := range cases {
		s.targets = "app"
		t.Run(name, s.check)
	}
}

func BenchmarkGitOps(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			items := []item{controller("argocd-application-controller", 1)}
			var members []string
			for i := range size {
				id := strconv.Itoa(i)
				members = append(members, "m"+id)
				items = append(items, cm("m"+id).with(fmt.Sprintf("annotations: {argocd.argoproj.io/sync-wave: '%d'}", i%5)))
			}
			snap := snapshottest.Complete(b, dumpOf(append(items, argoApplication("", members...))))
			request := plan.Request{Targets: []*snapshot.Object{snapshottest.Object(b, snap, "application/app")}}
			for b.Loop() {
				if p := plan.Delete(snap, request); len(p.Deleted) != size+1 {
					b.Fatalf("%d objects are deleted, want %d", len(p.Deleted), size+1)
				}
			}
		})
	}
}
