// Package availability finds what keeps the API server from accepting a write: admission policies, and the admission webhooks,
// conversion webhooks and aggregated APIs that it cannot reach. It judges by a snapshot alone, and dials nothing.
package availability

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/podscript"
)

// NeedsBody reports whether this package reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	return kind.Origin == snapshot.Builtin && slices.Contains([]string{
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "Service", "EndpointSlice", "Endpoints", "Pod",
		PolicyKind.Kind, BindingKind.Kind,
	}, kind.Name)
}

// Health is whether a server answers.
type Health int

// The health states. The zero value is Unknown.
const (
	Unknown Health = iota
	Up
	Down
)

// Backend is the server behind a webhook or an aggregated API.
type Backend struct {
	// Namespace and Name are those of its Service. They are empty if it is called by URL.
	Namespace, Name string
	Health          Health
	// Reason is the evidence for Health, as a clause. It may hold text from the cluster.
	Reason string
	// Simulated means that it is down only because its Pods are ones that Kinship simulates.
	Simulated bool
}

// clientConfig is how an admission or conversion webhook names its server.
type clientConfig struct {
	URL     string
	Service *struct{ Namespace, Name string }
}

// services judges each Service once, however many webhooks it serves.
type services struct {
	*snapshot.Snapshot
	judged map[types.NamespacedName]Backend
	// slices has the EndpointSlices of the namespaces that were asked about, by Service.
	slices map[string]map[string][]*snapshot.Object
}

func newServices(snap *snapshot.Snapshot) *services {
	return &services{snap, map[types.NamespacedName]Backend{}, map[string]map[string][]*snapshot.Object{}}
}

// backend judges a Service by its endpoints, or failing those by the Pods that it selects.
func (s *services) backend(c clientConfig) Backend {
	if c.Service == nil {
		return Backend{Reason: "it is called by URL, so its health cannot be seen from the cluster"}
	}
	key := types.NamespacedName(*c.Service)
	if _, done := s.judged[key]; !done {
		health, finding := s.judge(key.Namespace, key.Name)
		simulated := health == Up && s.isSimulated(key.Namespace, key.Name)
		if simulated {
			health, finding = Down, "has only simulated Pods, which answer nothing"
		}
		s.judged[key] = Backend{key.Namespace, key.Name, health, fmt.Sprintf("its Service %s %s", key, finding), simulated}
	}
	return s.judged[key]
}

func (s *services) slicesOf(namespace, name string) []*snapshot.Object {
	if s.slices[namespace] == nil {
		byService := map[string][]*snapshot.Object{}
		for _, obj := range s.In(snapshot.For[*discoveryv1.EndpointSlice](), namespace) {
			service := obj.Labels[discoveryv1.LabelServiceName]
			byService[service] = append(byService[service], obj)
		}
		s.slices[namespace] = byService
	}
	return s.slices[namespace][name]
}

// isSimulated reports whether calls to an existing Service go to Pods on Kinship's simulated nodes, and so fail.
func (s *services) isSimulated(namespace, name string) bool {
	if s.Find(snapshot.For[*corev1.Service](), namespace, name).Annotations[podscript.ServedAtAnnotation] != "" {
		return false
	}
	for _, obj := range s.slicesOf(namespace, name) {
		if slice, ok := snapshot.As[*discoveryv1.EndpointSlice](obj); ok && len(slice.Endpoints) > 0 {
			node := s.Find(snapshot.For[*corev1.Node](), "", ptr.Deref(slice.Endpoints[0].NodeName, ""))
			return node != nil && node.Annotations[podscript.NodeAnnotation] == podscript.Simulated
		}
	}
	return false
}

func (s *services) judge(namespace, name string) (Health, string) {
	kind := snapshot.For[*corev1.Service]()
	obj := s.Find(kind, namespace, name)
	service, read := snapshot.As[*corev1.Service](obj)
	switch {
	case obj == nil && s.Sees(kind, namespace):
		return Down, "does not exist"
	case !read || obj.Manifest:
		return Unknown, "was not seen"
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return Unknown, "is an ExternalName that points outside the cluster"
	}
	health := s.judgeEndpoints(service)
	if health == Unknown {
		health = judgePods(s.Snapshot, service)
	}
	findings := [...]string{Unknown: "exists, but its endpoints were not seen", Up: "has ready endpoints", Down: "has no ready endpoint"}
	return health, findings[health]
}

func (s *services) judgeEndpoints(service *corev1.Service) Health {
	health := Unknown
	for _, obj := range s.slicesOf(service.Namespace, service.Name) {
		if slice, ok := snapshot.As[*discoveryv1.EndpointSlice](obj); ok {
			if slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }) {
				return Up
			}
			health = Down
		}
	}
	var endpoints struct {
		Subsets []struct{ Addresses []struct{} }
	}
	obj := s.Find(corev1.SchemeGroupVersion.WithKind("Endpoints").GroupKind(), service.Namespace, service.Name)
	if health != Unknown || obj == nil || !obj.Decode(&endpoints) {
		return health
	}
	for _, subset := range endpoints.Subsets {
		if len(subset.Addresses) > 0 {
			return Up
		}
	}
	return Down
}

func judgePods(snap *snapshot.Snapshot, service *corev1.Service) Health {
	kind, selector := snapshot.For[*corev1.Pod](), labels.SelectorFromValidatedSet(service.Spec.Selector)
	if selector.Empty() {
		kind = snapshot.For[*discoveryv1.EndpointSlice]() // Nothing else could give it an endpoint.
	}
	for _, obj := range snap.In(kind, service.Namespace) {
		if selector.Empty() || obj.Terminating || !selector.Matches(labels.Set(obj.Labels)) {
			continue
		}
		if pod, ok := snapshot.As[*corev1.Pod](obj); !ok {
			return Unknown
		} else if pods.IsReady(pod) {
			return Up
		}
	}
	if snap.Sees(kind, service.Namespace) {
		return Down
	}
	return Unknown
}
