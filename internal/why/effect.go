package why

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/nodestate"
	"kinship.dev/kinship/internal/plan"
	"kinship.dev/kinship/internal/snapshot"
)

// Each prediction may cover all of a namespace, so there is no new one after so many, or once they have
// named so many objects.
const maxPredictions, maxPredicted = 25, 10_000

// Effect is what follows from a step, with objects as Kind/namespace/name.
type Effect struct {
	// Deletes are gone, or newly terminating, once the cluster has settled.
	Deletes []string `json:"deletes"`
	// Later stay as they are until what else is stuck has been released, and go then.
	Later []string `json:"later"`
	// Orphans stay, but lose an owner.
	Orphans  []string `json:"orphans"`
	Warnings []string `json:"warnings"`
}

// prediction says what follows from a step. It may speak of an object that the step in fact spares.
type prediction struct {
	run    func(*snapshot.Snapshot) *plan.Plan
	spared *snapshot.Object
}

func afterDeleting(request plan.Request) prediction {
	return prediction{run: func(snap *snapshot.Snapshot) *plan.Plan { return plan.Delete(snap, request) }}
}

func afterReleasing(obj *snapshot.Object, finalizer string) prediction {
	return prediction{run: func(snap *snapshot.Snapshot) *plan.Plan { return plan.RemoveFinalizer(snap, obj, finalizer) }}
}

// afterUnblocking takes the owner's other blockers to go too, so as not to understate.
func afterUnblocking(owner *snapshot.Object) prediction {
	return afterReleasing(owner, metav1.FinalizerDeleteDependents)
}

// afterEvicting is for a taint that removes a lost node's Pods.
func afterEvicting(node string, taint corev1.Taint) prediction {
	return prediction{run: func(snap *snapshot.Snapshot) *plan.Plan {
		request := plan.Request{Cascade: metav1.DeletePropagationBackground, Force: true}
		for _, obj := range snap.OfKind(snapshot.For[*corev1.Pod]()) {
			pod, ok := snapshot.As[*corev1.Pod](obj)
			if ok && pod.Spec.NodeName == node && (obj.Terminating || nodestate.Toleration(pod, &taint) == nil) {
				request.Targets = append(request.Targets, obj)
			}
		}
		return plan.Delete(snap, request)
	}}
}

// afterResuming is for a step that lets the target's deletion go on. It deletes the obstacle, if any.
func (q *inquiry) afterResuming(obstacle ...*snapshot.Object) prediction {
	return afterDeleting(plan.Request{Targets: append(obstacle, q.target)})
}

// afterDisarming is for a step that has the effect of deleting a webhook's configuration, but keeps it.
func (q *inquiry) afterDisarming(config *snapshot.Object) prediction {
	p := q.afterResuming(config)
	p.spared = config
	return p
}

// foresee gives the first steps of the answer their effects.
func (q *inquiry) foresee() {
	// Every step brings the end of the target's deletion nearer, and with it what goes then.
	atTheEnd := sync.OnceValue(func() []plan.Entry { return q.afterResuming().run(q.snap).Later })
	made, named := 0, 0
	for _, cause := range q.answer.Causes {
		for i := range cause.Advice {
			step := &cause.Advice[i]
			if step.outcome.run == nil {
				continue
			}
			if made++; made > maxPredictions || named > maxPredicted {
				q.note("Only the first steps say what they would go on to delete. Ask again once those are done.")
				return
			}
			var waiting []*snapshot.Object
			for v := cause.holds; v != nil; v = v.parent {
				waiting = append(waiting, v.obj)
			}
			for _, entry := range atTheEnd() {
				waiting = append(waiting, entry.Object)
			}
			step.Effect = effectOf(step.outcome.run(q.snap), step.outcome.spared, waiting)
			named += len(step.Effect.Deletes) + len(step.Effect.Later)
		}
	}
}

// effectOf sums up a plan. What is waiting goes later, unless the plan has it go now.
func effectOf(p *plan.Plan, spared *snapshot.Object, waiting []*snapshot.Object) *Effect {
	effect := &Effect{Deletes: []string{}, Later: []string{}, Orphans: []string{}, Warnings: []string{}}
	listed := map[*snapshot.Object]bool{spared: true}
	add := func(list *[]string, obj *snapshot.Object) {
		if !listed[obj] {
			listed[obj], *list = true, append(*list, obj.String())
		}
	}
	for _, entry := range p.Deleted {
		add(&effect.Deletes, entry.Object)
	}
	for _, entry := range p.Stuck {
		if !entry.Object.Terminating {
			add(&effect.Deletes, entry.Object)
		}
	}
	for _, entry := range slices.Concat(p.Stuck, p.Later) {
		add(&effect.Later, entry.Object)
	}
	for _, obj := range waiting {
		add(&effect.Later, obj)
	}
	for _, entry := range p.Orphaned {
		effect.Orphans = append(effect.Orphans, entry.Object.String())
	}
	for _, warning := range p.Warnings {
		if spared == nil || warning.Object != spared {
			effect.Warnings = append(effect.Warnings, warning.Message)
		}
	}
	return effect
}
