package main

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// movesPerSequence does not count the steps that prepare a move: namespaces, volumes and picks.
const movesPerSequence = 14

// generator chooses each move by the state that Kinship has reached, so that moves meet what controllers made.
type generator struct {
	*rand.Rand
	now *state
	// kinds are the few that this sequence creates, so that its moves meet each other.
	kinds []*kind
	// class is the StorageClass that most of its PVs and PVCs have, if it is about volumes.
	class string
	// serial makes variables, deletion costs and wrong UIDs unique.
	serial int
	// picks are the steps that must come before the move that is being chosen.
	picks []step
}

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) cost() int { return g.next() * oneOf(g, -1, 1) }

// ownership returns a sequence about owners, finalizers and workloads.
func (g *generator) ownership() iter.Seq[step] {
	g.kinds = []*kind{oneOf(g, configMap, secret, ingressClass, widget, cell)}
	for range 2 {
		g.kinds = append(g.kinds, oneOf(g, configMap, widget, cell, pod, pod, replicaSet, replicationSet, deployment, deployment,
			statefulSet, statefulSet, daemonSet, job, job, service, claim))
	}
	return g.all
}

func (g *generator) all(yield func(step) bool) {
	steps := []step{{verb: create, target: id{namespace, "", home}}}
	if g.chance(15) {
		steps = append(steps, step{verb: create, target: id{namespace, "", away}})
	}
	for moves := 0; moves <= movesPerSequence; moves++ {
		for _, s := range steps {
			if !yield(s) {
				return
			}
		}
		if g.now.find(id{namespace, "", home}) == nil {
			return
		}
		for steps = nil; len(steps) == 0; {
			g.picks = nil
			if steps = g.move(moves); len(steps) > 0 {
				steps = append(g.picks, steps...)
			}
		}
	}
}

// move returns nothing if what it tried does not suit the state.
func (g *generator) move(made int) []step {
	if made < len(g.kinds) {
		return g.ownedCreation(oneOf(g, g.kinds[made], g.kinds[made], g.kinds[made], configMap))
	}
	var s step
	switch roll := g.IntN(100); {
	case roll < 17:
		return g.ownedCreation(oneOf(g, g.kinds...))
	case roll < 33:
		s = g.adoption()
	case roll < 37:
		s = g.disowning()
	case roll < 45:
		s = g.aim(finalize, oneOf(g, hold, hold, hold, hold, hold, metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents),
			func(o object) bool { return o.kind != pod || !slices.ContainsFunc(*g.now, recreates) })
	case roll < 52:
		s = g.releasing()
	case roll < 59:
		s = g.relabelling()
	case roll < 68:
		s = g.scaling()
	case roll < 79:
		s = g.patching()
	case roll < 98:
		s = g.deletion()
	case made > movesPerSequence*2/3:
		s = step{verb: remove, target: oneOf(g, g.now.where(func(o object) bool { return o.kind == namespace })...).id, text: g.policy()}
	}
	// A controller whose Pod a terminating namespace refuses keeps its expectation, and does not sync for five minutes.
	closed := g.now.find(id{namespace, "", home}).terminating()
	if s.target.kind == nil || closed && (s.verb == patch || s.verb == scale || s.verb == relabel) && !s.target.kind.inert() {
		return nil
	}
	return []step{s}
}

// recreates reports whether an object is a Deployment that waits for its old Pods. Kubernetes 1.34 does not
// notice when one that a finalizer holds has stopped, unless its node is quicker than the ReplicaSet's status.
func recreates(o object) bool { return o.text("spec.strategy.type") == "Recreate" }

func anyObject(object) bool { return true }

// choose returns an object that steps may aim at, or nil. Each kind is as likely as any other.
func (g *generator) choose(wanted func(object) bool) *object {
	candidates := g.now.where(func(o object) bool {
		return !o.kind.is(namespace, serviceAccount) && o.id.name != "kube-root-ca.crt" && wanted(o) &&
			(!o.kind.is(volume, revision, endpoints, slice) || g.chance(30))
	})
	present := slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool {
		return !slices.ContainsFunc(candidates, func(o object) bool { return o.kind == k })
	})
	if len(present) == 0 {
		return nil
	}
	k := oneOf(g, present...)
	return new(oneOf(g, candidates.where(func(o object) bool { return o.kind == k })...))
}

// name returns an id for steps to use, and picks the object first if its name is generated.
func (g *generator) name(o object) id {
	if !o.id.generated() {
		return o.id
	}
	if i := slices.IndexFunc(g.picks, func(s step) bool { return s.target == o.id }); i >= 0 {
		return id{o.kind, o.id.namespace, "$" + g.picks[i].variable}
	}
	shared := o.GetLabels()
	maps.DeleteFunc(shared, func(key, _ string) bool { return !slices.Contains([]string{"app", "task", "version"}, key) })
	s := step{verb: pick, target: o.id, text: labels.Set(shared).String(), index: g.cost(), variable: fmt.Sprint("x", g.next())}
	g.picks = append(g.picks, s)
	return id{o.kind, o.id.namespace, "$" + s.variable}
}

// picked returns the object that an id from name stands for.
func (g *generator) picked(i id) *object {
	for _, s := range g.picks {
		if i.name == "$"+s.variable {
			return s.subject(*g.now)
		}
	}
	return g.now.find(i)
}

func (g *generator) aim(v verb, text string, wanted func(object) bool) step {
	o := g.choose(wanted)
	if o == nil {
		return step{}
	}
	return step{verb: v, target: g.name(*o), text: text}
}

