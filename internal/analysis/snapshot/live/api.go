package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/listwatch"
)

const (
	// defaultTimeout bounds a request when the user has set no limit.
	defaultTimeout = time.Minute
	// throttleTimeout is how long one request waits in total for a server that responds with 429.
	throttleTimeout    = 30 * time.Second
	firstThrottleDelay = 100 * time.Millisecond
)

var errWatchEnded = errors.New("the server ended the watch at once")

// api sends requests to a cluster.
type api struct {
	client *rest.RESTClient
	// streams is the client for watches. It has no timeout.
	streams   *rest.RESTClient
	discovery *discovery.DiscoveryClient
	keep      snapshot.Keep
}

// address names an object or, if name is empty, a collection.
type address struct {
	kind            *snapshot.Kind
	namespace, name string
}

func addressOf(kind *snapshot.Kind, namespace, name string) address {
	if !kind.Namespaced {
		namespace = ""
	}
	return address{kind, namespace, name}
}

func (at address) collection(withBody bool) listwatch.Collection {
	return listwatch.Collection{Resource: at.kind.GVR(), Namespace: at.namespace, MetadataOnly: !withBody}
}

func (at address) notFound() error {
	return apierrors.NewNotFound(at.kind.GVR().GroupResource(), at.name)
}

func newAPI(config *rest.Config, keep snapshot.Keep) (*api, error) {
	config = rest.CopyConfig(config)
	// No client-side rate limit: parallelism and the server's 429s bound the load.
	config.QPS, config.RateLimiter = -1, nil
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	// Every kind is listed, so a warning that one is deprecated tells the user nothing.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	a := &api{keep: keep}
	if a.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if a.client, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient); err != nil {
		return nil, err
	}
	unlimited := *httpClient
	unlimited.Timeout = 0
	a.streams, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), &unlimited)
	return a, err
}

func send(ctx context.Context, request *rest.Request) (body []byte, err error) {
	err = retryThrottled(ctx, func() error {
		// client-go's own retries have no time limit, and ignore a 429 without Retry-After.
		result := request.MaxRetries(0).Do(ctx)
		body, _ = result.Raw() // Error gives the same error, with the server's Status.
		return result.Error()
	})
	return body, err
}

// retryThrottled calls try again for as long as the server asks for a retry, up to throttleTimeout.
func retryThrottled(ctx context.Context, try func() error) error {
	backoff := listwatch.Backoff(firstThrottleDelay, throttleTimeout)
	var waited time.Duration
	for {
		err := try()
		seconds, retryAfter := apierrors.SuggestsClientDelay(err)
		throttled := retryAfter || apierrors.IsTooManyRequests(err)
		pause := max(time.Duration(seconds)*time.Second, backoff.Step())
		waited += pause
		if !throttled || waited > throttleTimeout {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (a *api) get(ctx context.Context, at address, withBody bool) (*snapshot.Object, error) {
	if at.name == "" || len(rest.IsValidPathSegmentName(at.name)) > 0 {
		// No object can have this name, and it must not become part of a path.
		return nil, at.notFound()
	}
	raw, err := send(ctx, at.collection(withBody).GetRequest(a.client, at.name))
	if apierrors.IsForbidden(err) {
		return a.listOne(ctx, at, withBody)
	}
	if err != nil {
		return nil, err
	}
	return decode(snapshot.NewDecoder(a.keep), raw, at.kind)
}

// listOne is get for a user who may only list.
func (a *api) listOne(ctx context.Context, at address, withBody bool) (*snapshot.Object, error) {
	named := fields.OneTermEqualSelector(metav1.ObjectNameField, at.name)
	request := at.collection(withBody).ListRequest(a.client).Param("fieldSelector", named.String())
	objects, _, err := a.lister(at.kind, nil).Page(ctx, request)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("the list is not served") // This says nothing of the object.
	}
	if err != nil {
		return nil, err
	}
	// An aggregated API may ignore the selector.
	if i := slices.IndexFunc(objects, func(obj *snapshot.Object) bool { return obj.Name == at.name }); i >= 0 {
		return objects[i], nil
	}
	return nil, at.notFound()
}

func (a *api) lister(kind *snapshot.Kind, progress func(int)) listwatch.Lister[*snapshot.Object] {
	decoder := snapshot.NewDecoder(a.keep)
	return listwatch.Lister[*snapshot.Object]{
		Client: a.client, Send: send, Progress: progress,
		Decode: func(raw []byte) (*snapshot.Object, error) { return decode(decoder, raw, kind) },
	}
}

// watch reports each change after a resourceVersion, and resumes for as long as it can.
func (a *api) watch(ctx context.Context, at address, withBody bool, version string, report func(watch.EventType, *snapshot.Object)) error {
	decoder := snapshot.NewDecoder(a.keep)
	handle := func(event watch.EventType, raw []byte) error {
		obj, err := decode(decoder, raw, at.kind)
		if err != nil {
			return err
		}
		version = obj.ResourceVersion
		if event != watch.Bookmark {
			report(event, obj)
		}
		return nil
	}
	for {
		began, from := time.Now(), version
		events, err := at.collection(withBody).Watch(ctx, a.streams, version)
		if err != nil {
			return err
		}
		if err := listwatch.ReadEvents(events, handle); err != nil {
			return err
		}
		if version == from && time.Since(began) < time.Second {
			return errWatchEnded
		}
	}
}

func decode(decoder *snapshot.Decoder, raw []byte, kind *snapshot.Kind) (*snapshot.Object, error) {
	obj, err := decoder.Decode(raw)
	if err != nil {
		return nil, err
	}
	return obj, decoder.Assume(obj, kind.GroupKind().WithVersion(kind.GVR().Version))
}
