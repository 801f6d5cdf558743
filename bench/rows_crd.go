package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// definitionText takes a CRD's group, kind and plural.
const definitionText = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s, labels: {` + dependentLabel + `: "true"}}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]s}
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

// kindsAGroup is about what a Crossplane provider has.
const kindsAGroup = 25

func crdRows(z sizes) []row {
	count, kinds := z.of(10_000), z.of(150)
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
		tenfold("crds", kinds, definitionsLife,
			slices.Concat(costLines(thousands(kinds)+" CRDs: created"), costLines(thousands(kinds)+" CRDs: deleted"))...),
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

// definitionsLife measures the creation of many CRDs, and their deletion as one collection.
func definitionsLife(count int) workload {
	return func(ctx context.Context, c *cluster) ([]float64, error) {
		created, err := c.cost(ctx, func() error {
			return concurrently(ctx, count, func(ctx context.Context, i int) error {
				return c.define(ctx, fmt.Sprintf("group%d.bench.kinship.dev", i/kindsAGroup), fmt.Sprint("Kind", i))
			})
		})
		if err != nil {
			return nil, err
		}
		crds := c.metadata.Resource(definitions())
		deleted, err := c.cost(ctx,
			func() error { return crds.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}) },
			func() error { return awaitNone(ctx, crds) },
		)
		return slices.Concat(created, deleted), err
	}
}

func definitions() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
}

func (c *cluster) defineWidgets(ctx context.Context) error {
	kind := c.widgets().kind
	return c.define(ctx, kind.Group, kind.Kind)
}

// define creates a CRD, and returns once its resource is served.
func (c *cluster) define(ctx context.Context, group, kind string) error {
	resource := schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(kind) + "s"}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(fmt.Appendf(nil, definitionText, group, kind, resource.Resource), &crd.Object); err != nil {
		return err
	}
	if _, err := c.dynamic.Resource(definitions()).Create(ctx, &crd, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create the CRD: %w", err)
	}
	return poll(ctx, func() (bool, error) {
		_, err := c.metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1})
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
