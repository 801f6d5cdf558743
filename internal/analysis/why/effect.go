package why

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Each prediction may cover all of a namespace, so there is no new one after so many, and no effect once they have
// named so many objects.
const maxPredictions, maxPredicted = 25, 10_000

// The harms of a finalizer whose clean-up is not known.
const (
	runsCleanUp  = "The controller's clean-up runs. It may delete more than is listed, such as data outside the cluster."
	skipsCleanUp = "The controller's clean-up never runs, so what the finalizer stands for may be left behind."
)

// Effect is what follows from a step, with objects as Kind/namespace/name.
type Effect struct {
	// Deletes are gone, or newly terminating, once the cluster has settled.
	Deletes []string `json:"deletes"`
	// Later stay as they are until what else is stuck has been released, and go then.
	Later []string `json:"later"`
	// Orphans stay, but lose an owner.
	Orphans  []string `json:"orphans"`
	Warnings []string `json:"warnings"`
	// destroys means that a live object or data is lost, or that there is another cost which cannot be undone.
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

// forecast gives steps their effects, within the limits.
type forecast struct {
	*inquiry
	made, named int
}

// foresee gives each step of the answer its effect and its risk, and puts the least risk first.
func (q *inquiry) foresee() {
	f := &forecast{inquiry: q}
	for _, cause := range q.answer.Causes {
		f.judge(cause.Advice, cause.holds)
	}
	for _, problem := range q.answer.Problems {
		f.judge(problem.Advice, nil)
	}
}

// judge is for the steps of one cause, or of a problem if holds is nil.
func (f *forecast) judge(advice []Step, holds *visit) {
	for i := range advice {
		step := &advice[i]
		if p := step.outcome; p != nil && (f.named > maxPredicted || p.result == nil && f.made >= maxPredictions) {
			f.note("Only the first steps say what they would go on to delete, and the others count as destructive. Ask again once those are done.")
		} else {
			step.Effect = f.effectOf(step, holds)
			f.named += len(step.Effect.Deletes) + len(step.Effect.Later)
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

// ending predicts the end of the target's deletion, which every step brings nearer.
func (f *forecast) ending(change plan.Intervention) *plan.Plan {
	// Without its GitOps finalizer, an object no longer takes what it manages along.
	if slices.ContainsFunc(change.Removed, f.isKnown) {
		change.Targets = []*snapshot.Object{f.target}
		return f.predict(after(change))
	}
	return f.predict(f.afterResuming())
}

// isKnown reports whether plan knows all that a finalizer's clean-up does.
func (f *facts) isKnown(finalizer plan.Finalizer) bool {
	return f.inventoryHeldBy(finalizer.Object, finalizer.Name) != nil
}

func (f *forecast) effectOf(step *Step, holds *visit) *Effect {
	effect := &Effect{Deletes: []string{}, Later: []string{}, Orphans: []string{}, Warnings: []string{}}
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

// isLoss reports whether a warning is of a loss that the lists may not show.
func isLoss(warning plan.Warning) bool {
	return warning.Code == plan.DataLoss || warning.Code == plan.GitOpsCascade || warning.Code == plan.DefinitionGoes
}

func (t tally) addPlan(p *plan.Plan) {
	for _, entry := range p.Deleted {
		t.add(&t.Deletes, entry.Object)
	}
	for _, entry := range p.Stuck {
		if !entry.Object.Terminating {
			t.add(&t.Deletes, entry.Object)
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
		case isLoss(warning), warning.Code == plan.Unseen && emptiesNamespace:
			t.said[warningKey{warning.Code, warning.Object}] = true
			t.addHarm(warning.Message)
		case t.spared == nil || warning.Object != t.spared:
			t.Warnings = append(t.Warnings, warning.Message)
		}
	}
}

// addWaiting adds what goes once the target's other causes have been dealt with too.
func (t tally) addWaiting(holds *visit, ending *plan.Plan) {
	for v := holds; v != nil; v = v.parent {
		t.add(&t.Later, v.obj)
	}
	for _, entry := range ending.Later {
		t.add(&t.Later, entry.Object)
	}
	for _, warning := range ending.Warnings {
		if isLoss(warning) && !t.said[warningKey{warning.Code, warning.Object}] {
			t.addHarm(warning.Message)
		}
	}
}
