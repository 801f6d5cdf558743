package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"kinship.dev/kinship/examples"
	"kinship.dev/kinship/internal/controlplane"
)

// applyExample gives a stored cluster the example only once, so that what the user has deleted stays deleted.
func (s *session) applyExample(ctx context.Context, name string) error {
	apply := func() ([]byte, error) {
		manifest, err := examples.Manifest(name)
		if err != nil {
			return nil, err
		}
		if err := applyManifest(ctx, s.Cluster, manifest); err != nil {
			return nil, fmt.Errorf("apply the example %s: %w", name, err)
		}
		return []byte("applied"), nil
	}
	var err error
	if s.store.location == nil {
		_, err = apply()
	} else {
		_, err = s.store.location.Keep(ctx, "example-"+name, apply)
	}
	return err
}

// applyManifest creates the objects of a YAML stream in the namespace default, as a client would. The
// cluster settles after each, so that no Pod starts before what it needs. An object that exists is left as it is.
func applyManifest(ctx context.Context, cluster *controlplane.Cluster, manifest []byte) error {
	objects, err := dynamic.NewForConfig(cluster.Config())
	if err != nil {
		return err
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(cluster.Config())
	if err != nil {
		return err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(kinds))
	for stream := yaml.NewYAMLToJSONDecoder(bytes.NewReader(manifest)); ; {
		obj := &unstructured.Unstructured{}
		if err := stream.Decode(&obj.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := create(ctx, objects, mapper, obj); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("create %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
		if err := cluster.Settle(ctx); err != nil {
			return err
		}
	}
}

func create(ctx context.Context, objects dynamic.Interface, mapper meta.RESTMapper, obj *unstructured.Unstructured) error {
	kind := obj.GroupVersionKind()
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	namespace := metav1.NamespaceNone
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		namespace = metav1.NamespaceDefault
	}
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	_, err = objects.Resource(mapping.Resource).Namespace(namespace).Create(ctx, obj, options)
	return err
}
