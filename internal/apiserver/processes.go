package apiserver

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Processes serves a Pod's log, exec, attach and portforward subresources. The container in the options is known to exist.
// A method that returns an error has not written a response.
type Processes interface {
	// Runs reports whether there is a program for a container. The others are simulated.
	Runs(spec *corev1.Container) bool
	ServeLog(w http.ResponseWriter, req *http.Request, pod *corev1.Pod, options *corev1.PodLogOptions) error
	ServeExec(w http.ResponseWriter, req *http.Request, pod *corev1.Pod, options *corev1.PodExecOptions) error
	ServeAttach(w http.ResponseWriter, req *http.Request, pod *corev1.Pod, options *corev1.PodAttachOptions) error
	ServePortForward(w http.ResponseWriter, req *http.Request, pod *corev1.Pod, options *corev1.PodPortForwardOptions) error
	// LoadImages adds the images of an archive, and returns their names.
	LoadImages(ctx context.Context, archive io.Reader) ([]string, error)
}

func isProcessRoute(info *request.RequestInfo) bool {
	if info.APIGroup != "" || info.Subresource == "" {
		return false
	}
	kind := catalog.Builtin().ByResource(corev1.SchemeGroupVersion.WithResource(info.Resource))
	return kind != nil && hasStream(kind, info.Subresource)
}

func hasStream(kind *catalog.Kind, name string) bool {
	return slices.ContainsFunc(kind.Streams, func(s catalog.Subresource) bool { return s.Name == name })
}

func (h resourceHandler) processRoute(kind *catalog.Kind, info *request.RequestInfo) (http.Handler, error) {
	switch route := info.Subresource; {
	case h.processes == nil && route != "log":
		message := "kinship: Pods are simulated, so there is no process to serve " + route + ": start with --runtime process or container"
		return nil, apierrors.NewBadRequest(message)
	case route == "proxy":
		return nil, apierrors.NewBadRequest("kinship: proxy is not served: use kubectl port-forward")
	case len(info.Parts) > 3 || info.Namespace == "":
		return nil, errNoRoute
	case info.Verb != "get" && (info.Verb != "create" || route == "log"):
		return nil, apierrors.NewMethodNotSupported(kind.GroupResource(), info.Verb)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if err := h.serveProcess(w, req, info); err != nil {
			WriteError(w, req, err)
		}
	}), nil
}

func (h resourceHandler) serveProcess(w http.ResponseWriter, req *http.Request, info *request.RequestInfo) error {
	ctx, query := req.Context(), req.URL.Query()
	pod, err := client.Get[*corev1.Pod](ctx, h.registry.As(client.APIServer()), info.Namespace, info.Name)
	if err != nil {
		return err
	}
	switch info.Subresource {
	case "log":
		options, err := logOptions(query, pod)
		if err != nil {
			return err
		}
		return h.serveLog(w, req, pod, options)
	case "exec":
		options := execOptions(query)
		if err := h.admitConnection(ctx, info, options); err != nil {
			return err
		}
		if err := completeExecOptions(options, pod); err != nil {
			return err
		}
		return h.processes.ServeExec(w, req, pod, options)
	case "attach":
		options := attachOptions(query)
		if err := h.admitConnection(ctx, info, options); err != nil {
			return err
		}
		if err := completeAttachOptions(options, pod); err != nil {
			return err
		}
		return h.processes.ServeAttach(w, req, pod, options)
	}
	options, err := portForwardOptions(query)
	if err == nil {
		err = h.admitConnection(ctx, info, options)
	}
	if err != nil {
		return err
	}
	return h.processes.ServePortForward(w, req, pod, options)
}

// admitConnection runs admission for a CONNECT. A WebSocket starts with GET, but still requires the create verb: otherwise
// permission to read everything would be permission to run anything.
func (h resourceHandler) admitConnection(ctx context.Context, info *request.RequestInfo, options runtime.Object) error {
	who, _ := request.UserFrom(ctx)
	if info.Verb == "get" && !slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
		if err := h.authorizeCreate(ctx); err != nil {
			return err
		}
	}
	kinds, _, err := catalog.Scheme.ObjectKinds(options)
	if err != nil {
		return err
	}
	resource, err := h.registry.Resource(catalog.For[*corev1.Pod]())
	if err != nil {
		return err
	}
	scope, chain := resource.Endpoint("").Scope, h.registry.Admission()
	attributes := admission.NewAttributesRecord(options, nil, kinds[0], info.Namespace, info.Name, scope.Resource, info.Subresource,
		admission.Connect, nil, false, who)
	if mutating, ok := chain.(admission.MutationInterface); ok {
		if err := mutating.Admit(ctx, attributes, scope); err != nil {
			return err
		}
	}
	if validating, ok := chain.(admission.ValidationInterface); ok {
		return validating.Validate(ctx, attributes, scope)
	}
	return nil
}

func (h resourceHandler) authorizeCreate(ctx context.Context) error {
	asked, err := filters.GetAuthorizerAttributes(ctx)
	if err != nil {
		return err
	}
	create, ok := asked.(*authorizer.AttributesRecord)
	if !ok {
		return errors.New("the request's attributes cannot be read")
	}
	create.Verb = "create"
	if decision, reason, _ := h.authorizer.Authorize(ctx, create); decision != authorizer.DecisionAllow {
		return responsewriters.ForbiddenStatusError(create, reason)
	}
	return nil
}
