package main

import (
	"context"
	"time"

	"github.com/prometheus/procfs"
)

// quietPeriod is how long a cluster must use next to no processor time to count as idle.
const quietPeriod = 200 * time.Millisecond

// costLines returns the lines of a row for the two values of cost.
func costLines(work string) []string { return []string{work, work + ", processor time"} }

// cost returns the seconds that steps take, and the processor time that the cluster uses from then until it is idle again.
func (c *cluster) cost(ctx context.Context, steps ...func() error) ([]float64, error) {
	before, err := c.awaitIdle(ctx)
	if err != nil {
		return nil, err
	}
	seconds, err := timed(steps...)
	if err != nil {
		return nil, err
	}
	after, err := c.awaitIdle(ctx)
	return append(seconds, after-before), err
}

// awaitIdle returns the cluster's processor time, once that has stopped growing.
func (c *cluster) awaitIdle(ctx context.Context) (float64, error) {
	for last := -1.0; ; {
		used, err := c.processorTime()
		if err != nil || used-last < quietPeriod.Seconds()/10 {
			return used, err
		}
		if err := pause(ctx, quietPeriod); err != nil {
			return 0, err
		}
		last = used
	}
}

// processorTime returns the seconds that the cluster's processes have used so far.
func (c *cluster) processorTime() (used float64, _ error) {
	for _, pid := range c.pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return 0, err
		}
		stat, err := process.Stat()
		if err != nil {
			return 0, err
		}
		used += stat.CPUTime()
	}
	return used, nil
}
