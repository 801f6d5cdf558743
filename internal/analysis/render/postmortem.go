package render

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/base/term"
)

// How much a Postmortem prints at once.
const (
	mostTreeLines    = 100
	mostExplanations = 3
)

// A Postmortem shows objects of a test's cluster after a failure. It explains each object once. Its zero value is ready.
type Postmortem struct {
	// printed and explained hold the UIDs of the objects that have been shown in a tree, or explained as stuck.
	printed, explained sync.Map
}

// IsNew reports whether no tree has shown the object yet.
func (p *Postmortem) IsNew(obj *snapshot.Object) bool {
	_, printed := p.printed.Load(obj.UID)
	return !printed
}

// Print prints the tree of the objects, and why those that are terminating have not gone.
func (p *Postmortem) Print(out *strings.Builder, snap *snapshot.Snapshot, objects []*snapshot.Object) {
	family := tree.Build(snap, tree.Options{Targets: objects})
	for i := range family.Nodes {
		family.Nodes[i].Target = false // Targets are marked, and never folded.
		p.printed.Store(family.Nodes[i].UID, true)
	}
	var table strings.Builder
	_ = Tree(&table, family, false) // A Builder takes every write.
	lines := slices.Collect(strings.Lines(table.String()))
	out.WriteString(strings.Join(lines[:min(len(lines), mostTreeLines)], ""))
	if len(lines) > mostTreeLines {
		fmt.Fprintf(out, "… and %s\n", term.Count(len(lines)-mostTreeLines, "more line"))
	}
	explanations := 0
	for _, obj := range objects {
		if _, done := p.explained.Load(obj.UID); done || !obj.Terminating || explanations == mostExplanations {
			continue
		}
		explanations++
		answer := explain(snap, obj)
		for _, hop := range answer.Path {
			p.explained.Store(hop.UID, true)
		}
		out.WriteString("\n")
		_ = Why(out, answer, false)
	}
}

// explain is why.Explain without the advice and the search for an operator's workload: a test's cluster is about to go,
// and its operator runs outside it.
func explain(snap *snapshot.Snapshot, obj *snapshot.Object) *why.Answer {
	answer := why.Explain(snap, obj, why.Options{})
	answer.Origins, answer.Users = nil, nil
	for _, cause := range answer.Causes {
		cause.Advice = nil
		if cause.Diagnosis == why.ControllerGone {
			cause.Diagnosis = ""
			cause.Evidence = slices.DeleteFunc(cause.Evidence, func(line string) bool { return strings.HasPrefix(line, "no workload ") })
		}
	}
	return answer
}
