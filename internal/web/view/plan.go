package view

import (
	"slices"
	"strconv"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Plan is a delete before it happens.
type Plan struct {
	Drawing Drawing `json:"drawing"`
	// Subject has no ID if it is a release.
	Subject Ref    `json:"subject"`
	Policy  string `json:"policy"`
	Command string `json:"command"`
	// Policies has the outcome of each policy.
	Policies []PolicyOutcome `json:"policies"`
	// The drawing shows the first Step of the Steps. Those past Stages follow once the stuck objects are released.
	Step   int `json:"step"`
	Steps  int `json:"steps"`
	Stages int `json:"stages"`
	// Sections list what has happened by that step.
	Sections []PlanSection `json:"sections"`
	// Losses are the warnings of lost data, and Warnings are the others.
	Losses   List[string] `json:"losses"`
	Warnings List[string] `json:"warnings"`
	Notes    List[string] `json:"notes"`
}

// PolicyOutcome counts the objects that a policy deletes, orphans and so on.
type PolicyOutcome struct {
	Policy  string  `json:"policy"`
	Tallies []Tally `json:"tallies"`
}

// PlanSection is one of a plan's lists. If it is cut short, the target, claims and volumes come first. Events are only counted.
type PlanSection struct {
	Outcome string          `json:"outcome"`
	Entries List[PlanEntry] `json:"entries"`
	Events  int             `json:"events"`
}

// PlanEntry is what becomes of one object, and why.
type PlanEntry struct {
	Ref
	Step    int      `json:"step"`
	Reasons []string `json:"reasons"`
}

type policyPlans struct {
	target   Target
	byPolicy map[string]*plan.Plan
}

// plansFor returns the plan for each policy. It caches the last result, since the user steps through it.
func (m *Moment) plansFor(target Target) (_ map[string]*plan.Plan, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.planned == nil || m.planned.target != target {
		plans := &policyPlans{target, map[string]*plan.Plan{}}
		for _, policy := range Policies {
			if plans.byPolicy[policy], err = target.plan(m.Snapshot, policy); err != nil {
				return nil, err
			}
		}
		m.planned = plans
	}
	return m.planned.byPolicy, nil
}

// Plan draws a delete under one of the Policies, up to a step. A negative step is the end. It fails if a release is not found.
func (m *Moment) Plan(target Target, policy string, step int, unfolding Unfolding) (*Plan, error) {
	plans, err := m.plansFor(target)
	if err != nil {
		return nil, err
	}
	p := plans[policy]
	outcomes, stages, steps := outcomesOf(p)
	if step < 0 || step > steps {
		step = steps
	}
	losses, others := partition(p.Warnings, plan.Warning.IsLoss)
	message := func(w plan.Warning) string { return w.Message }
	drawn := &Plan{
		Subject: target.ref(), Policy: policy, Command: target.command(policy, m.KubectlFlags), Policies: comparePolicies(plans),
		Step: step, Steps: steps, Stages: stages, Sections: []PlanSection{},
		Losses: listOf(losses, message), Warnings: listOf(others, message), Notes: listOf(p.Notes, message),
	}
	s := m.planScene(target, plans)
	for _, o := range outcomes {
		if reached := s.markOutcome(o, step, step < steps); len(reached) > 0 {
			drawn.Sections = append(drawn.Sections, sectionOf(o.name, reached))
		}
	}
	m.addHarmed(s, p.Warnings, step == steps)
	drawn.Drawing = s.Draw(unfolding)
	return drawn, nil
}

// planScene has what any policy touches, so that the policies can be compared, and what a release leaves behind.
func (m *Moment) planScene(target Target, plans map[string]*plan.Plan) *Scene {
	var touched []*snapshot.Object
	for _, policy := range Policies {
		p := plans[policy]
		for _, entry := range slices.Concat(p.Deleted, p.Stuck, p.Orphaned, p.Later) {
			if !entry.Object.Is(snapshot.Event) {
				touched = append(touched, entry.Object)
			}
		}
		for _, note := range p.Notes {
			if note.Code == plan.LeftBehind {
				touched = append(touched, note.Related...)
			}
		}
	}
	if target.Object == nil {
		return m.families(touched)
	}
	s := m.families(append([]*snapshot.Object{target.Object}, touched...))
	s.node(string(target.Object.UID)).pinned = true
	return s
}

// markOutcome marks the objects that the outcome has reached by a step, and returns their fates.
func (s *Scene) markOutcome(o outcome, step int, stepping bool) (reached []fate) {
	for _, f := range o.fates {
		begun, ended := !stepping || f.begins <= step, !stepping || f.ends <= step
		if ended {
			reached = append(reached, f)
		}
		node := s.node(string(f.Object.UID))
		if node == nil {
			continue
		}
		node.class += o.name
		// A namespace deletes everything in it, so edges from it would only add clutter.
		hasDrawnCause := f.By != nil && !f.By.Is(snapshot.Namespace) && s.node(string(f.By.UID)) != nil
		if hasDrawnCause && o.mark != "" && len(f.Object.Owners) == 0 {
			s.edges = append(s.edges, Edge{From: string(f.By.UID), To: node.ID, Relation: Takes})
		}
		switch {
		case !begun:
		case o.mark == "":
			node.Note += ", then " + o.name
		case ended:
			node.Mark, node.Note, node.Current = o.mark, "stage "+strconv.Itoa(f.ends), stepping && f.ends == step
		default:
			node.Mark, node.Note, node.State, node.Current = Waiting, "", Terminating, f.begins == step
		}
	}
	return reached
}

// addHarmed draws the survivors that need what is deleted, and marks them once the delete has ended.
func (m *Moment) addHarmed(s *Scene, warnings []plan.Warning, ended bool) {
	for _, warning := range warnings {
		if warning.Code != plan.InUse || s.node(string(warning.Object.UID)) == nil {
			continue
		}
		for _, id := range m.addUsers(s, warning.Object, warning.Related) {
			if node := s.node(id); ended && node.Mark == "" {
				node.Mark = Harmed
			}
		}
	}
}

func sectionOf(outcome string, fates []fate) PlanSection {
	events, objects := partition(fates, func(f fate) bool { return f.Object.Is(snapshot.Event) })
	if len(objects) > listed {
		vital, rest := partition(objects, fate.isVital)
		objects = slices.Concat(vital, rest)
	}
	entries := listOf(objects, func(f fate) PlanEntry { return PlanEntry{RefTo(f.Object), f.ends, f.reasons()} })
	return PlanSection{outcome, entries, len(events)}
}

func partition[T any](all []T, chosen func(T) bool) (those, rest []T) {
	for _, item := range all {
		if chosen(item) {
			those = append(those, item)
		} else {
			rest = append(rest, item)
		}
	}
	return those, rest
}

func comparePolicies(plans map[string]*plan.Plan) (compared []PolicyOutcome) {
	for _, policy := range Policies {
		summary := PolicyOutcome{policy, []Tally{}}
		outcomes, _, _ := outcomesOf(plans[policy])
		for _, o := range outcomes {
			if len(o.fates) > 0 {
				summary.Tallies = append(summary.Tallies, Tally{o.name, len(o.fates)})
			}
		}
		compared = append(compared, summary)
	}
	return compared
}
