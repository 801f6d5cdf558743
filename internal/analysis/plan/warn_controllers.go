package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// pendingFinalizer is a finalizer that a third-party controller must remove from objects of one kind.
type pendingFinalizer struct {
	kind               *snapshot.Kind
	finalizer, manager string
	// now is false for objects that are only deleted later.
	now bool
}

// warnOfControllers warns if the delete removes a controller, or its credentials, that the delete's own finalizers need.
// Kubernetes does not record which workload handles a finalizer, so each warning gives its evidence.
func (v *review) warnOfControllers() {
	var pending orderedGroups[pendingFinalizer]
	for _, e := range v.lost {
		foreign := v.results[e.Object].trace.foreign
		for _, finalizer := range foreign {
			pending.add(pendingFinalizer{e.Object.Type, finalizer, e.Object.FinalizerManagers[finalizer], v.deletedNow(e.Object)}, e.Object)
		}
		if len(foreign) > 0 {
			v.warnOfNamedCredentials(e.Object, foreign[0])
		}
	}
	for d, held := range pending.all {
		grants := v.grantsOver(d.kind)
		for _, kind := range []schema.GroupKind{deploymentKind, statefulSetKind, daemonSetKind} {
			for _, obj := range v.OfKind(kind) {
				v.warnOfController(d, held, obj, grants)
			}
		}
	}
}

// deletedTooSoon reports whether something may be gone before a finalizer that needs it has been removed.
func (v *review) deletedTooSoon(needed *snapshot.Object, now bool) bool {
	return v.deletedNow(needed) && !v.recreated[needed] || !now && v.outcome(needed).lost()
}

func (v *review) warnOfController(d pendingFinalizer, held []*snapshot.Object, obj *snapshot.Object, grants groups) {
	spec := &v.workload(obj).template.Spec
	account := cmp.Or(spec.ServiceAccountName, "default")
	granted := grants[obj.Namespace+"/"+account]
	evidence := nameEvidence(d, obj, spec)
	if len(granted) > 0 {
		evidence = "its ServiceAccount may update " + d.kind.String()
	}
	if evidence == "" {
		return
	}
	const advice = "Delete those first, and wait until they are gone."
	// A namespace deletes its Pods before anything else.
	if v.deletedTooSoon(obj, d.now) || v.deletedTooSoon(v.namespaceOf(obj), d.now) {
		v.warn(RemovesController, obj, held, "%s is deleted too, and seems to be the controller that removes the finalizer %s from %s (%s). "+
			advice,
			name(obj, nil), d.finalizer, names(held, nil), evidence)
		return
	}
	needs := append(slices.Clone(granted), v.Find(accountKind, obj.Namespace, account))
	links.EachSetting(spec, func(_ links.Relation, kind schema.GroupKind, name string) {
		if kind == snapshot.Secret {
			needs = append(needs, v.Find(kind, obj.Namespace, name))
		}
	})
	needs = slices.DeleteFunc(needs, func(needed *snapshot.Object) bool { return !v.deletedTooSoon(needed, d.now) })
	slices.SortFunc(needs, snapshot.Compare)
	needs = slices.Compact(needs)
	if len(needs) > 0 {
		v.warn(RemovesCredentials, obj, needs, "%s loses %s, and seems to be the controller that removes the finalizer %s from %s (%s). "+advice,
			name(obj, nil), names(needs, obj), d.finalizer, names(held, nil), evidence)
	}
}

// nameEvidence says how a workload's names match a finalizer. It is empty if they do not.
func nameEvidence(d pendingFinalizer, obj *snapshot.Object, spec *corev1.PodSpec) string {
	known := tools.Programs(obj.Name, spec)
	genericWords := []string{"", "manager", "controller", "operator", "main", "app", "k8s", "x-k8s", "kubernetes", "example"}
	mentions := func(word string) bool {
		generic := slices.Contains(genericWords, word)
		return !generic && slices.ContainsFunc(known, func(name string) bool { return strings.Contains("-"+name+"-", "-"+word+"-") })
	}
	if mentions(d.manager) {
		return d.manager + " set the finalizer"
	}
	domain, _, _ := strings.Cut(d.finalizer, "/")
	if labels := strings.Split(domain, "."); len(labels) > 1 && mentions(labels[len(labels)-2]) {
		return "its name matches the finalizer's domain"
	}
	return ""
}

// grantsOver returns the roles and bindings that specifically allow updates to a kind, keyed by ServiceAccount namespace/name.
func (f *facts) grantsOver(kind *snapshot.Kind) groups {
	return f.indexes.get(indexKey{name: "grants over " + kind.String()}, func() groups {
		grants := groups{}
		for _, grant := range tools.GrantsOver(f.Snapshot, kind) {
			grants[grant.Account.String()] = append(grants[grant.Account.String()], grant.Role, grant.Binding)
		}
		return grants
	})
}

// warnOfNamedCredentials warns if the delete removes credentials that a custom resource's spec refers to.
func (v *review) warnOfNamedCredentials(obj *snapshot.Object, finalizer string) {
	var body struct{ Spec any }
	if obj.Type.Origin == snapshot.Builtin || !obj.Decode(&body) {
		return
	}
	needs := slices.DeleteFunc(v.namedIn(body.Spec, "", obj.Namespace), func(needed *snapshot.Object) bool {
		return needed == obj || !v.deletedTooSoon(needed, v.deletedNow(obj))
	})
	slices.SortFunc(needs, snapshot.Compare)
	needs = slices.Compact(needs)
	if len(needs) > 0 {
		v.warn(RemovesCredentials, obj, needs, "%s refers to %s, which this also deletes. "+
			"Its controller may then never remove the finalizer %s. Delete %[1]s first, and wait until it is gone.",
			name(obj, nil), names(needs, obj), finalizer)
	}
}

// namedIn returns the credentials that a spec field refers to. Those that were not found are nil.
func (f *facts) namedIn(value any, field, namespace string) []*snapshot.Object {
	var found []*snapshot.Object
	switch value := value.(type) {
	case string:
		for _, kind := range f.KindsNamedBy(field) {
			found = append(found, f.Find(kind, namespace, value))
		}
	case []any:
		for _, item := range value {
			found = append(found, f.namedIn(item, field, namespace)...)
		}
	case map[string]any:
		stated, _ := value["namespace"].(string)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key == "name" {
				found = append(found, f.namedIn(value[key], field, cmp.Or(stated, namespace))...)
			} else {
				found = append(found, f.namedIn(value[key], key, namespace)...)
			}
		}
	}
	return found
}
