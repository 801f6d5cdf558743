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
)

const (
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	pageSize           = "500"
)

// route aims a request at a kind's objects in a namespace, or in all if that is empty.
func (*Cluster) route(request *rest.Request, kind *catalog.Kind, namespace string) *rest.Request {
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	return request.AbsPath(root, kind.APIVersion()).NamespaceIfScoped(namespace, kind.Namespaced && namespace != "").Resource(kind.Resource)
}

// send aims a request at the target, or at its collection if it has no name, and returns the answer.
func (c *Cluster) send(ctx context.Context, request *rest.Request, target client.Ref, subresource string, body any) ([]byte, error) {
	c.route(request, target.Kind, target.Namespace)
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
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, c.explain(target, err)
	}
	return result.Raw()
}

// explain turns the 404 for a route into a conflict. It would pass for the end of objects that live on.
func (c *Cluster) explain(target client.Ref, err error) error {
	var status *apierrors.StatusError
	if !apierrors.IsNotFound(err) || !errors.As(err, &status) {
		return err
	}
	if details := status.ErrStatus.Details; details != nil && details.Name != "" && !apierrors.IsUnexpectedServerError(err) {
		return err
	}
	wake.Up(c.doubt)
	return apierrors.NewConflict(target.Kind.GroupResource(), target.Name, errors.New("the server does not serve "+target.Kind.GVR().String()))
}

// list returns a kind's objects as they are now, and the version of the list.
func (c *Cluster) list(ctx context.Context, kind *catalog.Kind, namespace string, whole bool) (objects []catalog.Object, version string, _ error) {
	for next := ""; ; {
		request := c.rest.Get().Param("limit", pageSize)
		if next != "" {
			request.Param("continue", next)
		}
		if !whole {
			request.SetHeader("Accept", acceptMetadataList)
		}
		var page struct {
			Metadata metav1.ListMeta
			Items    []json.RawMessage
		}
		answer, err := c.send(ctx, request, client.Ref{Kind: kind, Namespace: namespace}, "", nil)
		if err == nil {
			err = json.Unmarshal(answer, &page)
		}
		if err != nil {
			return nil, "", err
		}
		for _, item := range page.Items {
			obj, err := decode(kind, whole, item)
			if err != nil {
				return nil, "", err
			}
			objects = append(objects, obj)
		}
		if next = page.Metadata.Continue; next == "" {
			return objects, page.Metadata.ResourceVersion, nil
		}
	}
}

// decode gives an object the form that it has in process.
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
