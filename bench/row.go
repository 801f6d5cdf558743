package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
)

// allRows lists every family of rows. A new family is a file, and a line here.
func allRows(z sizes) []row {
	return slices.Concat(
		startRows(),
		operatorRows(),
		exploreRows(z),
		createRows(z),
		cascadeRows(z),
		namespaceRows(z),
		crdRows(z),
		memoryRows(),
		scaleRows(z),
		loadRows(z),
		churnRows(z),
		deploymentRows(z),
		podRows(z),
		spreadRows(z),
		auditRows(z),
		planRows(z),
		pageRows(z),
		processRows(z),
		containerRows(z),
	)
}

// sizes scales workloads down.
type sizes struct{ shrink int }

func (z sizes) of(full int) int { return max(1, full/z.shrink) }

// system is what a trial runs on.
type system string

const (
	onKinship    system = "kinship"
	onKubernetes system = "kubernetes"
)

// trial is one way to run a row. Each run gives one value for each of the row's lines.
type trial struct {
	system system
	label  string // for the table, when this is the baseline
	run    func(context.Context, *lab) ([]float64, error)
}

// row is one workload, on Kinship and on its baseline: Kubernetes, or
// Kinship with more to do.
type row struct {
	name  string
	lines []string
	// weights is how many of the lines, the last ones, are in bytes rather than seconds.
	weights int
	kinship trial
	against trial // optional
	note    string
	// long rows take many minutes, and run only when they are named.
	long bool
}

// result holds a row's values, by run and then by line.
type result struct {
	row              row
	kinship, against [][]float64
}

// selectRows returns the rows that names lists, or all but the long ones if it is empty.
func selectRows(rows []row, names string) ([]row, error) {
	if names == "" {
		return slices.DeleteFunc(rows, func(r row) bool { return r.long }), nil
	}
	var selected []row
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no row is named %q; -list shows them", name)
		}
		selected = append(selected, rows[i])
	}
	return selected, nil
}

// measure alternates between the two sides, so that a drift in the machine's speed
// affects both. After a failure it returns the runs that came before.
func (r row) measure(ctx context.Context, l *lab, s settings, progress io.Writer) (result, error) {
	res := result{row: r}
	sides := []struct {
		trial
		values *[][]float64
	}{{r.kinship, &res.kinship}, {r.against, &res.against}}
	for run := range s.runs {
		for _, side := range sides {
			if side.run == nil || s.only != "" && s.only != string(side.system) {
				continue
			}
			limited, cancel := context.WithTimeout(ctx, s.timeout)
			values, err := side.run(limited, l)
			cancel()
			if err != nil {
				return res, fmt.Errorf("%s on %s: %w", r.name, side.system, err)
			}
			*side.values = append(*side.values, values)
			fmt.Fprintf(progress, "%s, run %d of %d, %s: %s\n", r.name, run+1, s.runs, side.label, r.formatAll(values))
		}
	}
	return res, nil
}

// workload does something to a fresh cluster, and returns what it measured.
type workload func(context.Context, *cluster) ([]float64, error)

// on returns the trial that runs w on a cluster of its own.
func (w workload) on(sys system) trial {
	label := "Kinship"
	if sys == onKubernetes {
		label = "Kubernetes"
	}
	return trial{system: sys, label: label, run: func(ctx context.Context, l *lab) ([]float64, error) {
		return l.withCluster(ctx, sys, false, w)
	}}
}

// compared returns the row that runs w on Kinship and on Kubernetes.
func compared(name string, w workload, lines ...string) row {
	return row{name: name, lines: lines, kinship: w.on(onKinship), against: w.on(onKubernetes)}
}

// comparedDurably is compared, with Kinship on a data folder.
func comparedDurably(name string, w workload, lines ...string) row {
	r := compared(name, w, lines...)
	r.kinship.run = func(ctx context.Context, l *lab) ([]float64, error) { return l.withCluster(ctx, onKinship, true, w) }
	return r
}

// tenfold returns the row that runs a workload on Kinship at size, and at ten
// times that.
func tenfold(name string, size int, sized func(int) workload, lines ...string) row {
	return contrasted(name, sized(size), sized(10*size), "Kinship with "+thousands(10*size), lines...)
}

// contrasted returns the row that runs two workloads on Kinship. label names the second.
func contrasted(name string, first, second workload, label string, lines ...string) row {
	against := second.on(onKinship)
	against.label = label
	return row{name: name, lines: lines, kinship: first.on(onKinship), against: against}
}

func (r row) weighing(lines int) row {
	r.weights = lines
	return r
}

func (r row) noting(note string) row {
	r.note = note
	return r
}
