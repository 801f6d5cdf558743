package plan_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

const foreground, orphan = metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan

func TestCollector(t *testing.T) {
	family := []item{cm("a"), cm("b").blocking("a").held(hold), cm("c").blocking("b")}
	checkAll(t, map[string]scenario{
		"a finalizer hides what goes later": {items: family, targets: "a", want: "deleted a; stuck b:finalizer; later c"},
		"the foreground reaches past a finalizer": {
			items: family, targets: "a", cascade: foreground, want: "deleted c; stuck a:dependent b:finalizer",
		},
		"orphans stay": {items: family, targets: "a", cascade: orphan, want: "deleted a; orphaned b"},
		"a dependent's own policy counts": {
			items: []item{cm("a"), cm("b").under("a").held("orphan"), cm("c").under("b")}, targets: "a", want: "deleted a b; orphaned c",
		},
		"the request overrides the target's policy": {
			items: []item{cm("a").held("orphan"), cm("b").under("a")}, targets: "a", want: "deleted a b",
		},
		"an orphan goes with its stuck second owner": {
			items: []item{cm("a"), cm("b").held(hold), cm("c").under("a").under("b")}, targets: "a b",
			want: "deleted a; stuck b:finalizer; later c; orphaned c",
		},
		"a cycle is broken": {
			items: []item{cm("a").blocking("b"), cm("b").blocking("a")}, targets: "a", cascade: foreground, want: "deleted a b",
		},
		"an object that blocks itself hangs": {
			items: []item{cm("a").blocking("a")}, targets: "a", cascade: foreground, want: "stuck a:dependent",
		},
		"a reference that cannot be followed keeps its object": {
			items: []item{cm("a"), cm("b").under("a").of("Gone", "x")}, targets: "a", want: "deleted a; notes never-collected",
		},
		"Events are not collected": {
			items: []item{cm("a"), a("Event", "e").blocking("a")}, targets: "a", cascade: foreground, want: "deleted a",
		},
		"a dependent that does not block races with its owner": {
			items: []item{cm("a"), cm("b").under("a").held("orphan"), cm("c").blocking("b")}, targets: "a", cascade: foreground,
			want: "deleted a b c?; warns race",
		},
		"one owner orphans while the other goes": {
			items:   []item{cm("a"), cm("b").under("a").held("orphan"), cm("c").under("a"), cm("d").under("b").under("c")},
			targets: "a", want: "deleted a b c d?; warns race",
		},
	})
}

func TestWhatWasUnderWay(t *testing.T) {
	stopping := pod("p", "data").terminating().with("deletionGracePeriodSeconds: 30")
	waiting := []item{cm("a").terminating().held("foregroundDeletion"), cm("b").blocking("a").terminating().held(hold), cm("c").under("b")}
	checkAll(t, map[string]scenario{
		"is left out where the delete has no part in it": {
			items: []item{cm("a"), cm("stuck").terminating().held(hold), cm("child").under("stuck"), cm("doomed").under("gone")}, targets: "a",
			want: "deleted a",
		},
		"frees a claim": {items: []item{stopping, claim("data"), disk("Retain")}, targets: "data", want: "deleted data; notes volume-kept"},
		"may have been a foreground deletion, which the collector takes for a cycle": {
			items: []item{cm("a"), cm("b").blocking("a"), cm("c").blocking("b").terminating().held(hold)}, targets: "a", cascade: foreground,
			want: "stuck a:dependent? b:dependent? c:finalizer; warns race",
		},
		"takes the last owner": {
			items: []item{stopping, cm("a"), cm("b").under("a").of("Pod", "p")}, targets: "a", want: "deleted a b",
		},
		"goes on in the foreground":       {items: waiting, targets: "a", cascade: foreground, want: "stuck a:dependent b:finalizer; later c"},
		"is ended by a background delete": {items: waiting, targets: "a", want: "deleted a; stuck b:finalizer; later c"},
	})
}

