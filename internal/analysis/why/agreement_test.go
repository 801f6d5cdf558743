package why_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/why"
)

// A piece is one object of a random cluster, in the notation of dump.
type piece struct {
	id, meta, body     string
	owners, finalizers []string
}

func (p piece) line() string {
	return fmt.Sprintf("%s | ownerReferences: [%s], finalizers: [%s], %s | %s",
		p.id, strings.Join(p.owners, ", "), strings.Join(p.finalizers, ", "), p.meta, p.body)
}

func snapshotOf(t *testing.T, pieces []piece) (*snapshot.Snapshot, string) {
	var lines []string
	for _, p := range pieces {
		lines = append(lines, p.line())
	}
	return snapshottest.Complete(t, dump(lines...)), strings.Join(lines, "\n")
}

// randomCluster has an object for each sort of hold, with random finalizers, owners and states.
func randomCluster(random *rand.Rand) []piece {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	pod := func(name string) piece {
		return piece{id: "Pod/" + name, body: fmt.Sprintf("spec: {%s %s}, status: {phase: %s}",
			pick("nodeName: node,", "nodeName: node,", ""), pick("MOUNTS", ""), pick("Running", "Running", "Succeeded"))}
	}
	controller := func(name string) piece {
		return piece{id: "Deployment/" + name, body: "status: {readyReplicas: " + pick("0", "1", "1", "1") + "}"}
	}
	inRange := func(name, cidr string) piece {
		return piece{
			id: "ServiceCIDR/" + name, finalizers: list("networking.k8s.io/service-cidr-finalizer"), body: "spec: {cidrs: [" + cidr + "]}",
		}
	}
	const appliedByFlux = "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: ns}"
	pieces := []piece{
		{id: "ConfigMap/a", meta: appliedByFlux},
		{id: "ConfigMap/b", meta: "annotations: {argocd.argoproj.io/sync-wave: '" + pick("-1", "0", "1") + "'}"},
		{id: "Gadget/gadget"}, pod("p"), pod("q"),
		{
			id: "PersistentVolumeClaim/data", meta: appliedByFlux, finalizers: list("kubernetes.io/pvc-protection"),
			body: "spec: {volumeName: disk, volumeAttributesClassName: fast}",
		},
		{
			id: "ResourceClaim/gpu", finalizers: list("resource.kubernetes.io/delete-protection"),
			body: "status: {reservedFor: [{resource: pods, name: p, uid: p}]}",
		},
		{id: "Service/web", finalizers: list("service.kubernetes.io/load-balancer-cleanup"), body: "spec: {clusterIPs: [10.1.0.5], " +
			pick("", "loadBalancerClass: example.com/lb") + "}"},
		{id: "Application/app", finalizers: list("resources-finalizer.argocd.argoproj.io" + pick("", "/background")),
			body: "spec: {project: team}, status: {resources: [{kind: ConfigMap, namespace: ns, name: b}, " + pick(
				"{kind: PersistentVolumeClaim, namespace: ns, name: data}", "{kind: Pod, namespace: ns, name: q}", "{kind: Namespace, name: ns}",
				"{kind: Service, namespace: ns, name: web, requiresDeletionConfirmation: true}") + "]}"},
		{id: "Kustomization/apps", finalizers: list("finalizers.fluxcd.io"), body: "spec: {prune: true}, " +
			"status: {inventory: {entries: [{id: ns_a__ConfigMap}, {id: ns_data__PersistentVolumeClaim}]}}"},
	}
	for i := range pieces {
		if random.IntN(5) == 0 {
			pieces[i].finalizers = append(pieces[i].finalizers, "example.com/keep")
		}
		if owner := random.IntN(3 * len(pieces)); owner < i {
			pieces[i].owners = list(pick("BLOCKS", "OWNED") + "(" + pieces[owner].id + ")")
		}
	}
	return append(pieces,
		piece{id: "AppProject/team", finalizers: list("resources-finalizer.argocd.argoproj.io")},
		piece{
			id: "PersistentVolume/disk", finalizers: list("kubernetes.io/pv-protection", "external-provisioner.volume.kubernetes.io/finalizer"),
			body: "status: {phase: Bound}, spec: {csi: {driver: d}, persistentVolumeReclaimPolicy: " + pick("Delete", "Retain") +
				", claimRef: {namespace: ns, name: data, uid: data}}",
		},
		piece{id: "VolumeAttributesClass/fast", finalizers: list("kubernetes.io/vac-protection")},
		inRange("narrow", "10.1.0.0/24"), inRange("wide", pick("10.1.0.0/16", "10.2.0.0/16")),
		piece{id: "Namespace/ns", body: "spec: {finalizers: [kubernetes]}"},
		piece{id: "Node/node", body: "status: {conditions: [{type: Ready, status: '" + pick("True", "True", "Unknown") + "'}]}"},
		controller("argocd-application-controller"), controller("kustomize-controller"))
}

