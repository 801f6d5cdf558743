package main

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// scripted returns a trial that gives these values, one for each run.
func scripted(sys system, label string, values ...float64) trial {
	return trial{system: sys, label: label, run: func(context.Context, *lab) ([]float64, error) {
		next := values[:1]
		values = values[1:]
		return next, nil
	}}
}

func TestTableShowsMediansRangesAndRatios(t *testing.T) {
	rows := []row{
		{
			name:    "time",
			lines:   []string{"work"},
			kinship: scripted(onKinship, "", 0.09, 0.04, 0.05),
			against: scripted(onKubernetes, "peer", 10, 30, 15),
		},
		{name: "size", lines: []string{"rest"}, weights: 1, kinship: scripted(onKinship, "", 1<<20, 2<<20, 3<<20)},
	}
	var results []result
	for _, r := range rows {
		res, err := r.measure(t.Context(), nil, settings{runs: 3, timeout: time.Minute}, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, res)
	}
	var printed strings.Builder
	if err := printResults(&printed, results, 3); err != nil {
		t.Fatal(err)
	}
	got, _, _ := strings.Cut(printed.String(), "\n\n")
	want := "" +
		"ROW   WORK  KINSHIP               AGAINST                      RATIO\n" +
		"time  work  50.0 ms (40.0–90.0)   peer     15.0 s (10.0–30.0)  300×\n" +
		"size  rest  2.00 MiB (1.00–3.00)           -                   -"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	for args, want := range map[string]string{
		"-rows start,nope": `no row is named "nope"`,
		"-runs 0":          "at least 1",
		"-only etcd":       `not "etcd"`,
		"start":            `unexpected argument "start"`,
	} {
		if err := run(t.Context(), strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("bench %s: got %v, want an error with %q", args, err, want)
		}
	}
}
