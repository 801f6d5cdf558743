package aggregator

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/webhook"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/podscript"
)

// A Verdict is the result of checking an APIService.
type Verdict struct {
	apiservices.Availability
	// Probed is set if the verdict is the backend's answer, which can change with no write to the cluster.
	Probed bool
}

func unavailable(reason, format string, args ...any) Verdict {
	return Verdict{Availability: apiservices.Availability{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

// Check returns the Available condition that an APIService should have. For a disarmed one, that is the one that it has.
func (a *Aggregator) Check(ctx context.Context, service *apiregistrationv1.APIService) (Verdict, error) {
	if service.Spec.Service == nil {
		return Verdict{Availability: apiservices.LocalAvailability()}, nil
	}
	target := a.all()[apiservices.GroupVersionOf(service)]
	if target == nil {
		return Verdict{Availability: apiservices.AvailabilityOf(service)}, nil
	}
	return target.check(ctx)
}

func (b *backend) check(ctx context.Context) (Verdict, error) {
	cluster, where := b.config.Registry.As(client.APIServer()), fmt.Sprintf("service/%s in %q", b.reference.Name, b.reference.Namespace)
	svc, err := client.Get[*corev1.Service](ctx, cluster, b.reference.Namespace, b.reference.Name)
	if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) { // No Service can have a name that is a bad request.
		return unavailable("ServiceNotFound", "%s is not present", where), nil
	}
	if err != nil {
		return Verdict{}, err
	}
	// As in Kubernetes, only a Service of type ClusterIP has its port and endpoints checked.
	if svc.Spec.Type == corev1.ServiceTypeClusterIP {
		port := slices.IndexFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == b.port() })
		if port < 0 {
			return unavailable("ServicePortError", "%s is not listening on port %d", where, b.port()), nil
		}
		portName := svc.Spec.Ports[port].Name
		_, isServed := svc.Annotations[podscript.ServedAtAnnotation]
		switch endpointSlices, err := slicesOf(ctx, cluster, svc); {
		case err != nil:
			return Verdict{}, err
		case isServed: // The annotation replaces the endpoints.
		case len(endpointSlices) == 0:
			return unavailable("EndpointsNotFound", "cannot find endpointslices for %s", where), nil
		case !hasReadyEndpoint(endpointSlices, portName):
			return unavailable("MissingEndpoints", "endpointslices for %s have no addresses with port name %q", where, portName), nil
		}
	}
	return b.checkServer(ctx, where), ctx.Err()
}

func (b *backend) checkServer(ctx context.Context, where string) Verdict {
	endpoint, err := b.resolve()
	if err != nil {
		return unavailable("FailedDiscoveryCheck", "%v", err)
	}
	verdict := Verdict{Availability: apiservices.Availability{Available: true, Reason: "Passed", Message: "all checks passed"}}
	if webhook.IsAssumed(endpoint) {
		verdict.Message = fmt.Sprintf("kinship: the simulated Pods behind %s are assumed to work, and serve no resources", where)
		return verdict
	}
	b.discovered.expire()
	if err := b.probe(ctx, endpoint); err != nil {
		verdict = unavailable("FailedDiscoveryCheck", "%v", err)
	}
	verdict.Probed = true
	return verdict
}

func slicesOf(ctx context.Context, cluster client.Client, svc *corev1.Service) ([]*discoveryv1.EndpointSlice, error) {
	all, err := client.List[*discoveryv1.EndpointSlice](ctx, cluster, svc.Namespace)
	return slices.DeleteFunc(all, func(s *discoveryv1.EndpointSlice) bool { return s.Labels[discoveryv1.LabelServiceName] != svc.Name }), err
}

func hasReadyEndpoint(endpointSlices []*discoveryv1.EndpointSlice, portName string) bool {
	isThePort := func(p discoveryv1.EndpointPort) bool { return p.Port != nil && ptr.Deref(p.Name, "") == portName }
	isReady := func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }
	return slices.ContainsFunc(endpointSlices, func(s *discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(s.Ports, isThePort) && slices.ContainsFunc(s.Endpoints, isReady)
	})
}
