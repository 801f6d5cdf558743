package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"time"
)

const (
	// restTime is how long a cluster is left idle before its memory is measured.
	restTime = 5 * time.Second
	// furtherClusters is enough to outgrow the gaps that the first one leaves in the heap.
	furtherClusters = 100
)

func memoryRows() []row {
	return []row{compared("memory", weighAtRest, "resident memory at rest").weighing(1), {
		name:    "memory-further",
		lines:   []string{"each further idle cluster in one process"},
		weights: 1,
		kinship: kinshipProbe(probeIdleClusters),
	}}
}

func weighAtRest(ctx context.Context, c *cluster) ([]float64, error) {
	if err := pause(ctx, restTime); err != nil {
		return nil, err
	}
	bytes, err := resident(ctx, c.pids...)
	return []float64{bytes}, err
}

// weighIdleClusters returns the memory that a cluster adds to a process that has one already.
func weighIdleClusters(ctx context.Context) (_ []float64, err error) {
	var withOne, withAll float64
	for i := range 1 + furtherClusters {
		cluster, startErr := startAnswering(ctx)
		if startErr != nil {
			return nil, startErr
		}
		defer func() { err = errors.Join(err, cluster.Stop()) }()
		if err := cluster.Settle(ctx); err != nil {
			return nil, err
		}
		debug.FreeOSMemory()
		if withAll, err = resident(ctx, os.Getpid()); err != nil {
			return nil, err
		}
		if i == 0 {
			withOne = withAll
		}
	}
	return []float64{(withAll - withOne) / furtherClusters}, nil
}

// resident returns the sum of the processes' resident sets, in bytes.
func resident(ctx context.Context, pids ...int) (float64, error) {
	var total float64
	for _, pid := range pids {
		printed, err := output(command(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)))
		if err != nil {
			return 0, err
		}
		kibibytes, err := strconv.ParseFloat(printed, 64)
		if err != nil {
			return 0, fmt.Errorf("read the resident size of process %d: %w", pid, err)
		}
		total += kibibytes * 1024
	}
	return total, nil
}
