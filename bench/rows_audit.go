package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

func auditRows(z sizes) []row {
	small, large := z.of(20_000), 10*z.of(20_000)
	rows := []row{{
		name:    "audit-memory",
		lines:   []string{"peak memory of audit, " + thousands(large) + " objects in JSON"},
		weights: 1,
		kinship: auditTrial(jsonDump, large, peakMemory),
	}}
	for _, form := range []dumpForm{jsonDump, yamlDump} {
		rows = append(rows, row{
			name:    "audit-" + form.extension,
			lines:   costLines("audit a List of " + thousands(small) + " objects"),
			kinship: auditTrial(form, small, elapsed),
			against: auditTrial(form, large, elapsed),
		})
	}
	return rows
}

// gauge picks a row's values from a program that has ended.
type gauge func(*os.ProcessState, time.Duration) []float64

// elapsed gives the values of costLines.
func elapsed(state *os.ProcessState, took time.Duration) []float64 {
	return []float64{took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds()}
}

func peakMemory(state *os.ProcessState, _ time.Duration) []float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return []float64{peak}
	}
	return []float64{peak * 1024}
}

// auditTrial runs `kinship audit` on a generated dump.
func auditTrial(form dumpForm, objects int, read gauge) trial {
	run := func(ctx context.Context, l *lab) (_ []float64, err error) {
		program, err := l.kinship()
		if err != nil {
			return nil, err
		}
		path := filepath.Join(l.scratch, "dump."+form.extension)
		if err := form.write(path, objects); err != nil {
			return nil, fmt.Errorf("write the dump: %w", err)
		}
		defer func() { err = errors.Join(err, os.Remove(path)) }()
		// The dump is healthy, so a warning means that an object was misread.
		cmd := command(ctx, program, "audit", "-A", "--from", path, "--complete", "--fail-on", "warning")
		start := time.Now()
		if _, err := output(cmd); err != nil {
			return nil, err
		}
		return read(cmd.ProcessState, time.Since(start)), nil
	}
	return trial{system: onKinship, label: "Kinship with " + thousands(objects), run: run}
}
