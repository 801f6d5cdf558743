//go:build e2e

package faults

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const finalizer = group + "/hold"

// gadgets is the kind whose CRD a world deletes.
func (w *world) gadgets() kind { return kind{w.name + "." + group + "/v1", "Gadget", false} }

// addGraph builds three levels of dependents, and returns the object whose deletion starts the cascade, and
// an unrelated owner that survives it.
func (w *world) addGraph(home *object, work string) (target, keeper *object) {
	keeper = w.add(pick(w.random, configMaps, widgets), w.name, "keeper", nil)
	root := w.add(pick(w.random, configMaps, widgets, cells), w.name, w.name, nil)
	target = root
	owners := []*object{root}
	switch work {
	case "namespace":
		// The cascade leaves the namespace, through a cluster-scoped object.
		target = home
		cell := w.add(cells, "", w.name+"-of-namespace", nil, home.reference(true))
		w.add(secrets, w.beside, "of-cell", nil, cell.reference(true))
	case "definition":
		w.via.define(w.t, w.gadgets())
		target = &object{kind: definitions}
		must(w.t, w.via.do("PATCH", definitions.at("", w.gadgets().definitionName()), fields{"metadata": w.meta("", "")}, target))
		w.kinds = append(w.kinds, w.gadgets(), definitions)
		owners = nil
		for i := range 12 {
			owners = append(owners, w.add(w.gadgets(), w.name, fmt.Sprint("gadget-", i), nil))
		}
	}
	w.add(deployments, w.name, "web", fields{"spec": w.workload("web", fields{"replicas": 5})}, owners[0].reference(true))
	holds := w.random.IntN(3) > 0
	for level, size := range []int{70, 30, 20} {
		owners = w.addLevel(level, size, owners, keeper, holds)
	}
	return target, keeper
}

func (w *world) addLevel(level, size int, owners []*object, keeper *object, holds bool) []*object {
	chance := func(percent int) bool { return w.random.IntN(100) < percent }
	objects, manifests := make([]*object, size), map[*object]fields{}
	for i := range objects {
		owner := pick(w.random, owners...)
		meta := w.meta(w.name, fmt.Sprintf("level%d-%d", level, i), owner.reference(chance(75)))
		if second := pick(w.random, keeper, pick(w.random, owners...)); second != owner && chance(30) {
			meta.OwnerReferences = append([]metav1.OwnerReference{second.reference(chance(75))}, meta.OwnerReferences...)
		}
		if holds && chance(4) {
			meta.Finalizers = []string{finalizer}
		}
		objects[i] = &object{kind: pick(w.random, configMaps, configMaps, configMaps, configMaps, secrets, widgets)}
		manifests[objects[i]] = objects[i].kind.manifest(meta, nil)
	}
	each(w.t, objects, func(obj *object) error { return w.via.do("POST", obj.kind.in(w.name), manifests[obj], obj) })
	return objects
}
