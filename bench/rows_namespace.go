package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func namespaceRows(z sizes) []row {
	const name = "doomed"
	count := z.of(100)
	remove := func(ctx context.Context, c *cluster) ([]float64, error) {
		doomed := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := c.typed.CoreV1().Namespaces().Create(ctx, doomed, metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("create the namespace: %w", err)
		}
		content := c.configMaps(name)
		if err := content.createMany(ctx, count); err != nil {
			return nil, err
		}
		namespaces := c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces"))
		seconds, err := timeRemoval(ctx, namespaces, name, metav1.DeletePropagationBackground)
		if err != nil {
			return nil, err
		}
		return seconds, content.expectDependents(ctx, 0)
	}
	return []row{
		compared("namespace", remove, "delete a namespace of "+thousands(count)+" ConfigMaps").
			noting("Kubernetes waits a fixed 5 s before it empties a namespace."),
	}
}
