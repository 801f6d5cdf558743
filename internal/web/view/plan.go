package view

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/shell"
)

// Policies are the values of kubectl's --cascade.
var Policies = []string{"background", "foreground", "orphan"}

var propagation = map[string]metav1.DeletionPropagation{
	"background": metav1.DeletePropagationBackground,
	"foreground": metav1.DeletePropagationForeground,
	"orphan":     metav1.DeletePropagationOrphan,
}

// Plan is a delete before it happens.
type Plan struct {
	Drawing Drawing `json:"drawing"`
	Subject Ref     `json:"subject"`
	Policy  string  `json:"policy"`
	Command string  `json:"command"`
	// Policies has the outcome of each policy.
	Policies []PolicyOutcome `json:"policies"`
	// The drawing shows the first Step of the Steps. Those past Stages follow once the stuck objects are released.
	Step   int `json:"step"`
	Steps  int `json:"steps"`
	Stages int `json:"stages"`
	// Sections list what has happened by that step.
	Sections []PlanSection `json:"sections"`
	Warnings List[string]  `json:"warnings"`
	Notes    List[string]  `json:"notes"`
}

// PolicyOutcome counts the objects that a policy deletes, orphans and so on.
type PolicyOutcome struct {
	Policy  string  `json:"policy"`
	Tallies []Tally `json:"tallies"`
}

// PlanSection is one of a plan's lists.
type PlanSection struct {
	Outcome string          `json:"outcome"`
	Entries List[PlanEntry] `json:"entries"`
}

// PlanEntry is what becomes of one object, and why.
type PlanEntry struct {
	Ref
	Step    int      `json:"step"`
	Reasons []string `json:"reasons"`
}

type policyPlans struct {
	subject  *snapshot.Object
	byPolicy map[string]*plan.Plan
}

// plansFor returns the plan for each policy. It caches the last result, since the user steps through it.
func (m *Moment) plansFor(subject *snapshot.Object) map[string]*plan.Plan {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.planned == nil || m.planned.subject != subject {
		plans := &policyPlans{subject, map[string]*plan.Plan{}}
		for _, policy := range Policies {
			plans.byPolicy[policy] = plan.Delete(m.Snapshot, plan.Request{Targets: []*snapshot.Object{subject}, Cascade: propagation[policy]})
		}
		m.planned = plans
	}
	return m.planned.byPolicy
}

// outcome is one of a plan's lists. after is the offset to add to its stages.
type outcome struct {
	name    string
	mark    Mark
	entries []plan.Entry
	after   int
}

// outcomesOf also returns the number of stages that need nothing to be released.
func outcomesOf(p *plan.Plan) (_ []outcome, stages int) {
	stages = lastStage(slices.Concat(p.Deleted, p.Stuck, p.Orphaned))
	return []outcome{
		{"deleted", Deleted, p.Deleted, 0},
		{"stuck", Stuck, p.Stuck, 0},
		{"orphaned", Orphaned, p.Orphaned, 0},
		{"later", Later, p.Later, stages},
		{"recreated", "", p.Recreated, 0},
		{"adopted", "", p.Adopted, 0},
	}, stages
}

func lastStage(entries []plan.Entry) (last int) {
	for _, entry := range entries {
		last = max(last, entry.Stage)
	}
	return last
}

// Plan draws the delete of an object under one of the Policies, up to a step. A negative step is the end.
func (m *Moment) Plan(subject *snapshot.Object, policy string, step int, unfolding Unfolding) Plan {
	plans := m.plansFor(subject)
	p := plans[policy]
	outcomes, stages := outcomesOf(p)
	message := func(w plan.Warning) string { return w.Message }
	drawn := Plan{
		Subject: RefTo(subject), Policy: policy, Command: m.deleteCommand(subject, policy), Policies: comparePolicies(plans),
		Stages: stages, Steps: stages + lastStage(p.Later), Sections: []PlanSection{},
		Warnings: listOf(p.Warnings, message), Notes: listOf(p.Notes, message),
	}
	drawn.Step = min(step, drawn.Steps)
	if step < 0 {
		drawn.Step = drawn.Steps
	}
	// All policies draw the same objects, so that they can be compared.
	touched := []*snapshot.Object{subject}
	for _, policy := range Policies {
		other := plans[policy]
		for _, entry := range slices.Concat(other.Deleted, other.Stuck, other.Orphaned, other.Later) {
			touched = append(touched, entry.Object)
		}
	}
	s := m.families(touched)
	s.node(string(subject.UID)).pinned = true
	for _, o := range outcomes {
		if reached := s.markOutcome(o, drawn.Step, drawn.Step < drawn.Steps); len(reached) > 0 {
			drawn.Sections = append(drawn.Sections, PlanSection{o.name, listOf(reached, func(e plan.Entry) PlanEntry {
				return PlanEntry{RefTo(e.Object), o.after + e.Stage, reasonsOf(e)}
			})})
		}
	}
	drawn.Drawing = s.Draw(unfolding)
	return drawn
}

// markOutcome marks the objects that the outcome has reached by a step, and returns their entries.
func (s *Scene) markOutcome(o outcome, step int, stepping bool) (reached []plan.Entry) {
	for _, entry := range o.entries {
		node, at := s.node(string(entry.Object.UID)), o.after+entry.Stage
		if node == nil {
			continue
		}
		node.class += o.name
		// A namespace deletes everything in it, so edges from it would only add clutter.
		by := entry.By
		hasDrawnCause := by != nil && !by.Is(snapshot.Namespace) && s.node(string(by.UID)) != nil
		if hasDrawnCause && o.mark != "" && len(entry.Object.Owners) == 0 {
			s.edges = append(s.edges, Edge{From: string(by.UID), To: node.ID, Relation: Takes})
		}
		if stepping && at > step {
			continue
		}
		reached = append(reached, entry)
		if o.mark == "" {
			node.Note += ", then " + o.name
			continue
		}
		node.Mark, node.Note, node.Current = o.mark, "stage "+strconv.Itoa(at), stepping && at == step
	}
	return reached
}

func reasonsOf(entry plan.Entry) []string {
	reasons := []string{entry.Reason}
	for _, hold := range entry.Holds {
		reasons = append(reasons, "waits for "+hold.Reason)
	}
	if entry.Race != nil {
		var ends []string
		for _, end := range entry.Race {
			ends = append(ends, strings.ReplaceAll(string(end), "-", " "))
		}
		reasons = append(reasons, "a race: "+strings.Join(ends, ", or "))
	}
	return reasons
}

func comparePolicies(plans map[string]*plan.Plan) (compared []PolicyOutcome) {
	for _, policy := range Policies {
		summary := PolicyOutcome{policy, []Tally{}}
		outcomes, _ := outcomesOf(plans[policy])
		for _, o := range outcomes {
			if len(o.entries) > 0 {
				summary.Tallies = append(summary.Tallies, Tally{o.name, len(o.entries)})
			}
		}
		compared = append(compared, summary)
	}
	return compared
}

func (m *Moment) deleteCommand(obj *snapshot.Object, policy string) string {
	words := []string{"kubectl", "delete", obj.Target(), "--cascade=" + policy}
	if obj.Namespace != "" {
		words = append(words, "-n", obj.Namespace)
	}
	return shell.Line(append(words, m.KubectlFlags...)...)
}