func TestNamespacesAndDefinitions(t *testing.T) {
	ns := a("Namespace", "ns")
	api := func(available string) item {
		return a("APIService", "metrics", "spec: {service: {namespace: ns, name: server}}",
			`status: {conditions: [{type: Available, status: "`+available+`"}]}`)
	}
	conversion := "conversion: {strategy: Webhook, webhook: {clientConfig: {service: {namespace: ns, name: server}}}}"
	checkAll(t, map[string]scenario{
		"a held Pod leaves the rest live": {
			items: []item{ns, pod("p").held(hold), pod("q"), cm("a")}, targets: "ns", want: "deleted q; stuck ns:content p:finalizer; later a",
		},
		"the contents' own policies do not count": {
			items: []item{ns, cm("a").held("foregroundDeletion"), cm("b").blocking("a").held(hold)}, targets: "ns",
			want: "deleted a; stuck b:finalizer ns:content",
		},
		"another finalizer in the spec": {
			items:   []item{a("Namespace", "ns", "spec: {finalizers: [kubernetes, example.com/x]}"), a("ClusterRole", "r").of("Namespace", "ns")},
			targets: "ns", want: "stuck ns:finalizer; later r",
		},
		"default stays": {items: []item{a("Namespace", "default"), cm("a").in("default")}, targets: "default", want: "warns refused"},
		"a dead API holds the namespace, not its contents": {
			items: []item{ns, cm("a"), api("False")}, targets: "ns", want: "deleted a; stuck ns:api-unavailable",
		},
		"a dead API goes in the same delete": {items: []item{ns, api("False")}, targets: "ns metrics", want: "deleted metrics ns"},
		"a namespace holds its own API's server": {
			items: append(server(), ns, api("True")), targets: "ns",
			want: "deleted backend server; stuck ns:api-unavailable; warns in-use removes-api",
		},
		"a namespace holds its own conversion webhook": {
			items: append(server(), ns, widgets(conversion), a("Widget", "w")), targets: "ns",
			want: "deleted backend server w; stuck ns:webhook-unavailable; warns in-use removes-webhook",
		},
		"a definition ignores the policy": {
			items: []item{widgets(), a("Widget", "w"), cm("a").of("Widget", "w")}, targets: "widgets.shop.example.com", cascade: orphan,
			want: "deleted a w widgets.shop.example.com; warns crd-deleted",
		},
		"a definition goes with its owner, and waits for an instance": {
			items: []item{a("ClusterRole", "r"), widgets().of("ClusterRole", "r"), a("Widget", "w").held(hold)}, targets: "r",
			want: "deleted r; stuck w:finalizer widgets.shop.example.com:instance; warns crd-deleted",
		},
	})
}

