package kinshiptest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"kinship.dev/kinship/internal/controlplane/manifest"
)

// fieldManager is the field manager of this package's writes.
const fieldManager = "kinshiptest"

// readManifests returns the objects in the order in which they must be created.
func readManifests(paths []string) ([]*manifest.Object, error) {
	var objects []*manifest.Object
	for _, path := range paths {
		found, err := manifest.Read(path)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	slices.SortStableFunc(objects, func(a, b *manifest.Object) int { return creationOrder(a) - creationOrder(b) })
	return objects, nil
}

func creationOrder(obj *manifest.Object) int {
	switch {
	case obj.IsCRD(), obj.GetAPIVersion() == "v1" && obj.GetKind() == "Namespace":
		return 0
	case isWebhookConfiguration(obj):
		return 2 // The webhook server is not running yet, so these would block other objects.
	}
	return 1
}

func (c *Cluster) applyManifests(ctx context.Context, objects []*manifest.Object) error {
	namespaces := sets.New(metav1.NamespaceDefault)
	for _, obj := range objects {
		if err := c.apply(ctx, obj, namespaces); err != nil {
			return obj.WrapError(err)
		}
	}
	return nil
}

// apply creates or patches an object. It first creates the object's namespace, unless that is in knownNamespaces.
func (c *Cluster) apply(ctx context.Context, obj *manifest.Object, knownNamespaces sets.Set[string]) error {
	kind := c.parts.Registry.Kinds().ByKind(obj.GroupVersionKind())
	if kind == nil {
		return fmt.Errorf("the cluster has no such kind in %s: if it is a custom resource, load its CRD too", obj.GetAPIVersion())
	}
	if err := c.webhooks.redirect(obj); err != nil {
		return err
	}
	namespace := ""
	if kind.Namespaced {
		namespace = cmp.Or(obj.GetNamespace(), obj.DefaultNamespace)
		if err := c.ensureNamespace(ctx, namespace, knownNamespaces); err != nil {
			return err
		}
	}
	// Let the controllers finish first. A Pod needs its namespace's default ServiceAccount, and a controller may be about to
	// create an object with the same name as this one.
	if err := c.cluster.Settle(ctx); err != nil {
		return err
	}
	return createOrPatch(ctx, c.dynamic.Resource(kind.GVR()).Namespace(namespace), obj)
}

func (c *Cluster) ensureNamespace(ctx context.Context, name string, known sets.Set[string]) error {
	if known.Has(name) {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := c.core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	known.Insert(name)
	return nil
}

// createOrPatch patches an object that already exists, because a manifest may describe something that every cluster has,
// such as the default namespace.
func createOrPatch(ctx context.Context, client dynamic.ResourceInterface, obj *manifest.Object) error {
	createOptions := metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	_, err := client.Create(ctx, &obj.Unstructured, createOptions)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	patch, err := obj.MarshalJSON()
	if err != nil {
		return err
	}
	patchOptions := metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict}
	_, err = client.Patch(ctx, obj.GetName(), types.MergePatchType, patch, patchOptions)
	return err
}
