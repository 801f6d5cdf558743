package usage

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

const gatewayGroup = "gateway.networking.k8s.io"

var (
	serviceKind        = snapshot.For[*corev1.Service]()
	ingressKind        = snapshot.For[*networkingv1.Ingress]()
	ingressClassKind   = snapshot.For[*networkingv1.IngressClass]()
	openShiftRouteKind = schema.GroupKind{Group: "route.openshift.io", Kind: "Route"}
	gatewayKind        = schema.GroupKind{Group: gatewayGroup, Kind: "Gateway"}
	gatewayClassKind   = schema.GroupKind{Group: gatewayGroup, Kind: "GatewayClass"}
	grantKind          = schema.GroupKind{Group: gatewayGroup, Kind: "ReferenceGrant"}
	gatewayKinds       = append(
		kindsIn(gatewayGroup, "GatewayClass", "Gateway", "ListenerSet", "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute",
			"BackendTLSPolicy"),
		schema.GroupKind{Group: "gateway.networking.x-k8s.io", Kind: "XListenerSet"})
)

func kindsIn(group string, names ...string) []schema.GroupKind {
	kinds := make([]schema.GroupKind, len(names))
	for i, name := range names {
		kinds[i] = schema.GroupKind{Group: group, Kind: name}
	}
	return kinds
}

func readIngress(r *reading) {
	// ServiceName and Spec.Backend are those of v1beta1, which old dumps hold.
	type backend struct {
		ServiceName string
		Service     struct{ Name string }
		Resource    struct{ APIGroup, Kind, Name string }
	}
	var body struct {
		Spec struct {
			IngressClassName        string
			DefaultBackend, Backend backend
			TLS                     []struct{ SecretName string }
			Rules                   []struct {
				HTTP struct{ Paths []struct{ Backend backend } }
			}
		}
	}
	r.obj.Decode(&body)
	r.need(Class, ingressClassKind, body.Spec.IngressClassName)
	backends := []backend{body.Spec.DefaultBackend, body.Spec.Backend}
	for _, rule := range body.Spec.Rules {
		for _, path := range rule.HTTP.Paths {
			backends = append(backends, path.Backend)
		}
	}
	for _, to := range backends {
		r.need(RoutesTo, serviceKind, cmp.Or(to.Service.Name, to.ServiceName))
		r.need(RoutesTo, schema.GroupKind{Group: to.Resource.APIGroup, Kind: to.Resource.Kind}, to.Resource.Name)
	}
	for _, tls := range body.Spec.TLS {
		r.need(Certificate, snapshot.Secret, tls.SecretName)
	}
}

func readIngressClass(r *reading) {
	var body struct {
		Spec struct {
			Parameters struct{ APIGroup, Kind, Namespace, Name string }
		}
	}
	r.obj.Decode(&body)
	ref := body.Spec.Parameters
	r.use(Parameters, Ref{schema.GroupKind{Group: ref.APIGroup, Kind: ref.Kind}, ref.Namespace, ref.Name}, false)
}

func readOpenShiftRoute(r *reading) {
	var body struct {
		Spec struct {
			To                gatewayRef
			AlternateBackends []gatewayRef
			TLS               struct{ ExternalCertificate gatewayRef }
		}
	}
	r.obj.Decode(&body)
	for _, to := range append(body.Spec.AlternateBackends, body.Spec.To) {
		r.use(RoutesTo, Ref{Kind: serviceKind, Name: to.Name}, to.isDrained())
	}
	r.need(Certificate, snapshot.Secret, body.Spec.TLS.ExternalCertificate.Name)
}

// gatewayRef is any of the Gateway API's references.
type gatewayRef struct {
	Group                 *string
	Kind, Namespace, Name string
	Weight                *int
	Filters               []gatewayFilter
}

type gatewayFilter struct {
	ExtensionRef  gatewayRef
	RequestMirror struct{ BackendRef gatewayRef }
}

