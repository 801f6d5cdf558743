// Package listwatch lists and watches one resource of an API server, and leaves decoding the objects to its caller.
//
// Paging is client-go's pager. Watching is a single request, because callers must see every bookmark and every failure,
// and must accept the opaque resourceVersions of aggregated APIs. Reflector and RetryWatcher handle failures out of sight.
package listwatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// watchTimeoutSeconds is when the server is asked to end a watch, so that a dead one does not last.
const watchTimeoutSeconds = "300"

// lenient accepts the JSON that Kubernetes' own decoder accepts.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Collection is the objects of one resource.
type Collection struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces, and for a cluster-scoped resource.
	Namespace string
	// MetadataOnly asks for PartialObjectMetadata. A server that cannot convert to that sends whole objects.
	MetadataOnly bool
}

// Route sets the path of a request to that of the collection.
func (c Collection) Route(request *rest.Request) *rest.Request {
	root := "/apis"
	if c.Resource.Group == "" {
		root = "/api"
	}
	request.AbsPath(root, c.Resource.Group, c.Resource.Version)
	return request.NamespaceIfScoped(c.Namespace, c.Namespace != "").Resource(c.Resource.Resource)
}

// GetRequest returns a GET of one object.
func (c Collection) GetRequest(client rest.Interface, name string) *rest.Request {
	return c.request(client, "PartialObjectMetadata").Name(name)
}

// ListRequest returns a GET of the collection.
func (c Collection) ListRequest(client rest.Interface) *rest.Request {
	return c.request(client, "PartialObjectMetadataList")
}

func (c Collection) request(client rest.Interface, metadataKind string) *rest.Request {
	accept := "application/json"
	if c.MetadataOnly {
		accept = "application/json;as=" + metadataKind + ";g=meta.k8s.io;v=v1,application/json"
	}
	return c.Route(client.Get()).SetHeader("Accept", accept)
}

// Lister reads collections in pages of 500.
type Lister[T any] struct {
	Client rest.Interface
	// Send makes one request and returns the response body. It decides whether to retry.
	Send   func(context.Context, *rest.Request) ([]byte, error)
	Decode func(raw []byte) (T, error)
	// Progress, if set, is called after each page with the change in the number of objects read.
	Progress func(added int)
}

// List returns the collection's objects, and the resourceVersion from which to watch. If a continue token expires,
// it lists again in one request. With an error, it returns the objects that it had read so far.
func (l Lister[T]) List(ctx context.Context, c Collection) (objects []T, resourceVersion string, _ error) {
	reported := 0
	readPage := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		if options.Continue == "" {
			objects = nil // The pager may be starting again.
		}
		request := c.ListRequest(l.Client).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
		items, meta, err := l.Page(ctx, request)
		if apierrors.IsGone(err) {
			err = apierrors.NewResourceExpired(err.Error()) // The pager knows only this reason for a 410.
		}
		if err != nil {
			return nil, err
		}
		objects, resourceVersion = append(objects, items...), meta.ResourceVersion
		if l.Progress != nil {
			l.Progress(len(objects) - reported)
			reported = len(objects)
		}
		switch {
		case meta.Continue == "":
		case meta.Continue == options.Continue:
			return nil, errors.New("the server gives the same page again")
		case options.Limit == 0:
			return nil, errors.New("the server sent only part of a list that was requested whole")
		}
		// The pager needs only the continue token. It would discard the items on an error, so they are collected above.
		return &metav1.List{ListMeta: meta}, nil
	}
	if _, _, err := pager.New(readPage).List(ctx, metav1.ListOptions{}); err != nil {
		return objects, "", err
	}
	return objects, resourceVersion, nil
}

// Page sends one list request and decodes the response.
func (l Lister[T]) Page(ctx context.Context, request *rest.Request) ([]T, metav1.ListMeta, error) {
	var page struct {
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	body, err := l.Send(ctx, request)
	if err != nil {
		return nil, page.Metadata, err
	}
	err = json.Unmarshal(body, &page, lenient)
	items := make([]T, len(page.Items))
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = l.Decode(page.Items[i])
	}
	if err != nil {
		return nil, page.Metadata, fmt.Errorf("the server's reply is malformed: %w", err)
	}
	return items, page.Metadata, nil
}

// Watch opens a watch for the changes after resourceVersion. Pass the result to ReadEvents.
func (c Collection) Watch(ctx context.Context, client rest.Interface, resourceVersion string) (io.ReadCloser, error) {
	// The caller retries: for a new CRD, the server's Retry-After is a whole second.
	request := c.request(client, "PartialObjectMetadata").MaxRetries(0)
	request.Param("watch", "true").Param("resourceVersion", resourceVersion)
	return request.Param("allowWatchBookmarks", "true").Param("timeoutSeconds", watchTimeoutSeconds).Stream(ctx)
}

// ReadEvents calls handle for each event of a watch in order, bookmarks included, and then closes the watch.
// It returns nil if the server ends the watch, and an ERROR event as an API error.
func ReadEvents(stream io.ReadCloser, handle func(event watch.EventType, raw []byte) error) error {
	defer stream.Close()
	decoder := jsontext.NewDecoder(stream, lenient)
	for {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		err := json.UnmarshalDecode(decoder, &event)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case event.Type == watch.Error:
			failure := &apierrors.StatusError{}
			return errors.Join(failure, json.Unmarshal(event.Object, &failure.ErrStatus, lenient))
		}
		if err := handle(event.Type, event.Object); err != nil {
			return err
		}
	}
}

// Backoff returns delays that double from first until they reach limit.
func Backoff(first, limit time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: 2, Cap: limit, Steps: math.MaxInt}
}