// settled returns the cluster as the plan says that it will be.
func settled(pieces []piece, p *plan.Plan) (left []piece) {
	entry := func(entries []plan.Entry, id string) int {
		return slices.IndexFunc(entries, func(e plan.Entry) bool { return e.Object.Kind+"/"+e.Object.Name == id })
	}
	for _, piece := range pieces {
		if entry(p.Deleted, piece.id) >= 0 {
			continue
		}
		if entry(p.Orphaned, piece.id) >= 0 {
			piece.owners = nil
		}
		if i := entry(p.Stuck, piece.id); i >= 0 {
			deleted := "DELETED"
			piece.finalizers = nil
			for _, held := range p.Stuck[i].Holds {
				if held.Code == plan.HeldByNode {
					deleted = "STOPPING"
				} else if held.Finalizer != "" {
					piece.finalizers = append(piece.finalizers, held.Finalizer)
				}
			}
			if deleted == "DELETED" {
				piece.body = strings.Replace(piece.body, "Running", "Failed", 1)
			}
			piece.meta = deleted + ", " + piece.meta
		}
		if entry(p.Deleted, "PersistentVolumeClaim/data") >= 0 {
			piece.body = strings.Replace(piece.body, "Bound", "Released", 1)
		}
		left = append(left, piece)
	}
	return left
}

// rootCauses follows a stuck object's holds through the other stuck objects.
func rootCauses(p *plan.Plan, e plan.Entry, seen map[*snapshot.Object]bool) (causes []string) {
	seen[e.Object] = true
	for _, held := range e.Holds {
		i := slices.IndexFunc(p.Stuck, func(other plan.Entry) bool { return other.Object == held.On })
		if i < 0 && held.On != nil && held.On.Namespace != "" {
			// A live object in a stuck namespace waits for whatever that does.
			i = slices.IndexFunc(p.Stuck, func(other plan.Entry) bool { return other.Object.IsNamespace() })
		}
		switch {
		case held.On == nil:
			causes = append(causes, string(held.Code)+" "+e.Object.String())
		case i < 0:
			causes = append(causes, string(held.Code)+" "+held.On.String())
		case !seen[p.Stuck[i].Object]:
			causes = append(causes, rootCauses(p, p.Stuck[i], seen)...)
		}
	}
	return causes
}

func TestWhateverPlanCallsStuckWhyExplainsByTheSameCause(t *testing.T) {
	met := map[plan.HoldCode]bool{}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		pieces := randomCluster(random)
		before, _ := snapshotOf(t, pieces)
		request := plan.Request{Cascade: []metav1.DeletionPropagation{"Background", "Foreground", "Orphan"}[random.IntN(3)]}
		for _, i := range random.Perm(len(pieces))[:1+random.IntN(3)] {
			request.Targets = append(request.Targets, snapshottest.Object(t, before, pieces[i].id))
		}
		p := plan.Delete(before, request)
		if slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return w.Code == plan.Race }) {
			continue // The worst outcomes of a race need not make up one cluster.
		}
		after, text := snapshotOf(t, settled(pieces, p))
		for _, e := range p.Stuck {
			answer := why.Explain(after, after.Get(e.Object.UID), why.Options{})
			var got []string
			for _, cause := range answer.Causes {
				got = append(got, string(cause.Code)+" "+cause.Object)
			}
			want := rootCauses(p, e, map[*snapshot.Object]bool{})
			if answer.State != why.Stuck || slices.ContainsFunc(want, func(cause string) bool { return !slices.Contains(got, cause) }) {
				t.Fatalf("seed %d: %s is stuck on %q, but why calls it %s, on %q, in\n%s", seed, e.Object, want, answer.State, got, text)
			}
			for _, held := range e.Holds {
				met[held.Code] = true
			}
		}
	}
	for _, code := range []plan.HoldCode{
		plan.HeldByFinalizer, plan.HeldByPod, plan.HeldByClaim, plan.HeldByUser, plan.HeldByNode, plan.HeldByDependent,
		plan.HeldByContent, plan.HeldByMember,
	} {
		if !met[code] {
			t.Errorf("no seed led to the hold %s", code)
		}
	}
}

func TestWhyFollowsWhatAToolWaitsFor(t *testing.T) {
	const (
		argo    = "Deployment/argocd-application-controller | | status: {readyReplicas: 1}"
		deleted = " | DELETED, finalizers: [resources-finalizer.argocd.argoproj.io] | "
		lists   = "status: {resources: [{kind: ConfigMap, namespace: ns, name: a}]}"
	)
	check(t, []verdictCase{
		{"a member's finalizer", list("Application/app"+deleted+lists, "ConfigMap/a | DELETED, KEEP", argo), list("finalizer:controller-gone a")},
		{"nothing left to wait for", list("Application/app"+deleted+lists, argo), list("finalizer:controller-running app")},
		{"a project's Application", list("AppProject/team"+deleted, "Application/app | | spec: {project: team}", argo), list("in-use app")},
		{
			"its own namespace",
			list("Application/app"+deleted+"status: {resources: [{kind: Namespace, name: ns}]}",
				"Namespace/ns | DELETED | spec: {finalizers: [kubernetes]}", argo),
			list("finalizer:controller-running app"),
		},
		{
			"skip-reconcile",
			list("Application/app | DELETED, finalizers: [resources-finalizer.argocd.argoproj.io], "+
				"annotations: {argocd.argoproj.io/skip-reconcile: 'true'}", argo),
			list("finalizer:guarded app"),
		},
	})
}
