package audit

import (
	"slices"

	"kinship.dev/kinship/internal/snapshot"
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
			a.report(obj, NamespacedOwner, Warning, "%s, so it will never be collected", owner.Reason)
		case snapshot.UnknownKind:
			a.report(obj, UnknownOwnerKind, Warning, "%s, so it will never be collected", owner.Reason)
		case snapshot.UnservedVersion:
			a.report(obj, UnservedOwnerVersion, Warning, "%s, so it will never be collected, and may block its owner's deletion", owner.Reason)
		case snapshot.Unseen:
			if obj.Manifest {
				a.report(obj, OwnerInManifest, Warning, "it names %s %s by UID, and is collected at once wherever that UID does not exist", owner.Ref.Kind, owner.Ref.Name)
			} else {
				a.report(obj, OwnerNotSeen, Info, "its owner %s %s is unknown: %s", owner.Ref.Kind, owner.Ref.Name, owner.Reason)
			}
		}
	}
}

// reportAbsent says what the collector will do about an owner that it cannot find.
func (a *auditor) reportAbsent(obj *snapshot.Object, code Code, absent snapshot.Owner, owners []snapshot.Owner) {
	standings := make([]ownership.Standing, len(owners))
	for i, owner := range owners {
		standings[i] = owner.Standing
	}
	unseen := slices.ContainsFunc(owners, func(owner snapshot.Owner) bool { return owner.Verdict == snapshot.Unseen })
	if obj.Terminating {
		a.report(obj, code, Info, "%s; it is being deleted already", absent.Reason)
		return
	}
	switch op := a.snap.Graph().Decide(&obj.Object, standings).Op; {
	case op == ownership.Delete:
		a.report(obj, code, Error, "%s; the collector will delete it", absent.Reason)
	case op == ownership.Disown:
		a.report(obj, code, Warning, "%s; another owner keeps it, and the collector will remove this reference", absent.Reason)
	case unseen:
		a.report(obj, code, Warning, "%s; the collector will delete it unless an owner that was not seen exists", absent.Reason)
	default:
		a.report(obj, code, Warning, "%s; only another bad reference keeps the collector from acting", absent.Reason)
	}
}
