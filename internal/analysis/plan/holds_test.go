package plan_test

import "testing"

func TestKubernetesOwnFinalizers(t *testing.T) {
	cidr := func(name, prefix string) item {
		return a("ServiceCIDR", name, "spec: {cidrs: ["+prefix+"]}").held("networking.k8s.io/service-cidr-finalizer")
	}
	narrow, web := cidr("narrow", "10.1.0.0/24"), a("Service", "web", "spec: {clusterIPs: [10.1.0.5]}")
	gpu := a("ResourceClaim", "gpu", "status: {reservedFor: [{uid: p}]}").held("resource.kubernetes.io/delete-protection")
	checkAll(t, map[string]scenario{
		"an unused range":         {items: []item{narrow}, targets: "narrow", want: "deleted narrow"},
		"a range in use":          {items: []item{narrow, web}, targets: "narrow", want: "stuck narrow:in-use"},
		"another range covers it": {items: []item{narrow, cidr("wide", "10.1.0.0/16"), web}, targets: "narrow", want: "deleted narrow"},
		"a range's last Service":  {items: []item{narrow.terminating(), web}, targets: "web", want: "deleted narrow web"},
		"a finished Pod's devices": {
			items: []item{gpu, a("Pod", "p", "spec: {nodeName: node}", "status: {phase: Succeeded}")}, targets: "gpu", want: "deleted gpu",
		},
	})
}

func TestAGroupVersionsLastCRDTakesItsAPIService(t *testing.T) {
	const crd, local = "widgets.shop.example.com", "v1.shop.example.com"
	service := a("APIService", local, "spec: {group: shop.example.com, version: v1}")
	managed := service.with("labels: {kube-aggregator.kubernetes.io/automanaged: 'true'}")
	gears := a("CustomResourceDefinition", "gears.shop.example.com",
		"spec: {group: shop.example.com, names: {kind: Gear, plural: gears}, versions: [{name: v1, served: true}]}")
	checkAll(t, map[string]scenario{
		"the last":           {items: []item{widgets(), managed}, targets: crd, want: "deleted " + local + " " + crd},
		"another stays":      {items: []item{widgets(), gears, managed}, targets: crd, want: "deleted " + crd},
		"registered by hand": {items: []item{widgets(), service}, targets: crd, want: "deleted " + crd},
	})
}

func TestRemovingAnOperatorWarnsOfTheInstancesThatStay(t *testing.T) {
	operator := a("Deployment", "keeper", "spec: {template: {spec: {serviceAccountName: robot}}}")
	items := []item{operator, a("ServiceAccount", "robot"), a("Deployment", "other"), a("Widget", "w").held("keeper.example.com/drop")}
	checkAll(t, map[string]scenario{
		"its workload":     {items: items, targets: "keeper", want: "deleted keeper; warns removes-controller"},
		"its account too":  {items: items, targets: "robot keeper", want: "deleted keeper robot; warns removes-controller"},
		"another workload": {items: items, targets: "other", want: "deleted other"},
	})
}
