package plan

import (
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
)

// survives reports whether an object, or a replacement of it, is there once everything has been released.
func (v *review) survives(obj *snapshot.Object) bool {
	return !obj.Terminating && !v.outcome(obj).lost() || v.recreated[obj] && !obj.Is(podKind)
}

// warnOfUsers names, for each lost object, the survivors that need it.
func (v *review) warnOfUsers() {
	index := usage.NewIndex(v.Snapshot)
	// A binding is read even if it goes, since it says which ServiceAccounts need it.
	index.Ignore = func(obj *snapshot.Object) bool {
		return !v.survives(obj) && !obj.Is(roleBindingKind) && !obj.Is(clusterBindingKind)
	}
	for _, e := range v.lost {
		obj := e.Object
		if (obj.Is(roleKind) || obj.Is(roleBindingKind)) && v.outcome(v.namespaceOf(obj)).lost() {
			continue // They allow nothing outside their namespace.
		}
		var needs []usage.Use
		var bindings []*snapshot.Object
		for _, use := range index.Users(obj) {
			switch {
			case !v.survives(use.User):
			case e.Cause == Reclaimed && v.recreated[use.User]: // The new PVC gets a new PV.
			case use.Needs():
				needs = append(needs, use)
			case use.Way == usage.GrantsTo:
				bindings = append(bindings, use.User)
			}
		}
		if len(needs) > 0 {
			v.reportNeeds(obj, needs)
		}
		if len(bindings) > 0 && !v.recreated[obj] {
			v.note(BindingsKept, obj, bindings, "%s is still a subject of %s. %s.", name(obj, nil), names(bindings, obj), usage.GrantsTo.Harm())
		}
	}
}

// reportNeeds words one warning. Its text leaves out the Pods of the workloads that it names, but Related has them all.
func (v *review) reportNeeds(obj *snapshot.Object, needs []usage.Use) {
	related := make([]*snapshot.Object, len(needs))
	var harms []string
	for i, use := range needs {
		related[i] = use.User
		if harm := use.Way.Harm() + "."; !slices.Contains(harms, harm) {
			harms = append(harms, harm)
		}
	}
	var outermost []*snapshot.Object
	for _, use := range usage.Outermost(v.Snapshot, needs) {
		outermost = append(outermost, use.User)
	}
	if v.recreated[obj] {
		v.note(InUse, obj, related, "%s is needed by %s, and is missing until it is recreated.", name(obj, nil), names(outermost, obj))
		return
	}
	if v.asked != nil && !slices.ContainsFunc(needs, func(use usage.Use) bool { return !v.isRolledAway(use) }) {
		v.note(InUse, obj, related, "%s is needed by %s, but only until the new template is rolled out.", name(obj, nil), names(outermost, obj))
		return
	}
	v.warn(InUse, obj, related, "%s is deleted%s, but is still needed by %s. %s",
		name(obj, nil), v.when(obj), names(outermost, obj), strings.Join(harms, " "))
}
