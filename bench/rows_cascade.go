package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func cascadeRows(z sizes) []row {
	count := z.of(10_000)
	over := " delete, " + thousands(count) + " ConfigMaps"
	background := configMapCascade(count, metav1.DeletePropagationBackground)
	return []row{
		compared("background", background, "background"+over),
		comparedDurably("durable", background, "background"+over+", --data-dir"),
		compared("foreground", configMapCascade(count, metav1.DeletePropagationForeground), "foreground"+over),
		compared("orphan", configMapCascade(count, metav1.DeletePropagationOrphan), "orphan"+over),
	}
}

func configMapCascade(count int, policy metav1.DeletionPropagation) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		return c.configMaps(namespace).cascade(ctx, count, policy)
	}
}

// cascade creates an owner with count dependents, and times its deletion.
func (o objects) cascade(ctx context.Context, count int, policy metav1.DeletionPropagation) ([]float64, error) {
	if err := o.createFamily(ctx, count); err != nil {
		return nil, err
	}
	if err := o.awaitCollector(ctx); err != nil {
		return nil, err
	}
	if policy == metav1.DeletePropagationBackground {
		return timeBackgroundDelete(ctx, o, ownerName, o)
	}
	// Under the other policies the owner goes last.
	seconds, err := timeRemoval(ctx, o, ownerName, policy)
	if err != nil {
		return nil, err
	}
	if policy == metav1.DeletePropagationOrphan {
		return seconds, o.expectDependents(ctx, count)
	}
	return seconds, o.expectDependents(ctx, 0)
}
