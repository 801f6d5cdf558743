// Package prediction checks plans against real deletes of random graphs: on Kinship, or with
// -kubeconfig on a throw-away cluster.
package prediction

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

var (
	kubeconfig = flag.String("kubeconfig", "", "run on the throw-away cluster that this file names, not on Kinship")
	graphCount = flag.Int("graphs", 200, "how many graphs to try")
	firstSeed  = flag.Uint64("seed", 0, "the seed of the first graph")
)

// tally counts graphs. An exact one went as its plan shows, a raced one differed only as its plan said
// that it might, and a flagged one has a plan that speaks of a race.
type tally struct {
	exact, raced, wrong, flagged int
	// refused counts the plans in which a delete is refused, and adopted the objects that were really adopted.
	refused, adopted int
	outcomes         map[plan.Outcome]int
}

func TestPlansComeTrue(t *testing.T) {
	l := newLab(t, *kubeconfig)
	each(l, []*node{definition(group, "Widget", "Namespaced"), definition(group, "Cell", "Cluster")}, l.create)
	var graphs []*graph
	knowsUsers, user := l.knowsUsers(), l.user()
	for i := range uint64(*graphCount) {
		g := randomGraph(l.prefix, *firstSeed+i, knowsUsers)
		graphs, l.graphs[g.name] = append(graphs, g), g
	}
	each(l, graphs, l.build)
	l.probe(graphs)
	l.settle()
	each(l, graphs, func(g *graph) error { return l.delete(g.earlier) })
	l.settle()
	l.setGuards(graphs, true)
	before := l.read()
	each(l, graphs, func(g *graph) error { return l.delete(g.planned) })
	after := l.settle()
	released := l.release(l.lift(graphs, after))

	members := map[*graph][]*snapshot.Object{}
	for _, obj := range before.Objects() {
		g := l.graphOf(obj)
		members[g] = append(members[g], obj)
	}
	count := tally{outcomes: map[plan.Outcome]int{}}
	for _, g := range graphs {
		count.judge(t, g, members[g], history{before, after, released, findDoomed(before, members[g]), user})
	}
	t.Logf("%d graphs: %d exact, %d within a race that the plan stated, %d wrong; %d plans stated a race, and %d a refusal; "+
		"objects: %v, %d adopted",
		len(graphs), count.exact, count.raced, count.wrong, count.flagged, count.refused, count.outcomes, count.adopted)
	if min(count.refused, count.adopted) < len(graphs)/100 {
		t.Errorf("the graphs tried too little: %d refusals and %d adoptions", count.refused, count.adopted)
	}
	for _, outcome := range []plan.Outcome{plan.Deleted, plan.Stuck, plan.Later, plan.Orphaned} {
		if count.outcomes[outcome] < len(graphs)/5 {
			t.Errorf("the graphs tried too little: only %d objects were %s", count.outcomes[outcome], outcome)
		}
	}
	if count.flagged > len(graphs)/2 {
		t.Errorf("%d plans hide behind a race", count.flagged)
	}
}

type history struct {
	before, after, released *snapshot.Snapshot
	doomed                  map[*snapshot.Object]bool
	user                    *authenticationv1.UserInfo
}

// outcome returns what really became of an object.
func (h history) outcome(obj *snapshot.Object) plan.Outcome {
	now := h.after.Get(obj.UID)
	switch goes := h.released.Get(obj.UID) == nil; {
	case now == nil:
		return plan.Deleted
	case now.Terminating:
		return plan.Stuck
	case lostOwner(obj, now) && goes:
		return plan.OrphanedLater
	case lostOwner(obj, now):
		return plan.Orphaned
	case goes:
		return plan.Later
	}
	return plan.Untouched
}

// lostOwner is true of an orphan even if it has been adopted since.
func lostOwner(before, now *snapshot.Object) bool {
	return slices.ContainsFunc(before.Owners, func(old metav1.OwnerReference) bool {
		return !slices.ContainsFunc(now.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == old.UID })
	})
}

type prediction struct {
	shown plan.Outcome
	race  []plan.Outcome
}

func (h history) plan(g *graph) *plan.Plan {
	request := plan.Request{Cascade: g.planned.policy, Access: plan.Access{User: h.user}}
	for _, n := range g.planned.targets {
		if target := h.before.Get(n.GetUID()); target != nil {
			request.Targets = append(request.Targets, target)
		}
	}
	return plan.Delete(h.before, request)
}

func predict(p *plan.Plan) map[*snapshot.Object]prediction {
	predictions := map[*snapshot.Object]prediction{}
	byOutcome := map[plan.Outcome][]plan.Entry{plan.Deleted: p.Deleted, plan.Stuck: p.Stuck, plan.Later: p.Later, plan.Orphaned: p.Orphaned}
	for outcome, entries := range byOutcome {
		for _, e := range entries {
			if _, twice := predictions[e.Object]; twice {
				predictions[e.Object] = prediction{plan.OrphanedLater, e.Race}
			} else {
				predictions[e.Object] = prediction{outcome, e.Race}
			}
		}
	}
	return predictions
}

// agrees allows for what an earlier delete has brought about, which a plan leaves out: an object that
// is stuck already, or that goes when that one is released.
func (h history) agrees(obj *snapshot.Object, predicted, actual plan.Outcome) bool {
	return predicted == actual || predicted == plan.Untouched &&
		(actual == plan.Stuck && obj.Terminating || actual == plan.Later && h.doomed[obj])
}

// findDoomed returns what is deleted when every terminating object is released, with no new delete.
func findDoomed(snap *snapshot.Snapshot, members []*snapshot.Object) map[*snapshot.Object]bool {
	terminating := slices.DeleteFunc(slices.Clone(members), func(obj *snapshot.Object) bool { return !obj.Terminating })
	doomed := map[*snapshot.Object]bool{}
	p := plan.Delete(snap, plan.Request{Targets: terminating, Cascade: metav1.DeletePropagationBackground, Resumes: true})
	// What was terminating already counts only if it now goes.
	stuck := slices.DeleteFunc(p.Stuck, func(e plan.Entry) bool { return e.Object.Terminating })
	for _, e := range slices.Concat(p.Deleted, stuck, p.Later) {
		doomed[e.Object] = true
	}
	return doomed
}

func (count *tally) judge(t *testing.T, g *graph, members []*snapshot.Object, h history) {
	p := h.plan(g)
	predictions := predict(p)
	var faults []string
	if slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return w.Code == plan.Refused }) {
		count.refused++
	}
	raced, flagged := false, false
	for _, obj := range members {
		actual, predicted := h.outcome(obj), predictions[obj]
		if predicted.shown == "" {
			predicted.shown = plan.Untouched
		}
		count.outcomes[actual]++
		if now := h.after.Get(obj.UID); now != nil && now.Controller() != nil && lostOwner(obj, now) && obj.Labels["app"] == "shared" {
			count.adopted++
		}
		flagged = flagged || predicted.race != nil
		switch fits := func(o plan.Outcome) bool { return h.agrees(obj, o, actual) }; {
		case fits(predicted.shown):
		case slices.ContainsFunc(predicted.race, fits):
			raced = true
		default:
			faults = append(faults, fmt.Sprintf("%s was %s, but the plan says %s %v", obj, actual, predicted.shown, predicted.race))
		}
	}
	if flagged {
		count.flagged++
	}
	switch {
	case len(faults) > 0:
		count.wrong++
		t.Errorf("%s\n%s", g, strings.Join(faults, "\n"))
	case raced:
		count.raced++
	default:
		count.exact++
	}
}
