package audit

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// visit is an object's state in Tarjan's search for strongly connected components.
type visit struct {
	obj *snapshot.Object
	// owners are those that are still to be followed.
	owners []*snapshot.Object
	// order is the object's index in the open stack, and reach is the lowest index that it leads back to (Tarjan's lowlink).
	order, reach int
	closed       bool
}

// checkCycles keeps its own stack, since a chain of owners may be very long.
func (a *auditor) checkCycles(objects []*snapshot.Object) {
	visits := map[*snapshot.Object]*visit{}
	var path, open []*visit
	enter := func(obj *snapshot.Object) {
		v := &visit{obj: obj, owners: a.foundOwners(obj), order: len(open), reach: len(open)}
		visits[obj], path, open = v, append(path, v), append(open, v)
	}
	for _, start := range objects {
		if len(start.Owners) > 0 && visits[start] == nil {
			enter(start)
		}
		for len(path) > 0 {
			v := path[len(path)-1]
			if len(v.owners) > 0 {
				owner := visits[v.owners[0]]
				if owner == nil {
					enter(v.owners[0]) // It is looked at again on the way back.
					continue
				}
				v.owners = v.owners[1:]
				if !owner.closed {
					v.reach = min(v.reach, owner.reach)
				}
				continue
			}
			path = path[:len(path)-1]
			if v.reach == v.order {
				a.reportCycle(open[v.order:], visits)
				open = open[:v.order]
			}
		}
	}
}

func (a *auditor) foundOwners(obj *snapshot.Object) []*snapshot.Object {
	var found []*snapshot.Object
	for _, owner := range a.snap.Owners(obj) {
		if owner.Verdict == snapshot.Found {
			found = append(found, owner.Object)
		}
	}
	return found
}

// reportCycle closes a component, which is a cycle unless it is one object that does not own itself.
func (a *auditor) reportCycle(members []*visit, visits map[*snapshot.Object]*visit) {
	for _, v := range members {
		owners := a.foundOwners(v.obj)
		i := slices.IndexFunc(owners, func(owner *snapshot.Object) bool { return !visits[owner].closed })
		switch {
		case i < 0:
		case len(members) == 1:
			a.report(v.obj, OwnershipCycle, Warning, "it owns itself, so it is never collected, and a foreground delete may hang")
		default:
			a.report(v.obj, OwnershipCycle, Warning,
				"it is owned by %s %s in a cycle of %d, whose members keep each other alive and are deleted together",
				owners[i].Kind, owners[i].Name, len(members))
		}
	}
	for _, v := range members {
		v.closed = true
	}
}
