package plan

import (
	"cmp"
	"maps"
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Outcome is what becomes of an object in one run.
type Outcome string

// The outcomes, from the smallest loss to the largest.
const (
	Untouched     Outcome = "untouched"
	Orphaned      Outcome = "orphaned"
	Later         Outcome = "later"
	OrphanedLater Outcome = "orphaned-then-later"
	Stuck         Outcome = "stuck"
	Deleted       Outcome = "deleted"
)

func outcomes() []Outcome {
	return []Outcome{Deleted, Stuck, OrphanedLater, Later, Orphaned, Untouched}
}

// loss ranks the outcomes. Stuck ranks the same as Deleted, since a deletion cannot be cancelled.
func (o Outcome) loss() int {
	switch o {
	case Deleted, Stuck:
		return 4
	case OrphanedLater:
		return 3
	case Later:
		return 2
	case Orphaned:
		return 1
	}
	return 0
}

// lost reports whether the object is deleted, now or later.
func (o Outcome) lost() bool { return o.loss() >= Later.loss() }

// explore stops after maxRuns runs or maxTasks tasks, but never before minRuns runs.
// A plan that is based on fewer than enoughRuns runs gets a warning.
const (
	minRuns    = 4
	enoughRuns = 32
	maxRuns    = 400
	maxTasks   = 400_000
)

// result is what one run did to one object.
type result struct {
	outcome Outcome
	// trace is as the run left it at the end. first is the trace's why before the holds were released.
	trace *trace
	first why
	holds []hold
	// seen lists the outcomes of all runs, and runs counts the runs that affected the object.
	seen []Outcome
	runs int
}

// findings holds the worst result for each object, over all the runs.
type findings struct {
	results map[*snapshot.Object]*result
	// usual is the run in FIFO order, and refused lists the deletes that were refused in it.
	usual   *run
	refused []refusal
	// cut means that the delete is too large to try enough orders.
	cut  bool
	runs int
	// metUnseenOwner is set if it is set in any run.
	metUnseenOwner bool
}

// explore simulates a request in FIFO order and, if timing can change the result, in other seeded orders.
func explore(f *facts, begin func(*run)) *findings {
	found := &findings{results: map[*snapshot.Object]*result{}}
	for tasks := 0; found.runs == 0 || found.runs < maxRuns && found.usual.orderMatters(); found.runs++ {
		if found.runs >= minRuns && tasks > maxTasks {
			found.cut = found.runs < enoughRuns
			break
		}
		r := &run{facts: f, states: map[*snapshot.Object]*state{}, queue: newWorkQueue(uint64(found.runs))}
		begin(r)
		r.settle()
		r.adopt()
		if found.runs == 0 {
			found.usual, found.refused = r, slices.Clone(r.refused)
		}
		for _, res := range r.conclude() {
			found.merge(res)
		}
		found.metUnseenOwner = found.metUnseenOwner || r.metUnseenOwner
		tasks += r.queue.added + len(r.loaded)
	}
	for _, res := range found.results {
		if res.runs < found.runs {
			res.seen = append(res.seen, Untouched)
		}
	}
	return found
}

// conclude records the outcomes of a settled run. Then it releases every hold, and records what is deleted later.
func (r *run) conclude() []result {
	var results []result
	place := map[*state]int{}
	for _, st := range r.loaded {
		res := result{trace: &st.trace, first: st.trace.why}
		switch {
		case !st.trace.reached:
			continue
		case st.gone():
			res.outcome = Deleted
		case st.isDeleted():
			res.outcome, res.holds = Stuck, r.holds(st)
		default:
			res.outcome, st.trace.kept = Orphaned, st.now.Owners
		}
		place[st], results = len(results), append(results, res)
	}
	r.releaseAll()
	r.resume()
	for _, st := range r.loaded {
		i, listed := place[st]
		switch {
		case !st.trace.reached || !st.isDeleted() || st.obj.Terminating:
		case !listed:
			results = append(results, result{outcome: Later, trace: &st.trace})
		case results[i].outcome == Orphaned:
			results[i].outcome = OrphanedLater
		}
	}
	return results
}

func (found *findings) merge(res result) {
	worst := found.results[res.trace.obj]
	if worst == nil {
		worst = &result{}
		found.results[res.trace.obj] = worst
	}
	if res.outcome.loss() > worst.outcome.loss() {
		res.seen, res.runs = worst.seen, worst.runs
		*worst = res
	}
	worst.runs++
	if !slices.Contains(worst.seen, res.outcome) {
		worst.seen = append(worst.seen, res.outcome)
	}
}

// outcome returns what becomes of an object, which may be nil.
func (found *findings) outcome(obj *snapshot.Object) Outcome {
	if res := found.results[obj]; res != nil {
		return res.outcome
	}
	return Untouched
}

// lists sorts the results into a Plan's Deleted, Stuck, Orphaned and Later lists.
func (found *findings) lists() *Plan {
	p, taken := &Plan{}, map[*snapshot.Object][]*snapshot.Object{}
	for obj, res := range found.results {
		if by := res.trace.why.by; by != nil && res.outcome.lost() && !obj.Is(snapshot.Event) {
			taken[by.obj] = append(taken[by.obj], obj)
		}
	}
	for obj, res := range found.results {
		var race []Outcome
		if len(res.seen) > 1 {
			race = slices.DeleteFunc(outcomes(), func(o Outcome) bool { return !slices.Contains(res.seen, o) })
		}
		entry := func(w why) Entry {
			e := Entry{Object: obj, Stage: w.stage, Cause: w.cause, Reason: w.explain(res.trace, taken[obj]), Race: race}
			if w.by != nil {
				e.By = w.by.obj
			}
			return e
		}
		switch res.outcome {
		case Deleted:
			p.Deleted = append(p.Deleted, entry(res.first))
		case Stuck:
			e := entry(res.first)
			for _, held := range res.holds {
				e.Holds = append(e.Holds, Hold{Code: held.code, Finalizer: held.finalizer, On: held.on, Reason: held.explain(obj)})
			}
			p.Stuck = append(p.Stuck, e)
		case Orphaned, OrphanedLater:
			p.Orphaned = append(p.Orphaned, entry(res.trace.lostWhy))
		}
		if res.outcome == Later || res.outcome == OrphanedLater {
			p.Later = append(p.Later, entry(res.trace.why))
		}
	}
	numberStages(p.Deleted, p.Orphaned, p.Stuck)
	numberStages(p.Later)
	return p
}

// numberStages renumbers the stages of the lists together, from 1 and without gaps, and sorts each list.
func numberStages(lists ...[]Entry) {
	number := map[int]int{}
	for _, list := range lists {
		for _, e := range list {
			number[e.Stage] = 0
		}
	}
	for i, stage := range slices.Sorted(maps.Keys(number)) {
		number[stage] = i + 1
	}
	for _, list := range lists {
		for i := range list {
			list[i].Stage = number[list[i].Stage]
		}
		sortEntries(list)
	}
}

func sortEntries(list []Entry) {
	slices.SortFunc(list, func(a, b Entry) int {
		if a.Stage != b.Stage {
			return cmp.Compare(a.Stage, b.Stage)
		}
		return snapshot.Compare(a.Object, b.Object)
	})
}
