package why

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/plan"
	"kinship.dev/kinship/internal/snapshot"
)

// maxPredictions bounds the work, since each prediction may cover all of a namespace.
const maxPredictions = 25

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

// afterResuming is for a step that lets the target's deletion go on. It deletes the obstacle, if any.
func (q *inquiry) afterResuming(obstacle ...*snapshot.Object) prediction {
	if q.target.Terminating {
		obstacle = append(obstacle, q.target)
	}
	return afterDeleting(plan.Request{Targets: obstacle})
}

// afterDisarming is for a step that has the effect of deleting a webhook's configuration, but keeps it.
func (q *inquiry) afterDisarming(config *snapshot.Object) prediction {
	p := q.afterResuming(config)
	p.spared = config
	return p
}

// foresee gives the first steps of the answer their effects.
func (q *inquiry) foresee() {
	var lists [][]Step
	for _, cause := range q.answer.Causes {
		lists = append(lists, cause.Advice)
	}
	for _, problem := range q.answer.Problems {
		lists = append(lists, problem.Advice)
	}
	made := 0
	for _, advice := range lists {
		for i := range advice {
			if step := &advice[i]; step.outcome.run != nil && made == maxPredictions {
				q.note("Only the first steps say what they would go on to delete. Ask again once those are done.")
				return
			} else if step.outcome.run != nil {
				step.Effect = effectOf(step.outcome.run(q.snap), step.outcome.spared)
				made++
			}
		}
	}
}

func effectOf(p *plan.Plan, spared *snapshot.Object) *Effect {
	effect := &Effect{Deletes: []string{}, Later: []string{}, Orphans: []string{}, Warnings: []string{}}
	for _, entry := range p.Deleted {
		if entry.Object != spared {
			effect.Deletes = append(effect.Deletes, entry.Object.String())
		}
	}
	for _, entry := range p.Stuck {
		if entry.Object.Terminating {
			effect.Later = append(effect.Later, entry.Object.String())
		} else if entry.Object != spared {
			effect.Deletes = append(effect.Deletes, entry.Object.String())
		}
	}
	for _, entry := range p.Later {
		effect.Later = append(effect.Later, entry.Object.String())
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
