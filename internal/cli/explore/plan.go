package explore

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/apiserver/faults"
)

// How likely a trial is to find a bug, from the likeliest. Bugs of ownership gather where objects come and go.
const (
	likely = iota
	possible
	unlikely
)

// A planner lists the trials that the baseline's requests and events allow.
type planner struct {
	*baseline
	// runsWith counts the runs in which a name occurs. One that some lack has a random part.
	runsWith map[string]int
	ranks    map[Trial]int
	trials   []Trial
}

// plan returns the trials of some kinds of fault, the likeliest first. The kinds take turns, so that a short budget reaches each.
func (b *baseline) plan(kinds []faults.Kind) []Trial {
	p := &planner{baseline: b, runsWith: map[string]int{}, ranks: map[Trial]int{}}
	for _, r := range b.runs {
		for name := range namesIn(r) {
			p.runsWith[name]++
		}
	}
	for _, r := range b.runs {
		p.planRequests(r)
		p.planEvents(r)
	}
	trials := slices.DeleteFunc(p.trials, func(t Trial) bool { return !slices.Contains(kinds, t.Kind) })
	slices.SortStableFunc(trials, func(a, b Trial) int { return cmp.Compare(p.ranks[a], p.ranks[b]) })
	turns, taken := map[Trial]int{}, map[faults.Kind]int{}
	for _, t := range trials {
		turns[t] = taken[t.Kind]
		taken[t.Kind]++
	}
	slices.SortStableFunc(trials, func(a, b Trial) int {
		return cmp.Or(cmp.Compare(p.ranks[a], p.ranks[b]), cmp.Compare(turns[a], turns[b]))
	})
	return trials
}

func namesIn(r *result) map[string]bool {
	names := map[string]bool{}
	for _, e := range r.log {
		names[e.Namespace], names[e.Name] = true, true
	}
	for _, d := range r.deliveries {
		names[d.Namespace], names[d.Name] = true, true
	}
	return names
}

func (p *planner) add(t Trial, rank int) {
	if t.Nth == 1 {
		t.Nth = 0
	}
	if _, known := p.ranks[t]; !known {
		p.ranks[t], p.trials = rank, append(p.trials, t)
	}
}

