package why

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// One prediction may cover a whole namespace, so an answer makes at most maxPredictions of them,
// and stops giving effects once they have named maxPredicted objects.
const maxPredictions, maxPredicted = 25, 10_000

// The warnings for running, or skipping, a finalizer whose cleanup is unknown.
const (
	runsCleanUp  = "The controller's cleanup runs. It may delete more than is listed, such as data outside the cluster."
	skipsCleanUp = "The controller's cleanup never runs, so whatever it would have cleaned up may be left behind."
)

// Effect is what follows from a step, with objects as Kind/namespace/name.
type Effect struct {
	// Deletes are gone, or newly terminating, once the cluster has settled.
	Deletes []string `json:"deletes"`
	// Later are deleted once the other stuck objects have been released.
	Later []string `json:"later"`
	// Held are terminating, and go only once finalizers of their own have been removed.
	Held []string `json:"held"`
	// Orphans stay, but lose an owner.
	Orphans  []string `json:"orphans"`
	Warnings []string `json:"warnings"`
	// destroys means that a live object or data is lost, or that there is another irreversible cost.
	destroys bool
}

// riskOf is the only source of a step's risk.
func riskOf(step *Step) Risk {
	switch {
	case step.Effect == nil || step.Effect.destroys:
		return Destructive
	case step.writes:
		return Reversible
	}
	return Safe
}

// forecast computes the effects of steps, within maxPredictions and maxPredicted.
type forecast struct {
	*inquiry
	made, named int
}

// assessSteps gives each step of the answer its effect and its risk, and sorts each list of steps by risk.
func (q *inquiry) assessSteps() {
	f := &forecast{inquiry: q}
	for _, cause := range q.answer.Causes {
		f.assess(cause.Advice, cause.holds)
	}
	for _, problem := range q.answer.Problems {
		f.assess(problem.Advice, nil)
	}
}

// assess assesses the steps of one cause, or of a problem if holds is nil.
func (f *forecast) assess(advice []Step, holds *visit) {
	for i := range advice {
		step := &advice[i]
		if p := step.outcome; p != nil && (f.named > maxPredicted || p.result == nil && f.made >= maxPredictions) {
			f.note("Only the first steps show what they would delete, and the others count as destructive. Ask again once those are done.")
		} else {
			step.Effect = f.effectOf(step, holds)
			f.named += len(step.Effect.Deletes) + len(step.Effect.Later) + len(step.Effect.Held)
		}
		step.Risk = riskOf(step)
	}
	slices.SortStableFunc(advice, byRisk)
}

func (f *forecast) predict(p *prediction) *plan.Plan {
	if p.result == nil {
		p.result = plan.Intervene(f.snap, p.change())
		f.made++
	}
	return p.result
}

// ending predicts what is deleted when the target's deletion finally completes, since every step works towards that.
func (f *forecast) ending(change plan.Intervention) *plan.Plan {
	// Without its GitOps finalizer, deleting an object no longer deletes what it manages.
	if slices.ContainsFunc(change.Removed, f.isKnown) {
		change.Targets = []*snapshot.Object{f.target}
		return f.predict(after(change))
	}
	return f.predict(f.afterResuming())
}

// isKnown reports whether plan knows everything that a finalizer's cleanup does.
func (f *facts) isKnown(finalizer plan.Finalizer) bool {
	return f.inventoryHeldBy(finalizer.Object, finalizer.Name) != nil
}

func (f *forecast) effectOf(step *Step, holds *visit) *Effect {
	effect := &Effect{Deletes: []string{}, Later: []string{}, Held: []string{}, Orphans: []string{}, Warnings: []string{}}
	sum := tally{Effect: effect, listed: map[*snapshot.Object]bool{}, said: map[warningKey]bool{}}
	if p := step.outcome; p != nil {
		sum.spared = p.spared
		sum.addPlan(f.predict(p))
		if holds != nil {
			sum.addWaiting(holds, f.ending(p.change()))
		}
		if slices.ContainsFunc(p.change().Served, func(finalizer plan.Finalizer) bool { return !f.isKnown(finalizer) }) {
			sum.addHarm(runsCleanUp)
		}
	}
	if step.harm != "" {
		sum.addHarm(step.harm)
	}
	return effect
}

// tally fills an Effect, with each object and warning once.
type tally struct {
	*Effect
	spared *snapshot.Object
	listed map[*snapshot.Object]bool
	said   map[warningKey]bool
}

type warningKey struct {
	code   plan.WarningCode
	object *snapshot.Object
}

func (t tally) add(list *[]string, obj *snapshot.Object) {
	if !t.listed[obj] && obj != t.spared {
		t.listed[obj], *list = true, append(*list, obj.String())
		t.destroys = t.destroys || !obj.Terminating && !obj.Is(snapshot.Event)
	}
}

func (t tally) addHarm(sentence string) { t.Warnings, t.destroys = append(t.Warnings, sentence), true }

func (t tally) addPlan(p *plan.Plan) {
	for _, entry := range p.Deleted {
		t.add(&t.Deletes, entry.Object)
	}
	for _, entry := range p.Stuck {
		if !entry.Object.Terminating {
			t.add(&t.Deletes, entry.Object)
		} else if slices.ContainsFunc(entry.Holds, func(hold plan.Hold) bool { return hold.Code == plan.HeldByFinalizer }) {
			t.add(&t.Held, entry.Object)
		}
	}
	for _, entry := range slices.Concat(p.Stuck, p.Later) {
		t.add(&t.Later, entry.Object)
	}
	for _, entry := range p.Orphaned {
		t.Orphans = append(t.Orphans, entry.Object.String())
	}
	lost := slices.Concat(p.Deleted, p.Stuck, p.Later)
	emptiesNamespace := slices.ContainsFunc(lost, func(e plan.Entry) bool { return e.Object.IsNamespace() })
	for _, warning := range p.Warnings {
		switch {
		case warning.IsLoss(), warning.Code == plan.Unseen && emptiesNamespace:
			t.said[warningKey{warning.Code, warning.Object}] = true
			t.addHarm(warning.Message)
		case t.spared == nil || warning.Object != t.spared:
			t.Warnings = append(t.Warnings, warning.Message)
		}
	}
}

// addWaiting adds what is deleted once the target's other causes have been fixed too.
func (t tally) addWaiting(holds *visit, ending *plan.Plan) {
	for v := holds; v != nil; v = v.parent {
		t.add(&t.Later, v.obj)
	}
	for _, entry := range ending.Later {
		t.add(&t.Later, entry.Object)
	}
	for _, warning := range ending.Warnings {
		if warning.IsLoss() && !t.said[warningKey{warning.Code, warning.Object}] {
			t.addHarm(warning.Message)
		}
	}
}
