package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

func processRows(z sizes) []row {
	pods := z.of(100)
	return []row{
		{
			name:    "processes",
			lines:   []string{thousands(pods) + " process Pods, from create to Ready"},
			kinship: withProcesses(timeProcesses(pods)),
		},
		{name: "processes-memory", lines: []string{"each process Pod"}, weights: 1, kinship: withProcesses(weighProcesses(pods))},
	}
}

// withProcesses gives a workload a cluster that runs processes, and has an empty Deployment.
func withProcesses(w workload) trial {
	return trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, l *lab) (_ []float64, err error) {
		c := &cluster{system: onKinship}
		if c.server, err = l.startKinship(ctx, false, "--runtime", "process", "--offline"); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, c.stop()) }()
		if err := c.connect(); err != nil {
			return nil, err
		}
		if err := c.createEmptyDeployment(ctx, plainPod()); err != nil {
			return nil, err
		}
		return w(ctx, c)
	}}
}

func timeProcesses(pods int) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		return c.timeRollout(ctx, fmt.Sprintf(`[{"op": "replace", "path": "/spec/replicas", "value": %d},
			{"op": "add", "path": "/spec/template/spec/containers/0/command", "value": ["sleep", "3600"]}]`, pods))
	}
}

func weighProcesses(pods int) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		weigh := func() (float64, error) {
			if err := pause(ctx, restTime); err != nil {
				return 0, err
			}
			return proportionalSize(strconv.Itoa(c.pids[0]))
		}
		before, err := weigh()
		if err != nil {
			return nil, err
		}
		if _, err := timeProcesses(pods)(ctx, c); err != nil {
			return nil, err
		}
		after, err := weigh()
		return []float64{(after - before) / float64(pods)}, err
	}
}

var proportionalLine = regexp.MustCompile(`(?m)^Pss: +(\d+) kB`)

// proportionalSize returns the bytes that a process and its descendants have in memory. A shared page counts once.
func proportionalSize(pid string) (float64, error) {
	summary, err := os.ReadFile(filepath.Join("/proc", pid, "smaps_rollup"))
	match := proportionalLine.FindSubmatch(summary)
	if match == nil {
		return 0, errors.Join(fmt.Errorf("process %s has no size", pid), err)
	}
	kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
	total := kibibytes * 1024
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task/*/children"))
	if len(lists) == 0 {
		return 0, errors.New("this kernel does not list a process's children")
	}
	for _, list := range lists {
		children, err := os.ReadFile(list)
		if err != nil {
			return 0, err
		}
		for child := range strings.FieldsSeq(string(children)) {
			size, err := proportionalSize(child)
			if err != nil {
				return 0, err
			}
			total += size
		}
	}
	return total, nil
}
