package apiserver

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/unknownfields"
)

// minWatchTimeout is Kubernetes' default. A watch that sets no timeout lasts between one and two times this long.
const minWatchTimeout = 30 * time.Minute

var (
	customPatchTypes  = []string{string(types.JSONPatchType), string(types.MergePatchType), string(types.ApplyYAMLPatchType)}
	builtinPatchTypes = slices.Insert(slices.Clone(customPatchTypes), 2, string(types.StrategicMergePatchType))
)

// resourceHandler routes resource requests to the registry's endpoints.
type resourceHandler struct {
	registry   *registry.Registry
	processes  Processes
	authorizer authorizer.Authorizer
}

func (h resourceHandler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	info, _ := request.RequestInfoFrom(req.Context())
	handler, err := h.route(req, info)
	if err == nil {
		err = checkYAMLAliases(req)
	}
	switch {
	case err == nil:
		handler.ServeHTTP(w, req)
	case !errors.Is(err, errNoRoute):
		WriteError(w, req, err)
	case h.registry.Kinds().HasBuiltinGroup(info.APIGroup):
		WriteError(w, req, registry.NotServed())
	default:
		// Without a Status in the body, clients write their own message, which names the resource.
		http.NotFound(w, req)
	}
}

var errNoRoute = errors.New("no such route")

func (h resourceHandler) kindOf(info *request.RequestInfo) *catalog.Kind {
	resource := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	return h.registry.Kinds().ByResource(resource)
}

func (h resourceHandler) route(req *http.Request, info *request.RequestInfo) (http.Handler, error) {
	kind := h.kindOf(info)
	if kind == nil {
		return nil, errNoRoute
	}
	if isProcessRoute(info) {
		return h.processRoute(kind, info)
	}
	if err := checkRoute(kind, info); err != nil {
		return nil, err
	}
	resource, err := h.registry.Resource(kind)
	if err != nil {
		return nil, err
	}
	resource.Warn(req.Context())
	endpoint := resource.Endpoint(info.Subresource)
	if endpoint == nil {
		return nil, errNoRoute // The CRD has just changed.
	}
	if info.Verb == "create" {
		return h.createHandlerOf(endpoint, req.UserAgent())
	}
	return h.handlerOf(kind, endpoint, info.Verb)
}

// checkRoute returns an error if the kind does not serve the request's path or verb.
func checkRoute(kind *catalog.Kind, info *request.RequestInfo) error {
	// info.Name may come from a field selector.
	named := len(info.Parts) > 1
	isNamespace := kind.Group == "" && kind.Resource == "namespaces"
	verbs := kind.Verbs
	if info.Subresource != "" {
		subresource, ok := kind.Subresource(info.Subresource)
		if !ok && kind.Custom {
			return apierrors.NewNotFound(kind.GroupResource(), info.Name)
		} else if !ok {
			return errNoRoute
		}
		verbs = subresource.Verbs
	}
	acrossNamespaces := kind.Namespaced && info.Namespace == ""
	missingNamespace := acrossNamespaces && named
	unexpectedNamespace := !kind.Namespaced && info.Namespace != "" && !isNamespace
	// A create-only resource, such as bindings, has no path for one object.
	unexpectedName := named && !kind.Allows("get")
	if len(info.Parts) > 3 || missingNamespace || unexpectedNamespace || unexpectedName {
		return errNoRoute
	}
	fits := slices.Contains(verbs, info.Verb)
	if kind.Custom {
		switch {
		case acrossNamespaces && info.Verb != "list" && info.Verb != "watch":
			return errNoRoute
		case !fits:
			return apierrors.NewMethodNotSupported(kind.GroupResource(), info.Verb)
		}
		return nil
	}
	switch info.Verb {
	case "create":
		fits = fits && !acrossNamespaces && named == (info.Subresource != "")
	case "deletecollection":
		fits = fits && !acrossNamespaces
	case "update", "patch":
		fits = fits && named
	}
	if !fits {
		return apierrors.NewGenericServerResponse(http.StatusMethodNotAllowed, "", schema.GroupResource{}, "", "", 0, false)
	}
	return nil
}

// handlerOf makes a new handler for each request. The library's handlers wrap their admission chain again each time that
// they run, so a reused one would grow without bound.
func (h resourceHandler) handlerOf(kind *catalog.Kind, endpoint *registry.Endpoint, verb string) (http.Handler, error) {
	storage, admit := endpoint.Storage, h.registry.Admission()
	switch verb {
	case "get":
		return handlers.GetResource(storage.(rest.Getter), endpoint.Scope), nil
	case "list":
		return handlers.ListResource(storage.(rest.Lister), storage.(rest.Watcher), endpoint.Scope, false, minWatchTimeout), nil
	case "watch":
		watch := handlers.ListResource(storage.(rest.Lister), storage.(rest.Watcher), endpoint.Scope, true, minWatchTimeout)
		return cutWhenStalled(watch, stallLimit), nil
	case "delete":
		return handlers.DeleteResource(storage.(rest.GracefulDeleter), true, endpoint.Scope, admit), nil
	case "deletecollection":
		return handlers.DeleteCollection(storage.(rest.CollectionDeleter), true, endpoint.Scope, admit), nil
	}
	scope, err := endpoint.WriteScope()
	if err != nil {
		return nil, err
	}
	switch {
	case verb == "update":
		return handlers.UpdateResource(storage.(rest.Updater), scope, admit), nil
	case kind.Custom:
		return handlers.PatchResource(storage.(rest.Patcher), scope, admit, customPatchTypes), nil
	}
	patch := handlers.PatchResource(storage.(rest.Patcher), scope, admit, builtinPatchTypes)
	return withKnownFields(patch, unknownfields.In(h.registry.Release(), storage.New())), nil
}

func (h resourceHandler) createHandlerOf(endpoint *registry.Endpoint, userAgent string) (http.Handler, error) {
	scope, admit, err := endpoint.ForCreate(userAgent, h.registry.Admission())
	if err != nil {
		return nil, err
	}
	action, acts := endpoint.Storage.(rest.NamedCreater)
	switch {
	case !acts:
		return handlers.CreateResource(endpoint.Storage.(rest.Creater), scope, admit), nil
	case scope.Subresource == "":
		return handlers.CreateResource(namedByBody{action}, scope, admit), nil
	}
	return handlers.CreateNamedResource(action, scope, admit), nil
}

// namedByBody serves a create-only resource, such as bindings, whose name is in the body and not in the URL.
type namedByBody struct{ rest.NamedCreater }

func (n namedByBody) Create(ctx context.Context, obj runtime.Object, validate rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	return n.NamedCreater.Create(ctx, obj.(metav1.Object).GetName(), obj, validate, options)
}
