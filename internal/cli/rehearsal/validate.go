package rehearsal

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/apiserver/admission"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Validate returns an error for the first plain manifest that the API server would refuse as invalid. places says where each was read.
//
// It tries each as a dry run on a cluster of its own. That cluster has no admission, which would need objects that a dump may lack.
func (r *Rehearsal) Validate(ctx context.Context, places map[*snapshot.Object]string) (err error) {
	var manifests []*snapshot.Object
	for _, obj := range r.snap.Objects() {
		if r.isPlainManifest(obj) {
			manifests = append(manifests, obj)
		}
	}
	if len(manifests) == 0 {
		return nil
	}
	cluster, err := controlplane.Start(ctx, r.validatorConfig())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	config := cluster.Config()
	config.WarningHandler = rest.NoWarnings{}
	v := validator{kinds: cluster.Parts().Registry.Kinds(), namespaces: sets.New("")}
	if v.client, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	for _, obj := range manifests {
		written, err := r.asWritten(obj)
		if err == nil {
			err = v.validate(ctx, written)
		}
		if err != nil {
			return fmt.Errorf("%s: %s %s: %w", places[obj], obj.Kind, obj.Name, err)
		}
	}
	return nil
}

// isPlainManifest reports whether a loaded object has never been in a cluster, and has all its values.
func (r *Rehearsal) isPlainManifest(obj *snapshot.Object) bool {
	return obj.Manifest && obj.ResourceVersion == "" && !obj.Redacted && r.loaded[obj] != nil
}

// validatorConfig describes a cluster that has only the dump's own CRDs. A stand-in has no schema to check.
func (r *Rehearsal) validatorConfig() controlplane.Config {
	config := controlplane.DefaultConfig()
	config.Release, config.Controllers = r.release, nil
	for _, name := range admission.Names() {
		config.AdmissionPlugins = append(config.AdmissionPlugins, "-"+name)
	}
	for _, obj := range r.snap.OfKind(snapshot.CustomResourceDefinition) {
		if crd := r.loaded[obj]; crd != nil {
			config.Contents.Objects = append(config.Contents.Objects, crd.DeepCopyObject().(catalog.Object))
		}
	}
	return config
}

// asWritten returns a manifest without defaults, and with UIDs in its owner references. One in a retired version is returned as loaded.
func (r *Rehearsal) asWritten(obj *snapshot.Object) (*unstructured.Unstructured, error) {
	live, written := r.loaded[obj], obj.Unstructured()
	if live.GetObjectKind().GroupVersionKind() != obj.GroupVersionKind() {
		var err error
		if written.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(live.DeepCopyObject()); err != nil {
			return nil, err
		}
	}
	written.SetOwnerReferences(live.GetOwnerReferences())
	return written, nil
}

// validator tries objects on a cluster.
type validator struct {
	client dynamic.Interface
	kinds  *catalog.Catalog
	// namespaces are those that it has created.
	namespaces sets.Set[string]
}

func (v validator) validate(ctx context.Context, obj *unstructured.Unstructured) error {
	kind := v.kinds.ByKind(obj.GroupVersionKind())
	if kind == nil {
		return nil
	}
	if name := obj.GetNamespace(); !v.namespaces.Has(name) {
		namespace := &unstructured.Unstructured{}
		namespace.SetGroupVersionKind(snapshot.Namespace.WithVersion("v1"))
		namespace.SetName(name)
		if err := v.create(ctx, v.kinds.ByKind(namespace.GroupVersionKind()), namespace, nil); err != nil {
			return err
		}
		v.namespaces.Insert(name)
	}
	return v.create(ctx, kind, obj, []string{metav1.DryRunAll})
}

func (v validator) create(ctx context.Context, kind *catalog.Kind, obj *unstructured.Unstructured, dryRun []string) error {
	options := metav1.CreateOptions{DryRun: dryRun, FieldValidation: metav1.FieldValidationStrict}
	_, err := v.client.Resource(kind.GVR()).Namespace(obj.GetNamespace()).Create(ctx, obj, options)
	if apierrors.IsAlreadyExists(err) { // Validation comes first.
		return nil
	}
	return err
}
