package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func exploreRows(z sizes) []row {
	return []row{{
		name:  "explore",
		lines: []string{"one run of explore, on average"},
		kinship: trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, l *lab) ([]float64, error) {
			return l.timeExploring(ctx, z)
		}},
		note: "the time of whole searches, divided by their runs, of which several go at once.",
		long: true,
	}}
}

// timeExploring explores each Python operator in test/operators, planted and mended, and returns the seconds for each run.
func (l *lab) timeExploring(ctx context.Context, z sizes) ([]float64, error) {
	program, err := l.kinship()
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(l.root, "test", "operators", "python")
	cases, err := filepath.Glob(filepath.Join(folder, "*", "expect.json"))
	if err != nil {
		return nil, err
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no case", folder)
	}
	start, runs := time.Now(), 0
	for _, path := range cases[:z.of(len(cases))] {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var expect struct{ Operator string }
		if err := json.Unmarshal(text, &expect); err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		for _, mended := range []bool{false, true} {
			n, err := explore(ctx, program, filepath.Dir(path), expect.Operator, mended)
			if err != nil {
				return nil, err
			}
			runs += n
		}
	}
	return []float64{time.Since(start).Seconds() / float64(runs)}, nil
}

// explore runs one search and returns its number of runs. A search with the wrong verdict is an error, so it gives no figure.
func explore(ctx context.Context, program, folder, operator string, mended bool) (int, error) {
	prefix, wantStatus := "env FIXED=0 ", 1
	if mended {
		prefix, wantStatus = "env FIXED=1 ", 0
	}
	cmd := command(ctx, program, "explore", "--apply", "setup.yaml", "--operator", prefix+operator, "-o", "json", "--", "bash", "test.sh")
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = folder, &stderr
	report, err := cmd.Output()
	if cmd.ProcessState == nil {
		return 0, fmt.Errorf("run %s: %w", cmd, err)
	}
	if cmd.ProcessState.ExitCode() != wantStatus {
		return 0, fmt.Errorf("run %s: got %s, want exit status %d\n%s%s", cmd, cmd.ProcessState, wantStatus, &stderr, report)
	}
	var search struct{ Runs int }
	if err := json.Unmarshal(report, &search); err != nil {
		return 0, fmt.Errorf("read the report of %s: %w", cmd, err)
	}
	return search.Runs, nil
}
