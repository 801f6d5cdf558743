package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A shape creates an owner with count objects below it.
type shape func(o objects, ctx context.Context, count int) error

func scaleRows(z sizes) (rows []row) {
	for _, s := range []struct {
		name  string
		build shape
	}{{"wide", objects.createFamily}, {"deep", objects.createChain}} {
		step := func(name string, count int) row {
			of := fmt.Sprintf("%s ConfigMaps, %s: ", thousands(count), s.name)
			return tenfold(name, count, s.build.lifeOf, of+"created", of+"collected", of+"growth in memory").weighing(1)
		}
		million := step(s.name+"-million", z.of(100_000))
		million.long = true
		rows = append(rows, step(s.name, z.of(10_000)), million)
	}
	return rows
}

// lifeOf times the creation of a shape and its background cascade, and measures the memory that the two have added.
func (build shape) lifeOf(count int) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		atRest, err := resident(ctx, c.pids...)
		if err != nil {
			return nil, err
		}
		configMaps := c.configMaps(namespace)
		created, err := timed(func() error { return build(configMaps, ctx, count) }, func() error { return configMaps.awaitCollector(ctx) })
		if err != nil {
			return nil, err
		}
		collected, err := timeBackgroundDelete(ctx, configMaps, ownerName, configMaps)
		if err != nil {
			return nil, err
		}
		after, err := resident(ctx, c.pids...)
		return slices.Concat(created, collected, []float64{after - atRest}), err
	}
}

// createChain creates an owner and count objects, each owned by the one before. A link needs its owner's
// UID, so each client makes a stretch of its own, and the stretches are then joined.
func (o objects) createChain(ctx context.Context, count int) error {
	owner, err := o.create(ctx, metav1.ObjectMeta{Name: ownerName})
	if err != nil {
		return fmt.Errorf("create the owner: %w", err)
	}
	var ends [clients][]metav1.OwnerReference
	err = concurrently(ctx, count, func(ctx context.Context, i int) error {
		link, err := o.create(ctx, dependent(i, ends[i%clients]...))
		if err == nil {
			ends[i%clients] = []metav1.OwnerReference{o.reference(link.GetName(), link.GetUID())}
		}
		return err
	})
	above := []metav1.OwnerReference{o.reference(ownerName, owner.GetUID())}
	for stretch := 0; stretch < min(clients, count) && err == nil; stretch++ {
		head := metav1.PartialObjectMetadata{ObjectMeta: dependent(stretch, above...)}
		patch, _ := json.Marshal(head) // Metadata always has a JSON form.
		_, err = o.Patch(ctx, head.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		above = ends[stretch]
	}
	return err
}
