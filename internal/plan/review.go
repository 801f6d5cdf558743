package plan

// WarningCode says what a warning is about.
type WarningCode string

// review adds to a plan what is read off its lists.
type review struct {
	*facts
	*findings
	plan *Plan
}

func (v *review) complete() {
	for _, e := range v.plan.Orphaned {
		if adopter := v.results[e.Object].st.adopter; adopter != nil {
			v.plan.Adopted = append(v.plan.Adopted, Entry{Object: e.Object, Stage: e.Stage, Cause: Selected, By: adopter, Reason: "matches the selector of " + name(adopter, e.Object)})
		}
	}
}
