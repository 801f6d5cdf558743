package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

const (
	pageSize = 500
	// defaultTimeout bounds a request when the user has set no limit.
	defaultTimeout = time.Minute
	// patience is how long one request waits, in all, for a server that answers 429.
	patience     = 30 * time.Second
	firstBackOff = 100 * time.Millisecond
)

// api makes single requests of a cluster.
type api struct {
	client *rest.RESTClient
	// streams has no time limit.
	streams   *rest.RESTClient
	discovery *discovery.DiscoveryClient
	keep      snapshot.Keep
}

// address is an object, or without a name a list.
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

func (at address) notFound() error {
	return apierrors.NewNotFound(at.kind.GVR().GroupResource(), at.name)
}

func newAPI(config *rest.Config, keep snapshot.Keep) (*api, error) {
	config = rest.CopyConfig(config)
	// The number of requests under way is the limit, and the server's 429.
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

// request returns a GET of the address, in the given form of metadata unless the body is wanted.
func request(client *rest.RESTClient, at address, withBody bool, form string) *rest.Request {
	gvr := at.kind.GVR()
	root, accept := "/apis", "application/json"
	if gvr.Group == "" {
		root = "/api"
	}
	if !withBody {
		accept += ";as=" + form + ";g=meta.k8s.io;v=v1," + accept
	}
	get := client.Get().AbsPath(root, gvr.Group, gvr.Version).NamespaceIfScoped(at.namespace, at.namespace != "")
	// client-go's own retries have no bound in time, and pass over a 429 without Retry-After.
	return get.Resource(gvr.Resource).SetHeader("Accept", accept).MaxRetries(0)
}

func send(ctx context.Context, request *rest.Request) (body []byte, err error) {
	err = patiently(ctx, func() error {
		result := request.Do(ctx)
		body, _ = result.Raw() // Error gives the same error, with the server's Status.
		return result.Error()
	})
	return body, err
}

// patiently tries again for as long as the server asks for that, within patience.
func patiently(ctx context.Context, try func() error) error {
	for waited, backOff := time.Duration(0), firstBackOff; ; backOff *= 2 {
		err := try()
		seconds, asked := apierrors.SuggestsClientDelay(err)
		pause := max(time.Duration(seconds)*time.Second, backOff)
		if waited += pause; !asked && !apierrors.IsTooManyRequests(err) || waited > patience {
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
	raw, err := send(ctx, request(a.client, at, withBody, "PartialObjectMetadata").Name(at.name))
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
	raw, err := send(ctx, request(a.client, at, withBody, "PartialObjectMetadataList").Param("fieldSelector", named.String()))
	if apierrors.IsNotFound(err) {
		return nil, errors.New("the list is not served") // This says nothing of the object.
	}
	if err != nil {
		return nil, err
	}
	objects, _, err := decodePage(snapshot.NewDecoder(a.keep), raw, at.kind)
	if err != nil {
		return nil, err
	}
	// An aggregated API may ignore the selector.
	if i := slices.IndexFunc(objects, func(obj *snapshot.Object) bool { return obj.Name == at.name }); i >= 0 {
		return objects[i], nil
	}
	return nil, at.notFound()
}

// list reads every page, and calls paged with the size of each. It also returns the resourceVersion
// from which to watch. With an error, it returns the objects that came before.
func (a *api) list(ctx context.Context, at address, withBody bool, paged func(int)) (objects []*snapshot.Object, version string, _ error) {
	decoder := snapshot.NewDecoder(a.keep)
	for token, whole := "", false; ; {
		page := request(a.client, at, withBody, "PartialObjectMetadataList")
		if !whole {
			page.Param("limit", strconv.Itoa(pageSize))
		}
		if token != "" {
			page.Param("continue", token)
		}
		raw, err := send(ctx, page)
		if token != "" && !whole && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			// A list in one piece cannot expire again.
			paged(-len(objects))
			objects, token, whole = nil, "", true
			continue
		}
		if err != nil {
			return objects, "", err
		}
		items, meta, err := decodePage(decoder, raw, at.kind)
		if err != nil {
			return objects, "", fmt.Errorf("the server's reply is malformed: %w", err)
		}
		objects = append(objects, items...)
		paged(len(items))
		switch meta.Continue {
		case "":
			return objects, meta.ResourceVersion, nil
		case token:
			return objects, "", errors.New("the server gives the same page again")
		}
		token = meta.Continue
	}
}

type pageMetadata struct {
	Continue        string `json:"continue"`
	ResourceVersion string `json:"resourceVersion"`
}

func decodePage(decoder *snapshot.Decoder, raw []byte, kind *snapshot.Kind) (objects []*snapshot.Object, _ pageMetadata, _ error) {
	var page struct {
		Metadata pageMetadata     `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	if err := json.Unmarshal(raw, &page, snapshot.Lenient); err != nil {
		return nil, pageMetadata{}, err
	}
	for _, item := range page.Items {
		obj, err := decode(decoder, item, kind)
		if err != nil {
			return nil, pageMetadata{}, err
		}
		objects = append(objects, obj)
	}
	return objects, page.Metadata, nil
}

func decode(decoder *snapshot.Decoder, raw []byte, kind *snapshot.Kind) (*snapshot.Object, error) {
	obj, err := decoder.Decode(raw)
	if err != nil {
		return nil, err
	}
	return obj, decoder.Assume(obj, kind.GroupKind().WithVersion(kind.GVR().Version))
}
