package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

func printRows(w io.Writer, rows []row) error {
	table := newTable(w)
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\n", r.name, strings.Join(r.lines, "; "))
	}
	return table.Flush()
}

func printResults(w io.Writer, results []result, runs int) error {
	notes := []string{
		fmt.Sprintf("Medians, with the range, of %d run(s) on %d CPUs (%s/%s, %s).",
			runs, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version()),
		"Kubernetes runs without its controllers' rate limits. It writes to disk; Kinship does only with --data-dir.",
	}
	table := newTable(w)
	fmt.Fprintln(table, "ROW\tWORK\tKINSHIP\tAGAINST\t\tRATIO")
	for _, res := range results {
		r := res.row
		for i, line := range r.lines {
			ours, theirs := column(res.kinship, i), column(res.against, i)
			label, ratio := "", "-"
			if len(theirs) > 0 {
				label = r.against.label
			}
			if len(ours) > 0 && len(theirs) > 0 {
				ratio = significant(median(theirs)/median(ours)) + "×"
			}
			q := r.quantity(i)
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.name, line, q.summarize(ours), label, q.summarize(theirs), ratio)
		}
		if r.note != "" {
			notes = append(notes, r.name+": "+r.note)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\n%s\n", strings.Join(notes, "\n"))
	return err
}

// column returns one line's value from each run, in ascending order.
func column(runs [][]float64, line int) []float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, run[line])
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// quantity is what a line measures.
type quantity int

const (
	inSeconds quantity = iota
	inBytes
)

func (r row) quantity(line int) quantity {
	if line >= len(r.lines)-r.weights {
		return inBytes
	}
	return inSeconds
}

func (q quantity) summarize(sorted []float64) string {
	if len(sorted) == 0 {
		return "-"
	}
	middle := median(sorted)
	if len(sorted) == 1 {
		return q.format(middle)
	}
	per, _ := q.unit(middle)
	return fmt.Sprintf("%s (%s–%s)", q.format(middle), significant(sorted[0]/per), significant(sorted[len(sorted)-1]/per))
}

// unit returns the unit that suits value: its size and its name.
func (q quantity) unit(value float64) (float64, string) {
	switch {
	case q == inBytes:
		return 1 << 20, "MiB"
	case value < 1:
		return 1e-3, "ms"
	}
	return 1, "s"
}

func (q quantity) format(value float64) string {
	per, name := q.unit(value)
	return significant(value/per) + " " + name
}

func (r row) formatAll(values []float64) string {
	formatted := make([]string, len(values))
	for i, value := range values {
		formatted[i] = r.quantity(i).format(value)
	}
	return strings.Join(formatted, ", ")
}

// significant formats value with about three digits, and no exponent.
func significant(value float64) string {
	decimals := 0
	if size := math.Abs(value); size < 10 {
		decimals = 2
	} else if size < 100 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
