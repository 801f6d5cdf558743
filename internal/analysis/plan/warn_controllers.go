package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// pendingFinalizer is a finalizer that a third-party controller must remove from objects of one kind.
type pendingFinalizer struct {
	kind       *snapshot.Kind
	finalizer  string
	controller *tools.Controller
	// outcome is Deleted or Later, or Untouched for objects that stay.
	outcome Outcome
}

// warnOfControllers warns if the delete removes a controller, or its credentials, that a finalizer needs: on an object that
// it deletes too, or on one that stays. Kubernetes does not record which workload that is, so each warning gives its evidence.
func (v *review) warnOfControllers() {
	var pending orderedGroups[pendingFinalizer]
	add := func(obj *snapshot.Object, finalizer string, outcome Outcome) {
		pending.add(pendingFinalizer{obj.Type, finalizer, v.tools.ControllerOf(obj, finalizer), outcome}, obj)
	}
	mayStopController := false
	for _, e := range v.lost {
		foreign, outcome := v.results[e.Object].trace.foreign, Later
		if v.deletedNow(e.Object) {
			outcome = Deleted
		}
		for _, finalizer := range foreign {
			add(e.Object, finalizer, outcome)
		}
		if len(foreign) > 0 {
			v.warnOfNamedCredentials(e.Object, foreign[0])
		}
		mayStopController = mayStopController || isNeededByControllers(e.Object)
	}
	for i := 0; mayStopController && i < len(v.Objects()); i++ {
		obj := v.Objects()[i]
		for _, finalizer := range obj.Finalizers {
			rule := finalizers.Lookup(obj.Type.GroupKind(), finalizer)
			if (rule.Waits == finalizers.Unknown || rule.External) && !v.outcome(obj).lost() {
				add(obj, finalizer, Untouched)
			}
		}
	}
	for d, held := range pending.all {
		if d.controller.Workload == nil {
			continue
		}
		for _, workload := range append([]*tools.Workload{d.controller.Workload}, d.controller.Peers...) {
			v.warnOfController(d, held, workload)
		}
	}
}

func isNeededByControllers(obj *snapshot.Object) bool {
	return slices.Contains([]schema.GroupKind{
		deploymentKind, statefulSetKind, daemonSetKind, snapshot.Namespace, snapshot.Secret,
		accountKind, roleKind, roleBindingKind, clusterRoleKind, clusterBindingKind,
	}, obj.Type.GroupKind())
}

// deletedTooSoon reports whether something may be gone before a finalizer that needs it has been removed.
func (v *review) deletedTooSoon(needed *snapshot.Object, now bool) bool {
	return !v.recreated[needed] && (v.deletedNow(needed) || !now && v.outcome(needed).lost())
}

func (v *review) warnOfController(d pendingFinalizer, held []*snapshot.Object, workload *tools.Workload) {
	obj, now := workload.Object, d.outcome == Deleted
	too, advice := " too", "Delete those first, and wait until they are gone."
	if d.outcome == Untouched {
		too, advice = "", "Those stay, and deleting them later will hang. If they should go, delete them first."
	}
	const role = "seems to be the controller that removes the finalizer %s from %s (it %s). "
	// A namespace deletes its Pods before anything else.
	if v.deletedTooSoon(obj, now) || v.deletedTooSoon(v.namespaceOf(obj), now) {
		v.warn(RemovesController, obj, held, "%s is deleted%s, and "+role+advice,
			name(obj, nil), too, d.finalizer, names(held, nil), d.controller.Clue)
		return
	}
	needs := append(slices.Clone(v.grantsOver(d.kind)[workload.Account.String()]), v.Find(accountKind, obj.Namespace, workload.Account.Name))
	for _, use := range v.uses.Declared(obj) {
		if use.Used.Kind == snapshot.Secret && use.Needs() {
			needs = append(needs, v.uses.Find(use.Used))
		}
	}
	if needs = v.lostTooSoon(needs, now); len(needs) > 0 {
		v.warn(RemovesCredentials, obj, needs, "%s loses %s, and "+role+advice,
			name(obj, nil), names(needs, obj), d.finalizer, names(held, nil), d.controller.Clue)
	}
}

// lostTooSoon returns, in order and each once, the objects that are deletedTooSoon. It modifies needs.
func (v *review) lostTooSoon(needs []*snapshot.Object, now bool) []*snapshot.Object {
	needs = slices.DeleteFunc(needs, func(needed *snapshot.Object) bool { return !v.deletedTooSoon(needed, now) })
	slices.SortFunc(needs, snapshot.Compare)
	return slices.Compact(needs)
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
	var needs []*snapshot.Object
	for _, credential := range v.tools.Credentials(obj) {
		needs = append(needs, credential.Found...)
	}
	needs = slices.DeleteFunc(needs, func(needed *snapshot.Object) bool { return needed == obj })
	if needs = v.lostTooSoon(needs, v.deletedNow(obj)); len(needs) > 0 {
		v.warn(RemovesCredentials, obj, needs, "%s refers to %s, which this also deletes. "+
			"Its controller may then never remove the finalizer %s. Delete %[1]s first, and wait until it is gone.",
			name(obj, nil), names(needs, obj), finalizer)
	}
}