func TestPodsAndStorage(t *testing.T) {
	const tracking = "batch.kubernetes.io/job-tracking"
	worker := func(name string) item { return pod(name).of("Job", "j", "controller").held(tracking) }
	token := a("Secret", "token", "type: kubernetes.io/service-account-token").with("annotations: {kubernetes.io/service-account.name: robot}")
	checkAll(t, map[string]scenario{
		"a lost node":  {items: []item{lostNode(), pod("p"), cm("a").of("Pod", "p")}, targets: "p", want: "stuck p:node-unreachable; later a"},
		"a forced Pod": {items: []item{lostNode(), pod("p")}, targets: "p", force: true, want: "deleted p"},
		"a finished Pod needs no node": {
			items: []item{lostNode(), a("Pod", "p", "spec: {nodeName: node}", "status: {phase: Failed}")}, targets: "p", want: "deleted p",
		},
		"a Node takes its Pods": {items: []item{lostNode(), pod("p")}, targets: "node", want: "deleted node p"},
		"a taint alone tells of a lost Node": {
			items: []item{a("Node", "node", "spec: {taints: [{key: node.kubernetes.io/unreachable}]}"), pod("p")}, targets: "p",
			want: "stuck p:node-unreachable",
		},
		"a Job lets its Pods go": {items: []item{a("Job", "j"), worker("p")}, targets: "j", want: "deleted j p"},
		"a Job retries":          {items: []item{a("Job", "j"), worker("p"), worker("q")}, targets: "p", want: "deleted p; recreated p"},
		"a Job with no retries fails": {
			items: []item{a("Job", "j", "spec: {backoffLimit: 0}"), worker("p"), worker("q")}, targets: "p", want: "deleted p q",
		},
		"a Job that is managed elsewhere": {
			items: []item{a("Job", "j", "spec: {managedBy: example.com/queue}"), worker("p")}, targets: "p", want: "stuck p:finalizer; recreated p",
		},
		"a claim in use": {
			items: []item{pod("p", "data"), claim("data"), disk("Delete")}, targets: "data",
			want: "stuck data:claim-in-use; later disk; warns data-loss in-use",
		},
		"a claim goes after its Pod": {
			items: []item{pod("p", "data"), claim("data"), disk("Delete")}, targets: "data p", want: "deleted data disk p; warns data-loss",
		},
		"a volume before its claim leaks": {
			items: []item{claim("data"), disk("Delete")}, targets: "disk", want: "stuck disk:volume-bound; warns disk-leak in-use",
		},
		"unless its provisioner holds it": {
			items: []item{claim("data"), disk("Delete", "external-provisioner.volume.kubernetes.io/finalizer")}, targets: "disk data",
			want: "deleted data disk; warns data-loss",
		},
		"a StatefulSet leaves its claims": {
			items: []item{a("StatefulSet", "db", "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"), claim("data-db-0")}, targets: "db",
			want: "deleted db; notes claims-kept",
		},
		"a StatefulSet makes an empty claim": {
			items:   []item{a("StatefulSet", "db", "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}"), claim("data-db-0")},
			targets: "data-db-0",
			want:    "deleted data-db-0; recreated data-db-0; warns data-loss",
		},
		"a class goes after its claim": {
			items: []item{
				a("VolumeAttributesClass", "fast").held("kubernetes.io/vac-protection"),
				a("PersistentVolumeClaim", "data", "spec: {volumeAttributesClassName: fast}"),
			}, targets: "fast data", want: "deleted data fast",
		},
		"a claim keeps the class that it is leaving": {
			items: []item{
				a("VolumeAttributesClass", "fast").held("kubernetes.io/vac-protection"),
				a("PersistentVolumeClaim", "data", "spec: {volumeAttributesClassName: slow}", "status: {currentVolumeAttributesClassName: fast}"),
			}, targets: "fast", want: "stuck fast:in-use; warns in-use",
		},
		"a device goes after its Pod": {
			items: []item{a("ResourceClaim", "gpu", "status: {reservedFor: [{uid: p}]}").held("resource.kubernetes.io/delete-protection"),
				pod("p")},
			targets: "gpu p", want: "deleted gpu p",
		},
		"a Service takes its address": {
			items: []item{a("Service", "s", "spec: {clusterIPs: [10.96.0.9]}").held("service.kubernetes.io/load-balancer-cleanup"),
				a("IPAddress", "10.96.0.9")},
			targets: "s", want: "deleted 10.96.0.9 s",
		},
		"an account takes its tokens": {items: []item{a("ServiceAccount", "robot"), token}, targets: "robot", want: "deleted robot token"},
	})
}

func TestRemoveFinalizer(t *testing.T) {
	snap := snapshottest.Complete(t, dumpOf([]item{
		a("Namespace", "ns", "spec: {finalizers: [kubernetes]}").terminating(), pod("p").terminating().held(hold), cm("a"),
		cm("twice").in("other").terminating().held(hold, "example.com/second"), cm("child").in("other").under("twice"),
		cm("live").in("other").held(hold),
	}))
	for name, want := range map[string]string{"p": "deleted a ns p", "twice": "stuck twice:finalizer; later child", "live": ""} {
		wantPlan(t, plan.Intervene(snap, plan.Intervention{Removed: []plan.Finalizer{{Object: named(t, snap, name), Name: hold}}}), want)
	}
}

func TestKindsHaveDefaultPolicies(t *testing.T) {
	snap := snapshottest.Complete(t, dumpOf([]item{a("Job", "j"), pod("p").of("Job", "j")}))
	wantPlan(t, plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{named(t, snap, "j")}}), "deleted j; orphaned p")
}

func TestDeepChain(t *testing.T) {
	const length = 100_000
	snap := snapshottest.Chain(t, length, false)
	p := plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{snap.Get("c0")}, Cascade: foreground})
	if len(p.Deleted) != length || p.Deleted[length-1].Stage != length || len(p.Warnings) > 0 {
		t.Errorf("%d deleted, with the warnings %v", len(p.Deleted), p.Warnings)
	}
}

func BenchmarkWideOwner(b *testing.B) {
	for _, width := range []int{10_000, 100_000} {
		items := []item{cm("a")}
		for i := range width {
			items = append(items, cm(fmt.Sprint("c", i)).blocking("a"))
		}
		snap := snapshottest.Complete(b, dumpOf(items))
		for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, foreground, orphan} {
			b.Run(fmt.Sprint(policy, "/", width), func(b *testing.B) {
				for b.Loop() {
					plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{snap.Get("a")}, Cascade: policy})
				}
			})
		}
	}
}
