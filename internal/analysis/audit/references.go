package audit

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

// checkReferences gives each bad reference one code, the most specific.
func (a *auditor) checkReferences(obj *snapshot.Object) {
	owners := a.snap.Owners(obj)
	for _, owner := range owners {
		switch owner.Verdict {
		case snapshot.Found:
		case snapshot.Missing, snapshot.Replaced:
			a.reportAbsent(obj, DanglingOwner, owner, owners)
		case snapshot.OtherNamespace:
			a.reportAbsent(obj, CrossNamespaceOwner, owner, owners)
		case snapshot.Misnamed:
			a.reportAbsent(obj, MisnamedOwner, owner, owners)
		case snapshot.WrongScope:
			a.reportUnresolved(obj, NamespacedOwner, owner, owners)
		case snapshot.UnknownKind:
			a.reportUnresolved(obj, UnknownOwnerKind, owner, owners)
		case snapshot.UnservedVersion:
			a.reportUnresolved(obj, UnservedOwnerVersion, owner, owners)
		case snapshot.Unseen:
			if obj.Manifest {
				a.report(obj, OwnerInManifest, Warning, "it names %s %s by UID, and is garbage collected in any cluster that lacks that UID",
					owner.Ref.Kind, owner.Ref.Name)
			} else {
				a.report(obj, OwnerNotSeen, Info, "its owner %s %s is unknown: %s", owner.Ref.Kind, owner.Ref.Name, owner.Reason)
			}
		}
	}
}

// reportUnresolved reports a reference that the garbage collector cannot resolve. That reference may be the only
// thing that keeps the object, in which case the usual fix would get it deleted.
func (a *auditor) reportUnresolved(obj *snapshot.Object, code Code, unresolved snapshot.Owner, owners []snapshot.Owner) {
	reason, advice := unresolved.Reason+", so it will never be collected", code.advice()
	if code == UnservedOwnerVersion {
		reason += ", and may block its owner's deletion"
	}
	lives := func(owner *snapshot.Object) bool { return owner != nil && !owner.Terminating }
	named := a.snap.Find(snapshot.KindOf(unresolved.Ref).GroupKind(), obj.Namespace, unresolved.Ref.Name)
	switch {
	case slices.ContainsFunc(owners, func(owner snapshot.Owner) bool { return owner.Verdict == snapshot.Found && lives(owner.Object) }):
	case code == UnservedOwnerVersion && lives(named) && named.UID == unresolved.Ref.UID:
	case len(owners) > 1:
		advice = "To keep the object, remove all its owner references in one update. Changing only this one may get it collected."
	case code == UnservedOwnerVersion:
		advice = "To keep the object, remove the reference. Its owner was not seen alive, so a served apiVersion may get it collected."
	}
	a.advise(obj, code, Warning, reason, advice)
}

// reportAbsent says what the garbage collector will do about an owner that it cannot find.
func (a *auditor) reportAbsent(obj *snapshot.Object, code Code, absent snapshot.Owner, owners []snapshot.Owner) {
	standings := make([]ownership.Standing, len(owners))
	for i, owner := range owners {
		standings[i] = owner.Standing
	}
	unseen := slices.ContainsFunc(owners, func(owner snapshot.Owner) bool { return owner.Verdict == snapshot.Unseen })
	if obj.Terminating {
		a.report(obj, code, Info, "%s; it is already being deleted", absent.Reason)
		return
	}
	switch op := a.snap.Graph().Decide(&obj.Object, standings).Op; {
	case op == ownership.Delete:
		a.report(obj, code, Error, "%s; the garbage collector will delete it", absent.Reason)
	case op == ownership.Disown:
		a.report(obj, code, Warning, "%s; another owner keeps it, and the garbage collector will remove this reference", absent.Reason)
	case unseen:
		a.report(obj, code, Warning, "%s; the garbage collector will delete it unless an owner that was not seen exists", absent.Reason)
	default:
		a.report(obj, code, Warning, "%s; only another bad reference keeps the garbage collector from acting", absent.Reason)
	}
}
