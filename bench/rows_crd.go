package main

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.bench.kinship.dev}
spec:
  group: bench.kinship.dev
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {key: {type: string}}}
`

func crdRows(z sizes) []row {
	count := z.of(10_000)
	cascade := func(ctx context.Context, c *cluster) ([]float64, error) {
		if err := c.defineWidgets(ctx); err != nil {
			return nil, err
		}
		return c.widgets().cascade(ctx, count, metav1.DeletePropagationBackground)
	}
	return []row{
		compared("custom", cascade, "background delete, "+thousands(count)+" custom resources"),
		compared("new-crd", firstCascade, "new CRD to the end of its first foreground delete").
			noting("Kubernetes' collector looks for new kinds every 30 s, and a fresh cluster has most of that to wait."),
	}
}

func firstCascade(ctx context.Context, c *cluster) ([]float64, error) {
	widgets := c.widgets()
	return timed(
		func() error { return c.defineWidgets(ctx) },
		func() error { return widgets.createFamily(ctx, 1) },
		func() error {
			_, err := timeRemoval(ctx, widgets, ownerName, metav1.DeletePropagationForeground)
			return err
		},
		// A collector that has just discovered a kind may release an owner before it has
		// seen the dependent.
		func() error { return awaitNone(ctx, widgets) },
	)
}

// defineWidgets creates the CRD, and returns once its resource is served.
func (c *cluster) defineWidgets(ctx context.Context) error {
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(widgetDefinition), &crd.Object); err != nil {
		return err
	}
	crds := c.dynamic.Resource(crd.GroupVersionKind().GroupVersion().WithResource("customresourcedefinitions"))
	if _, err := crds.Create(ctx, &crd, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the CRD: %w", err)
	}
	return poll(ctx, func() (bool, error) {
		_, err := c.widgets().List(ctx, metav1.ListOptions{Limit: 1})
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return true, err
	})
}

func (c *cluster) widgets() objects {
	version := schema.GroupVersion{Group: "bench.kinship.dev", Version: "v1"}
	kind, resource := version.WithKind("Widget"), version.WithResource("widgets")
	return objects{
		ResourceInterface: c.metadata.Resource(resource).Namespace(namespace),
		kind:              kind,
		create: func(ctx context.Context, meta metav1.ObjectMeta) (metav1.Object, error) {
			widget := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"key": "value"}}}
			widget.SetGroupVersionKind(kind)
			widget.SetName(meta.Name)
			widget.SetLabels(meta.Labels)
			widget.SetOwnerReferences(meta.OwnerReferences)
			return c.dynamic.Resource(resource).Namespace(namespace).Create(ctx, widget, metav1.CreateOptions{})
		},
	}
}
