package main

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func loadRows(z sizes) []row {
	idle, count := 20*time.Second/time.Duration(z.shrink), z.of(100_000)
	during := " beside a cascade over " + thousands(count)
	return []row{compared("idle", cpuAtRest(idle), "processor time in "+idle.String()+" at rest"), {
		name:    "latency",
		lines:   []string{"a create, median, at rest", "a create, median," + during, "a create, slowest," + during},
		kinship: latencyInCascade(count).on(onKinship),
	}}
}

func cpuAtRest(period time.Duration) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		var used [2]float64
		var err error
		for i, wait := range []time.Duration{restTime, period} {
			if err := pause(ctx, wait); err != nil {
				return nil, err
			}
			if used[i], err = c.processorTime(); err != nil {
				return nil, err
			}
		}
		return []float64{used[1] - used[0]}, nil
	}
}

// latencyInCascade times one client's creates, of the kind that is being collected.
func latencyInCascade(count int) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		configMaps := c.configMaps(namespace)
		if err := configMaps.createFamily(ctx, count); err != nil {
			return nil, err
		}
		atRest, err := configMaps.timeCreatesDuring(ctx, func() error { return pause(ctx, time.Second) })
		if err != nil {
			return nil, err
		}
		busy, err := configMaps.timeCreatesDuring(ctx, func() error {
			_, err := timeBackgroundDelete(ctx, configMaps, ownerName, configMaps)
			return err
		})
		if err != nil {
			return nil, err
		}
		return []float64{median(atRest), median(busy), slices.Max(busy)}, nil
	}
}

// timeCreatesDuring returns, in ascending order, the times of creates that follow each other until work returns.
func (o objects) timeCreatesDuring(ctx context.Context, work func() error) (times []float64, _ error) {
	var group errgroup.Group
	working, done := context.WithCancel(ctx)
	group.Go(func() error {
		defer done()
		return work()
	})
	group.Go(func() error {
		for len(times) == 0 || working.Err() == nil {
			began := time.Now()
			if _, err := o.create(ctx, metav1.ObjectMeta{GenerateName: "probe-"}); err != nil {
				return err
			}
			times = append(times, time.Since(began).Seconds())
		}
		return nil
	})
	err := group.Wait()
	slices.Sort(times)
	return times, err
}
