package main

import (
	"fmt"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// A round is one act of one trial.
type round struct {
	*trial
	act
	// live was planned on the cluster, and saved on a snapshot file of it.
	live, saved *answer
	// failure is the real command's.
	failure error
}

// outcomes returns what a plan says of each UID. The first is the one that it lists, and any others are those of a race.
func (a *answer) outcomes() map[string][]string {
	outcomes := map[string][]string{}
	for _, e := range a.Orphaned {
		outcomes[e.UID] = append([]string{"orphaned"}, e.Race...)
	}
	for _, e := range a.Stuck {
		outcomes[e.UID] = append([]string{"stuck"}, e.Race...)
	}
	for _, e := range a.Deleted {
		outcomes[e.UID] = append([]string{"deleted"}, e.Race...)
	}
	return outcomes
}

func (a *answer) warns(codes ...string) bool {
	return slices.ContainsFunc(a.Warnings, func(w struct{ Code, Reason string }) bool { return slices.Contains(codes, w.Code) })
}

func outcome(obj *snapshot.Object, after *snapshot.Snapshot) string {
	switch now := after.Get(obj.UID); {
	case now == nil:
		return "deleted"
	case now.Terminating:
		return "stuck"
	case len(now.Owners) < len(obj.Owners):
		return "orphaned"
	}
	return "untouched"
}

func isRolledOut(obj *snapshot.Object, outcome string) bool {
	return obj.Kind == "Pod" && obj.Labels[rollsLabel] != "" && outcome == "deleted"
}

// has reports whether an object is the trial's.
func (t *trial) has(obj *snapshot.Object) bool {
	return slices.ContainsFunc([]string{obj.Namespace, obj.Name}, func(name string) bool { return strings.Contains(name+"-", t.name+"-") })
}

// verdict compares one plan with what happened.
type verdict struct {
	faults []string
	raced  bool
	// objects counts each outcome.
	objects map[string]int
}

func (r *round) judge(planned *answer, before, after *snapshot.Snapshot) verdict {
	v, outcomes := verdict{objects: map[string]int{}}, planned.outcomes()
	for _, obj := range before.Objects() {
		said := outcomes[string(obj.UID)]
		if !counts(obj) || said == nil && !r.has(obj) {
			continue
		}
		got := outcome(obj, after)
		if obj.Terminating && got == "stuck" && (said == nil || said[0] == got) {
			continue // An earlier act left it so.
		}
		v.objects[got]++
		switch {
		case said == nil && got == "untouched", said != nil && said[0] == got:
		case said == nil && isRolledOut(obj, got):
		case slices.Contains(said, got), got == "untouched" && slices.Contains(said, "later"):
			v.raced = true
		default:
			v.faults = append(v.faults, fmt.Sprintf("%s is %s, but the plan has %v", obj, got, said))
		}
	}
	if fails := planned.warns("immutable-field", "refused"); fails != (r.failure != nil) {
		v.faults = append(v.faults, fmt.Sprintf("the plan warns %v, but the command's error is: %v", planned.Warnings, r.failure))
	}
	return v
}

// understated returns the lost objects that a plan does not list even as later.
func (r *round) understated(planned *answer, before, after *snapshot.Snapshot) (faults []string) {
	outcomes := planned.outcomes()
	for _, e := range planned.Later {
		outcomes[e.UID] = []string{"later"}
	}
	for _, obj := range before.Objects() {
		got := outcome(obj, after)
		lost := !obj.Terminating && got != "untouched" && !isRolledOut(obj, got)
		if r.has(obj) && counts(obj) && lost && outcomes[string(obj.UID)] == nil {
			faults = append(faults, fmt.Sprintf("%s is %s, but the plan from a snapshot file omits it", obj, got))
		}
	}
	return faults
}

// tally counts the rounds of one command.
type tally struct {
	exact, raced, wrong, refused, exactFromFile int
	objects                                     map[string]int
}

func (t *tally) add(r *round, before, after *snapshot.Snapshot) (faults []string) {
	v := r.judge(r.live, before, after)
	faults = slices.Concat(v.faults, r.understated(r.saved, before, after))
	switch {
	case len(faults) > 0:
		t.wrong++
	case v.raced:
		t.raced++
	default:
		t.exact++
	}
	if r.failure != nil {
		t.refused++
	}
	if len(r.judge(r.saved, before, after).faults) == 0 {
		t.exactFromFile++
	}
	for outcome, count := range v.objects {
		t.objects[outcome] += count
	}
	return faults
}

func (t *tally) String() string {
	return fmt.Sprintf("%d exact, %d within a stated race, %d wrong; %d commands failed; %d right from a snapshot file; objects: %v",
		t.exact, t.raced, t.wrong, t.refused, t.exactFromFile, t.objects)
}
