package main

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A race is a choice that Kubernetes leaves to timing, and may make one way so often that replays never show
// the other.
type race struct {
	name string
	// decides reports whether the race was run for an object, given as it was before the step.
	decides func(*finding, object) bool
}

var races = []race{
	// Each owner's end queues the object. The collector may drop its reference to the first owner before it
	// learns of the second, or delete the object with both references in place.
	{"two owners", func(f *finding, o object) bool {
		m := f.last()
		return len(m.before.where(func(owner object) bool {
			return o.ownedBy(owner) && (loses(owner, m.after) || loses(owner, f.state))
		})) > 1
	}},
	// The collector unblocks the object, which makes its own delete conflict. When it tries again, the owner may
	// still be waiting, have gone, or be kept by another finalizer.
	{"cycle", func(f *finding, o object) bool {
		return f.passages[o.id].unblocked && f.last().verb != disown && loses(o, f.last().after)
	}},
	// A foreground owner does not wait for the collector to look at a dependent that does not block it. Kinship
	// always looks first.
	{"not blocking", func(f *finding, o object) bool {
		return !f.passages[o.id].waited && slices.ContainsFunc(f.last().before, func(owner object) bool {
			there, here := f.state.find(owner.id), f.last().after.find(o.id)
			return o.ownedBy(owner) && !o.blocksDeletionOf(owner) && f.passages[owner.id].waited && (there == nil || !there.waits()) &&
				(loses(o, f.last().after) || !here.ownedBy(owner))
		})
	}},
	// Between Pods that are otherwise equal, a set goes by their ages on a coarse scale, and then by their UIDs.
	{"surplus Pod", func(f *finding, o object) bool {
		isLive := func(p object) bool { return p.kind == pod && !p.terminating() }
		here, there := f.last().after.without(f.state).where(isLive), f.state.without(f.last().after).where(isLive)
		return len(here) == len(there) && here.find(o.id) != nil && !slices.ContainsFunc(here, func(a object) bool {
			return slices.ContainsFunc(there, func(b object) bool { return !arePeers(a, b) })
		})
	}},
}

// arePeers reports whether two Pods are different ones, of one set, which only age and chance can rank.
func arePeers(a, b object) bool {
	rank := func(p object) string {
		controller := metav1.GetControllerOf(p)
		if controller == nil || controller.Kind == statefulSet.name || controller.Kind == daemonSet.name || strings.HasPrefix(p.facts, " new") {
			return ""
		}
		cost := p.GetAnnotations()[corev1.PodDeletionCost]
		if controller.Kind == job.name {
			cost = "" // A Job does not read it.
		}
		return fmt.Sprint(controller.Kind, p.GetLabels()["app"], p.GetLabels()["task"], p.text("status.phase"), conditions(p.stored), cost)
	}
	return rank(a) != "" && rank(a) == rank(b) && (a.id != b.id || a.GetLabels()["version"] != b.GetLabels()["version"])
}

// loses reports whether an owner's dependents lose it: it goes, or starts a foreground deletion, which may be over.
func loses(owner object, after state) bool {
	now := after.find(owner.id)
	return now == nil || now.terminating() && (!owner.terminating() || now.waits() && !owner.waits())
}

func (o object) blocksDeletionOf(owner object) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
		return ref.UID == owner.GetUID() && ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
	})
}

func (s stored) waits() bool {
	return s.terminating() && slices.Contains(s.GetFinalizers(), metav1.FinalizerDeleteDependents)
}

// race returns the name of a race that explains the difference, or nothing. The object that it was run for,
// or a dependent, must differ, and nothing may that is no relative of it.
func (f *finding) race() string {
	if f.verdict != f.last().verdict {
		return ""
	}
	// Where objects fared otherwise, so did their Events.
	differing := f.differing().where(func(o object) bool { return o.kind != event })
	states := []state{f.last().before, f.last().after, f.state}
	for _, r := range races {
		for _, o := range f.last().before {
			if o.terminating() || !r.decides(f, o) {
				continue
			}
			below, related := relatives(o.id, false, states...), relatives(o.id, true, states...)
			if slices.ContainsFunc(differing, func(d object) bool { return below[d.id] }) &&
				!slices.ContainsFunc(differing, func(d object) bool { return !related[d.id] }) {
				return r.name
			}
		}
	}
	return ""
}

// relatives returns an object, all that depends on it in any of the states and, if upward, all that those
// depend on in turn.
func relatives(of id, upward bool, states ...state) map[id]bool {
	links := map[id][]id{}
	for _, s := range states {
		for _, o := range s {
			for _, cause := range s.where(o.follows) {
				links[cause.id] = append(links[cause.id], o.id)
				if upward {
					links[o.id] = append(links[o.id], cause.id)
				}
			}
		}
	}
	found := map[id]bool{}
	var visit func(id)
	visit = func(i id) {
		if !found[i] {
			found[i] = true
			for _, next := range links[i] {
				visit(next)
			}
		}
	}
	visit(of)
	return found
}

// follows reports whether a controller changes the object when the other one goes.
func (o object) follows(other object) bool {
	switch {
	case o.ownedBy(other):
		return true
	case o.kind.is(endpoints, slice):
		return other.kind == pod || other.kind == service && o.kind == endpoints && o.id.name == other.id.name
	case o.kind == volume:
		return other.kind == claim && other.text("spec.volumeName") == o.GetName()
	}
	return o.kind == claim && slices.ContainsFunc(other.items("spec.volumes"), func(v stored) bool {
		return v.text("persistentVolumeClaim.claimName") == o.GetName()
	})
}