// isDrained reports whether a backend is sent no traffic.
func (g gatewayRef) isDrained() bool { return ptr.Deref(g.Weight, 1) == 0 }

func (g gatewayRef) withDefault(kind schema.GroupKind) Ref {
	return Ref{schema.GroupKind{Group: ptr.Deref(g.Group, kind.Group), Kind: cmp.Or(g.Kind, kind.Kind)}, g.Namespace, g.Name}
}

// readGatewayAPI reads any kind of the Gateway API. No two of them give one field different meanings.
func readGatewayAPI(r *reading) {
	var body struct {
		Spec struct {
			GatewayClassName         string
			ParametersRef, ParentRef gatewayRef
			Infrastructure           struct{ ParametersRef gatewayRef }
			ParentRefs               []gatewayRef
			Validation               struct{ CACertificateRefs []gatewayRef }
			Listeners                []struct {
				TLS struct{ CertificateRefs []gatewayRef }
			}
			Rules []struct {
				BackendRefs []gatewayRef
				Filters     []gatewayFilter
			}
		}
	}
	r.obj.Decode(&body)
	spec := body.Spec
	r.need(Class, gatewayClassKind, spec.GatewayClassName)
	r.use(Parameters, spec.ParametersRef.withDefault(configMapKind), false)
	r.use(Parameters, spec.Infrastructure.ParametersRef.withDefault(configMapKind), false)
	for _, parent := range append(spec.ParentRefs, spec.ParentRef) {
		r.use(AttachesTo, parent.withDefault(gatewayKind), false)
	}
	for _, authority := range spec.Validation.CACertificateRefs {
		r.use(Certificate, authority.withDefault(configMapKind), false)
	}
	for _, listener := range spec.Listeners {
		for _, certificate := range listener.TLS.CertificateRefs {
			r.granted(Certificate, certificate.withDefault(snapshot.Secret), false)
		}
	}
	for _, rule := range spec.Rules {
		filters := rule.Filters
		for _, backend := range rule.BackendRefs {
			r.granted(RoutesTo, backend.withDefault(serviceKind), backend.isDrained())
			filters = append(filters, backend.Filters...)
		}
		for _, filter := range filters {
			r.granted(RoutesTo, filter.RequestMirror.BackendRef.withDefault(serviceKind), false)
			r.use(Parameters, filter.ExtensionRef.withDefault(configMapKind), false)
		}
	}
}

// crossing is a reference that a ReferenceGrant allows. If to has no name, it stands for every object of its kind.
type crossing struct{ from, to Ref }

// granted records a use, and a use of each ReferenceGrant that lets it cross into another namespace.
func (r *reading) granted(way Way, ref Ref, optional bool) {
	r.use(way, ref, optional)
	if ref.Namespace == "" || ref.Namespace == r.obj.Namespace {
		return
	}
	if r.grants == nil {
		r.grants = indexGrants(r.snap)
	}
	from, all := Ref{Kind: r.obj.Type.GroupKind(), Namespace: r.obj.Namespace}, Ref{Kind: ref.Kind, Namespace: ref.Namespace}
	for _, grant := range slices.Concat(r.grants[crossing{from, ref}], r.grants[crossing{from, all}]) {
		r.use(AllowedBy, refTo(grant), optional)
	}
}

func indexGrants(snap *snapshot.Snapshot) map[crossing][]*snapshot.Object {
	grants := map[crossing][]*snapshot.Object{}
	for _, grant := range snap.OfKind(grantKind) {
		var body struct {
			Spec struct{ From, To []gatewayRef }
		}
		grant.Decode(&body)
		for _, from := range body.Spec.From {
			for _, to := range body.Spec.To {
				to.Namespace = grant.Namespace
				key := crossing{from.withDefault(schema.GroupKind{}), to.withDefault(schema.GroupKind{})}
				grants[key] = append(grants[key], grant)
			}
		}
	}
	return grants
}
