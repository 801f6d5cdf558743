package kinshiptest

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"kinship.dev/kinship/internal/controlplane/manifest"
	"kinship.dev/kinship/internal/controlplane/manifest/builtin"
	"kinship.dev/kinship/internal/kube/catalog"
)

// fieldManager is the field manager of this package's writes.
const fieldManager = "kinshiptest"

// readManifests returns the objects in the order in which they must be created.
func readManifests(paths []string) ([]*manifest.Object, error) {
	var objects []*manifest.Object
	for _, path := range paths {
		found, err := manifest.Read(path, builtin.Kustomize)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	manifest.Sort(objects)
	return objects, nil
}

// applyManifests creates or patches the objects, with their webhooks redirected. It creates the namespaces that they need.
func (c *Cluster) applyManifests(ctx context.Context, objects []*manifest.Object) error {
	namespaces := sets.New(metav1.NamespaceNone, metav1.NamespaceDefault)
	return manifest.Applier{
		Kinds: c.parts.Registry.Kinds, Settle: c.cluster.Settle,
		Prepare: func(ctx context.Context, kind *catalog.Kind, obj *manifest.Object) error {
			if err := c.webhooks.Redirect(obj); err != nil {
				return err
			}
			return c.ensureNamespace(ctx, namespaceFor(kind, obj), namespaces)
		},
		Write: func(ctx context.Context, kind *catalog.Kind, obj *manifest.Object) error {
			return createOrPatch(ctx, c.dynamic.Resource(kind.GVR()).Namespace(namespaceFor(kind, obj)), obj)
		},
	}.Apply(ctx, objects)
}

func namespaceFor(kind *catalog.Kind, obj *manifest.Object) string {
	if !kind.Namespaced {
		return metav1.NamespaceNone
	}
	return cmp.Or(obj.GetNamespace(), obj.DefaultNamespace)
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