func (g *generator) ownedCreation(k *kind) []step {
	steps := g.creation(k)
	if len(steps) == 0 {
		return nil
	}
	s := &steps[len(steps)-1]
	for range oneOf(g, 0, 0, 1, 1, 1, 2) {
		r, ok := g.reference(s.target)
		// The collector would race the controllers for a new object whose owner it cannot find.
		lost := r.wrongUID != "" || r.owner.namespace != "" && r.owner.namespace != s.target.namespace
		if ok && (!lost || k.inert()) && !slices.ContainsFunc(s.owners, func(other reference) bool { return other.owner == r.owner }) {
			s.owners = append(s.owners, r)
		}
	}
	return steps
}

func (g *generator) reference(dependent id) (reference, bool) {
	// Most owners are ones that the dependent can see.
	crossScope := g.chance(15)
	owner := g.choose(func(o object) bool {
		if o.kind == job && dependent.kind == pod { // If the Job adopts it and finds it surplus, Kubernetes counts a failure.
			return false
		}
		// The collector would race the StatefulSet reconcile that sees a revision deleted, and the dependent's own
		// controller when it next finds that an owner waits.
		if o.kind == revision || o.waits() && !dependent.kind.inert() {
			return false
		}
		return (crossScope || o.kind.clusterScoped || o.id.namespace == dependent.namespace) && (o.id != dependent || g.chance(10))
	})
	if owner == nil {
		return reference{}, false
	}
	r := reference{owner: g.name(*owner), controller: g.chance(25), blocking: g.chance(70)}
	if g.chance(7) {
		r.wrongUID = fmt.Sprint(home, "-wrong-", g.next())
	}
	return r, true
}

func (g *generator) adoption() step {
	o := g.choose(anyObject)
	if o == nil {
		return step{}
	}
	target := g.name(*o)
	r, ok := g.reference(target)
	// Of two references to one owner, Kubernetes' collector uses one or the other, by the kind of patch.
	if !ok || g.picked(target).ownedBy(*g.picked(r.owner)) || g.undermines(*g.picked(target), *g.picked(r.owner)) {
		return step{}
	}
	return step{verb: adopt, target: target, owners: []reference{r}}
}

// undermines reports whether a reference would close a cycle through a workload or Service. That would be
// collected in the middle of the work by which it loses its owner.
func (g *generator) undermines(dependent, owner object) bool {
	return slices.ContainsFunc(*g.now, func(o object) bool {
		return offspring[o.kind] != nil && relatives(dependent.id, false, *g.now)[o.id] && relatives(o.id, false, *g.now)[owner.id]
	})
}

func (g *generator) disowning() step {
	o := g.choose(func(o object) bool { return len(o.GetOwnerReferences()) > 0 })
	if o == nil {
		return step{}
	}
	return step{verb: disown, target: g.name(*o), index: g.IntN(len(o.GetOwnerReferences())), text: oneOf(g,
		"[{op: remove, path: /metadata/ownerReferences/%d}]",
		"[{op: remove, path: /metadata/ownerReferences/%d}]",
		"[{op: add, path: /metadata/ownerReferences/%d/blockOwnerDeletion, value: false}]")}
}

func (g *generator) releasing() step {
	finalizer := oneOf(g, hold, hold, hold, hold, metav1.FinalizerDeleteDependents)
	return g.aim(release, finalizer, func(o object) bool {
		return slices.Contains(o.GetFinalizers(), finalizer) && (o.terminating() || g.chance(20))
	})
}

func (g *generator) relabelling() step {
	o := g.choose(func(o object) bool { return o.kind.is(pod, replicaSet, revision) || g.chance(10) })
	if o == nil {
		return step{}
	}
	key, value := "app", g.usedApp()
	if o.kind == pod && o.text("spec.restartPolicy") == "Never" && slices.Contains(g.kinds, job) {
		key, value = "task", oneOf(g, apps...)
	}
	return step{verb: relabel, target: g.name(*o), text: fmt.Sprintf("{metadata: {labels: {%s: %s}}}", key, oneOf(g, value, value, "null"))}
}

func (g *generator) patching() step {
	changes := map[id]string{}
	o := g.choose(func(o object) bool {
		changes[o.id] = g.change(o)
		return changes[o.id] != "" && (!o.kind.inert() || g.chance(30))
	})
	if o == nil {
		return step{}
	}
	return step{verb: patch, target: g.name(*o), text: changes[o.id]}
}

func (g *generator) scaling() step {
	s := g.aim(scale, "replicas", func(o object) bool {
		// A Deployment scales its ReplicaSet back, before or after that has acted.
		controller := metav1.GetControllerOf(o)
		ofDeployment := controller != nil && controller.Kind == deployment.name
		return o.kind.is(deployment, replicationSet, statefulSet, job) || o.kind == replicaSet && !ofDeployment
	})
	if s.target.kind == job {
		s.text = "parallelism"
	}
	s.text = fmt.Sprintf("{spec: {%s: %d}}", s.text, g.IntN(maxReplicas+1))
	return s
}

func (g *generator) policy() string {
	return oneOf(g, "", "Background", "Background", "Foreground", "Foreground", "Foreground", "Orphan", "Orphan")
}

// deletion favours owners.
func (g *generator) deletion() step {
	anyWillDo := g.chance(40)
	return g.aim(remove, g.policy(), func(o object) bool {
		return anyWillDo || slices.ContainsFunc(*g.now, func(dependent object) bool { return dependent.ownedBy(o) })
	})
}

func (o object) ownedBy(owner object) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}
