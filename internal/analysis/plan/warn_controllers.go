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
)

// duty is a finalizer that some controller outside Kubernetes must remove from objects of a kind.
type duty struct {
	kind               *snapshot.Kind
	finalizer, manager string
	// now is false for objects that go only later.
	now bool
}

// warnOfControllers finds what the delete takes away although its own finalizers need it. Nothing in a
// cluster says which workload serves a finalizer, so each warning gives its evidence.
func (v *review) warnOfControllers() {
	var duties filing[duty]
	for _, e := range v.lost {
		foreign := v.results[e.Object].st.foreign
		for _, finalizer := range foreign {
			duties.add(duty{e.Object.Type, finalizer, e.Object.FinalizerManagers[finalizer], v.goesNow(e.Object)}, e.Object)
		}
		if len(foreign) > 0 {
			v.warnOfNamedCredentials(e.Object, foreign[0])
		}
	}
	for d, held := range duties.all {
		grants := v.grantsOver(d.kind)
		for _, kind := range []schema.GroupKind{deploymentKind, statefulSetKind, daemonSetKind} {
			for _, obj := range v.OfKind(kind) {
				v.warnOfController(d, held, obj, grants)
			}
		}
	}
}

// goesTooSoon reports whether something may be gone before a finalizer that needs it has been removed.
func (v *review) goesTooSoon(needed *snapshot.Object, now bool) bool {
	return v.goesNow(needed) && !v.recreated[needed] || !now && v.outcome(needed).lost()
}

func (v *review) warnOfController(d duty, held []*snapshot.Object, obj *snapshot.Object, grants groups) {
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
	// A namespace deletes its Pods before anything else.
	if v.goesTooSoon(obj, d.now) || v.goesTooSoon(v.namespaceOf(obj), d.now) {
		v.warn(RemovesController, obj, held, "%s goes too, and seems to be what removes the finalizer %s from %s (%s). Delete those first, and wait until they have gone.",
			name(obj, nil), d.finalizer, names(held, nil), evidence)
		return
	}
	needs := append(slices.Clone(granted), v.Find(accountKind, obj.Namespace, account))
	links.EachSetting(spec, func(_ links.Relation, kind schema.GroupKind, name string) {
		if kind == snapshot.Secret {
			needs = append(needs, v.Find(kind, obj.Namespace, name))
		}
	})
	needs = slices.DeleteFunc(needs, func(needed *snapshot.Object) bool { return !v.goesTooSoon(needed, d.now) })
	slices.SortFunc(needs, snapshot.Compare)
	if needs = slices.Compact(needs); len(needs) > 0 {
		v.warn(RemovesCredentials, obj, needs, "%s loses %s, and seems to be what removes the finalizer %s from %s (%s). Delete those first, and wait until they have gone.",
			name(obj, nil), names(needs, obj), d.finalizer, names(held, nil), evidence)
	}
}

// nameEvidence says how a workload's names tie it to a finalizer, or nothing if they do not.
func nameEvidence(d duty, obj *snapshot.Object, spec *corev1.PodSpec) string {
	known := links.Programs(obj.Name, spec)
	mentions := func(word string) bool {
		generic := slices.Contains([]string{"", "manager", "controller", "operator", "main", "app", "k8s", "x-k8s", "kubernetes", "example"}, word)
		return !generic && slices.ContainsFunc(known, func(name string) bool { return strings.Contains("-"+name+"-", "-"+word+"-") })
	}
	if mentions(d.manager) {
		return d.manager + " set the finalizer"
	}
	domain, _, _ := strings.Cut(d.finalizer, "/")
	if labels := strings.Split(domain, "."); len(labels) > 1 && mentions(labels[len(labels)-2]) {
		return "its name is in the finalizer's"
	}
	return ""
}

// grantsOver returns the roles and bindings that single out a kind for updates, by the namespace/name
// of each ServiceAccount that has them.
func (f *facts) grantsOver(kind *snapshot.Kind) groups {
	return f.indexes.get(indexKey{name: "grants over " + kind.String()}, func() groups {
		grants := groups{}
		for _, grant := range links.GrantsOver(f.Snapshot, kind) {
			grants[grant.Account.String()] = append(grants[grant.Account.String()], grant.Role, grant.Binding)
		}
		return grants
	})
}

// warnOfNamedCredentials is about what a custom object's spec names for its controller to use.
func (v *review) warnOfNamedCredentials(obj *snapshot.Object, finalizer string) {
	var body struct{ Spec any }
	if obj.Type.Origin == snapshot.Builtin || !obj.Decode(&body) {
		return
	}
	needs := slices.DeleteFunc(v.namedIn(body.Spec, "", obj.Namespace), func(needed *snapshot.Object) bool {
		return needed == obj || !v.goesTooSoon(needed, v.goesNow(obj))
	})
	slices.SortFunc(needs, snapshot.Compare)
	if needs = slices.Compact(needs); len(needs) > 0 {
		v.warn(RemovesCredentials, obj, needs, "%s names %s, which the delete takes too. Without that, its controller may never remove the finalizer %s. Delete it first, and wait until it has gone.",
			name(obj, nil), names(needs, obj), finalizer)
	}
}

// namedIn returns the credentials that a field of a spec names, some of which may be nil.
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
