package plan_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestDataIsLostThoughItsClaimWasNotSeen(t *testing.T) {
	namespace := a("Namespace", "ns")
	set := func(policy string) []item {
		return []item{a("StatefulSet", "db",
			"spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: "+policy+"}, volumeClaimTemplates: [{metadata: {name: data}}]}")}
	}
	argo := func(spec, resource string, items ...item) []item {
		return append(items, a("Application", "app", "spec: {"+spec+"}", "status: {resources: ["+resource+"]}").held(argoFinalizer))
	}
	const (
		listedClaim = "{kind: PersistentVolumeClaim, namespace: ns, name: data}"
		loses       = "stuck app:finalizer; warns data-loss gitops-cascade unseen"
		keeps       = "stuck app:finalizer; warns gitops-cascade unseen"
	)
	flux := a("Kustomization", "app", "spec: {prune: true}", "status: {inventory: {entries: [{id: ns_data__PersistentVolumeClaim}]}}")
	partial := map[string]scenario{
		"a Pod mounts it":    {items: []item{namespace, pod("p", "data")}, targets: "ns", want: "deleted ns p; warns data-loss unseen"},
		"a PV is bound":      {items: []item{namespace, disk("Delete")}, targets: "ns", want: "deleted ns; warns data-loss unseen"},
		"its PV is retained": {items: []item{namespace, pod("p", "data"), disk("Retain")}, targets: "ns", want: "deleted ns p; warns unseen"},

		"a StatefulSet deletes it": {items: set("Delete"), targets: "db", want: "deleted db; warns data-loss unseen"},
		"a StatefulSet retains it": {items: set("Retain"), targets: "db", want: "deleted db; warns unseen"},
		"a StatefulSet orphans it": {
			items: set("Delete"), targets: "db", cascade: metav1.DeletePropagationOrphan, want: "deleted db; warns unseen",
		},

		"Flux lists it":              {items: []item{flux.held(fluxFinalizer)}, targets: "app", want: loses},
		"Argo CD lists it":           {items: argo("", listedClaim), targets: "app", want: loses},
		"Argo CD lists it elsewhere": {items: argo("destination: {name: prod}", listedClaim), targets: "app", want: loses},
		"Argo CD lists its Namespace": {
			items: argo("", "{kind: Namespace, name: ns}", claim("data"), disk("Delete")), targets: "app", want: loses,
		},
		"Argo CD leaves its PV":   {items: argo("", listedClaim, disk("Retain")), targets: "app", want: keeps},
		"Argo CD deletes nothing": {items: argo("syncPolicy: {syncOptions: [Delete=false]}", listedClaim), targets: "app", want: keeps},
	}
	for name, s := range partial {
		s.partial = true
		t.Run(name, s.check)
	}
	checkAll(t, map[string]scenario{
		"a listed PVC is gone":  {items: argo("", listedClaim), targets: "app", want: "stuck app:finalizer; warns gitops-cascade"},
		"a mounted PVC is gone": {items: []item{namespace, pod("p", "data")}, targets: "ns", want: "deleted ns p"},
	})
}
