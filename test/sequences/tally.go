package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

type counts struct{ sequences, steps, states, replayed, raced, unexplained int }

// tally counts what was compared, in all and by kind.
type tally struct {
	counts
	refused int
	byKind  map[*kind]*counts
	byVerb  map[verb]int
}

func newTally() *tally {
	t := &tally{byKind: map[*kind]*counts{}, byVerb: map[verb]int{}}
	for _, k := range kinds {
		t.byKind[k] = &counts{}
	}
	return t
}

func (t *tally) add(o outcome) {
	count := func(k *kind, change func(*counts)) {
		change(&t.counts)
		change(t.byKind[k])
	}
	compared := o.trace
	if o.finding != nil {
		mark := func(c *counts) { c.unexplained++ }
		if o.explanation == onReplay {
			mark = func(c *counts) { c.replayed++ }
		} else if compared = o.finding.trace; o.explanation != "" {
			mark = func(c *counts) { c.raced++ }
		}
		mark(&t.counts)
		for _, k := range o.finding.kinds() {
			mark(t.byKind[k])
		}
	}
	t.sequences++
	var seen []*kind
	for _, m := range compared {
		t.byVerb[m.verb]++
		if m.verdict != accepted {
			t.refused++
		}
		count(m.target.kind, func(c *counts) { c.steps++ })
		for _, obj := range m.after {
			count(obj.kind, func(c *counts) { c.states++ })
			if !slices.Contains(seen, obj.kind) {
				seen = append(seen, obj.kind)
				t.byKind[obj.kind].sequences++
			}
		}
	}
}

func (t *tally) print(out io.Writer) error {
	text := "kind\tsequences\tsteps\tobject states\tagreed on a replay\tknown race\tunexplained\n"
	row := func(name string, c *counts) {
		text += fmt.Sprintf("%s\t%d\t%d\t%d\t%d\t%d\t%d\n", name, c.sequences, c.steps, c.states, c.replayed, c.raced, c.unexplained)
	}
	for _, k := range kinds {
		row(k.name, t.byKind[k])
	}
	row("all", &t.counts)
	text += fmt.Sprintf("Steps: %s; %d refused.\n", fmt.Sprint(t.byVerb)[len("map"):], t.refused)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text); err != nil {
		return err
	}
	return table.Flush()
}
