package kinshiptest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/manifest"
)

// fieldManager is the name under which this package writes.
const fieldManager = "kinshiptest"

// readManifests returns the objects in the order in which to create them.
func readManifests(paths []string, log *slog.Logger) ([]*manifest.Object, error) {
	var objects []*manifest.Object
	for _, path := range paths {
		found, err := manifest.Read(path, func(warning string) { log.Warn(warning) })
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return stageOf(a) - stageOf(b) })
	return objects, nil
}

func stageOf(obj *manifest.Object) int {
	switch {
	case obj.IsDefinition(), obj.GetAPIVersion() == "v1" && obj.GetKind() == "Namespace":
		return 0
	case isWebhookConfiguration(obj):
		return 2 // Their server does not run yet.
	}
	return 1
}

func (c *Cluster) load(ctx context.Context, objects []*manifest.Object) error {
	namespaces := sets.New("", metav1.NamespaceDefault)
	for _, obj := range objects {
		if err := c.create(ctx, obj, namespaces); err != nil {
			return obj.Fault(err)
		}
	}
	return nil
}

// create makes the object's namespace too, unless that is among those known to exist.
func (c *Cluster) create(ctx context.Context, obj *manifest.Object, namespaces sets.Set[string]) error {
	kind := c.parts.Registry.Kinds().ByKind(obj.GroupVersionKind())
	if kind == nil {
		return fmt.Errorf("the cluster has no such kind in %s: if it is a custom one, load its CRD too", obj.GetAPIVersion())
	}
	if err := c.webhooks.redirect(obj); err != nil {
		return err
	}
	namespace := ""
	if kind.Namespaced {
		namespace = cmp.Or(obj.GetNamespace(), obj.DefaultNamespace)
	}
	options := metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	if !namespaces.Has(namespace) {
		_, err := c.core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, options)
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		namespaces.Insert(namespace)
	}
	// So no object meets a namespace that lacks its default ServiceAccount, or a controller's namesake halfway.
	if err := c.cluster.Settle(ctx); err != nil {
		return err
	}
	client := c.dynamic.Resource(kind.GVR()).Namespace(namespace)
	_, err := client.Create(ctx, &obj.Unstructured, options)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	// A manifest may describe what every cluster has, such as the namespace default.
	patch, err := obj.MarshalJSON()
	if err == nil {
		_, err = client.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: options.FieldValidation})
	}
	return err
}
