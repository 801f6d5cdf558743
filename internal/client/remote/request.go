package remote

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/listwatch"
)

// collectionOf returns a kind's objects in a namespace, or in all namespaces if that is empty.
func collectionOf(kind *catalog.Kind, namespace string, whole bool) listwatch.Collection {
	if !kind.Namespaced {
		namespace = ""
	}
	return listwatch.Collection{Resource: kind.GVR(), Namespace: namespace, MetadataOnly: !whole}
}

// send sends a request for the target, or for its collection if it has no name, and returns the response body.
func (c *Cluster) send(ctx context.Context, request *rest.Request, target client.Ref, subresource string, body any) ([]byte, error) {
	collectionOf(target.Kind, target.Namespace, true).Route(request)
	if target.Name != "" {
		request.Name(target.Name)
	}
	if subresource != "" {
		request.SubResource(subresource)
	}
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		request.SetHeader("Content-Type", "application/json").Body(encoded)
	}
	response, err := do(ctx, request)
	return response, c.explain(target, err)
}

func do(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}

// explain turns the 404 for a resource that is not served into a conflict, and returns any other error as it is. Callers
// would take NotFound to mean that the object is gone, when it may still exist.
func (c *Cluster) explain(target client.Ref, err error) error {
	var status *apierrors.StatusError
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return err
	}
	if details := status.ErrStatus.Details; details != nil && details.Name != "" && !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	wake.Up(c.discoveryStale)
	return apierrors.NewConflict(target.Kind.GroupResource(), target.Name, errors.New("the server does not serve "+target.Kind.GVR().String()))
}

// list returns a kind's current objects, and the list's resourceVersion.
func (c *Cluster) list(ctx context.Context, kind *catalog.Kind, namespace string, whole bool) ([]catalog.Object, string, error) {
	lister := listwatch.Lister[catalog.Object]{
		Client: c.rest,
		Send:   do,
		Decode: func(raw []byte) (catalog.Object, error) { return decode(kind, whole, raw) },
	}
	objects, version, err := lister.List(ctx, collectionOf(kind, namespace, whole))
	if err != nil {
		return nil, "", c.explain(client.Ref{Kind: kind}, err)
	}
	return objects, version, nil
}

// decode returns an object in the Go type that the in-process client uses for it.
func decode(kind *catalog.Kind, whole bool, raw []byte) (catalog.Object, error) {
	switch {
	case !whole:
		obj := &metav1.PartialObjectMetadata{}
		err := utiljson.Unmarshal(raw, obj)
		delete(obj.Annotations, corev1.LastAppliedConfigAnnotation) // It may be as large as all the rest.
		return obj, err
	case isBuiltin(kind):
		obj := kind.New()
		err := utiljson.Unmarshal(raw, obj)
		obj.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
		return obj, err
	}
	obj := &unstructured.Unstructured{}
	return obj, utiljson.Unmarshal(raw, &obj.Object)
}
