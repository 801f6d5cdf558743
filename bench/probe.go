package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// probeCommand is the argument with which this program runs itself, for a
// measurement that needs a process in which nothing has happened yet.
const probeCommand = "probe"

const (
	probeKinshipStart = "kinship-start"
	probeEnvtestStart = "envtest-start"
	probeIdleClusters = "idle-clusters"
	probeContainers   = "containers"
)

// probe makes the named measurement in a fresh process.
func probe(ctx context.Context, name string, args ...string) ([]float64, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return probeResult(name, command(ctx, self, append([]string{probeCommand, name}, args...)...))
}

// probeResult runs a command that makes the named measurement, and returns the values that it printed.
func probeResult(name string, cmd *exec.Cmd) ([]float64, error) {
	printed, err := output(cmd)
	if err != nil {
		return nil, err
	}
	var values []float64
	if err := json.Unmarshal([]byte(printed), &values); err != nil {
		return nil, fmt.Errorf("read the result of %s: %w", name, err)
	}
	return values, nil
}

// kinshipProbe returns the trial that is one probe of the library.
func kinshipProbe(name string) trial {
	return trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, _ *lab) ([]float64, error) {
		return probe(ctx, name)
	}}
}

// runProbe is the fresh process' side of probe.
func runProbe(ctx context.Context, name string, args []string) (err error) {
	var values []float64
	switch {
	case name == probeKinshipStart:
		values, err = timeKinshipStart(ctx)
	case name == probeEnvtestStart && len(args) == 2:
		values, err = timeEnvtestStart(ctx, args[0], args[1])
	case name == probeIdleClusters:
		values, err = weighIdleClusters(ctx)
	case name == probeContainers && len(args) == 2:
		values, err = timeContainers(ctx, args[0], args[1])
	default:
		err = fmt.Errorf("unknown probe %q with %d arguments", name, len(args))
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(values)
}