// pattern returns what matches a name in every run.
func (p *planner) pattern(name string) string {
	// A role's name may have characters that mean something in a pattern or in a fault's text.
	name, isFixed := strings.NewReplacer(" ", "?", "[", "?", `\`, "?").Replace(name), p.runsWith[name] == len(p.runs)
	if isFixed {
		return name
	}
	return p.checkpoints[atEnd].Pattern(name)
}

func (p *planner) trialAt(target faults.Target, step int) Trial {
	fault := faults.Fault{Resource: target.Resource, Namespace: p.pattern(target.Namespace), Name: p.pattern(target.Name)}
	return Trial{Fault: fault, Step: step}
}

func (t Trial) as(kind faults.Kind, nth int) Trial {
	t.Kind, t.Nth = kind, nth
	return t
}

// tally counts one step's requests of one verb for one target.
type tally struct {
	all, stored, conditional int
	// writes is the cluster's count at the last of them.
	writes int64
}

func (p *planner) planRequests(r *result) {
	tallies := map[Trial]*tally{}
	for _, e := range r.log {
		if e.byTest || e.Verb == "watch" {
			continue
		}
		t := p.trialAt(e.Target, e.step)
		if t.Verb = e.Verb; e.Generated {
			t.Name = strings.TrimSuffix(t.Name, "*") + "*"
		}
		if tallies[t] == nil {
			tallies[t] = &tally{writes: -1}
		}
		p.planRequest(e, t, tallies[t])
	}
}

func (p *planner) planRequest(e entry, t Trial, count *tally) {
	isNews := e.writes != count.writes
	count.all, count.writes = count.all+1, e.writes
	if e.Conditional {
		count.conditional++
	}
	rank := possible
	switch {
	case e.step == 0, strings.HasSuffix(e.Resource, "/status") && count.stored > 0, !e.Stored && count.all > 2:
		rank = unlikely
	case e.Stored && (e.Verb == "create" || isDelete(e.Verb) || !strings.Contains(e.Resource, "/")), !e.IsWrite() && count.all == 1:
		rank = likely
	}
	if e.Stored {
		count.stored++
		p.add(t.as(faults.Crash, count.stored), rank)
		p.add(t.as(faults.LostReply, count.stored), rank)
	}
	// A read that repeats another, with no write between, tells nothing new. Nor does a repeated write that stores nothing.
	if e.Stored || count.all == 1 || isNews && !e.IsWrite() {
		p.add(t.as(faults.Error, count.all), rank)
	}
	if e.Stored && e.Conditional {
		t.Status = http.StatusConflict
		p.add(t.as(faults.Error, count.conditional), min(rank+1, unlikely))
	}
}

// planEvents holds a watch from each step's first event of its resource, and from additions and deletions, and from changes to what
// the operator updates. It rewinds to just before additions and deletions, and before each change to what the test writes.
func (p *planner) planEvents(r *result) {
	ofTest, rewindable := map[string]bool{}, map[string]bool{}
	for _, e := range r.log {
		object, _, _ := strings.Cut(e.Resource, "/")
		ofTest[object] = ofTest[object] || e.byTest
		rewindable[object] = rewindable[object] || e.Rewindable
	}
	counts, ownWrites := map[Trial]int{}, ownWritesIn(r)
	for _, d := range r.deliveries {
		t := p.trialAt(d.Target, d.step)
		t.Event = d.Type
		ofResource := Trial{Fault: faults.Fault{Resource: d.Resource}, Step: d.step}
		counts[t]++
		counts[ofResource]++
		rank := unlikely
		if counts[ofResource] == 1 {
			rank = likely
		} else if d.Type != "modified" {
			rank = possible
		}
		if rank != unlikely {
			p.add(t.as(faults.Lag, counts[t]), rank)
			p.add(t.as(faults.Skip, counts[t]), rank)
		} else if ownWrites[stepTarget{d.step, d.Target}] && counts[t] <= mostEchoes {
			// A cache that lacks the operator's own write has it do the same work again.
			p.add(t.as(faults.Lag, counts[t]), min(counts[t]-1, unlikely))
		}
		if d.step > 0 && rewindable[d.Resource] {
			p.planRewinds(t.as(faults.Rewind, counts[t]), ofTest[d.Resource], rank)
		}
	}
}

// mostEchoes is how many changes to one object, in one step, are taken to be the operator's own.
const mostEchoes = 4

type stepTarget struct {
	step int
	faults.Target
}

// ownWritesIn returns the objects that the operator has updated or patched, by step.
func ownWritesIn(r *result) map[stepTarget]bool {
	written := map[stepTarget]bool{}
	for _, e := range r.log {
		if !e.byTest && e.Stored && (e.Verb == "update" || e.Verb == "patch") {
			e.Resource, _, _ = strings.Cut(e.Resource, "/")
			written[stepTarget{e.step, e.Target}] = true
		}
	}
	return written
}

// planRewinds restarts the operator at the first checkpoint after the event.
func (p *planner) planRewinds(t Trial, isOfTest bool, rank int) {
	for step := range p.checkpoints {
		if step > t.Step && (t.At == atEnd || step < t.At) {
			t.At = step
		}
	}
	switch {
	case isOfTest && t.Event == "added": // An operator that sees no object does nothing, unless it sees that object's children.
		rank = possible
	case isOfTest && t.Event == "deleted":
		p.add(t, likely)
		rank = likely
	case isOfTest:
		p.add(t, rank)
	case rank == unlikely:
		return
	default:
		rank = possible
	}
	t.Alone = true
	p.add(t, rank)
}
