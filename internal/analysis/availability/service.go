// Package availability finds what the API server depends on and cannot reach: admission webhooks,
// conversion webhooks and aggregated APIs. It judges by a snapshot alone, and dials nothing.
package availability

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/podscript"
)

// NeedsBody reports whether this package reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	return kind.Origin == snapshot.Builtin && slices.Contains([]string{
		"ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", "Service", "EndpointSlice", "Endpoints", "Pod",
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

func (c clientConfig) backend(snap *snapshot.Snapshot) Backend {
	if c.Service == nil {
		return Backend{Reason: "it is called by URL, so its health cannot be seen from the cluster"}
	}
	return serviceBackend(snap, c.Service.Namespace, c.Service.Name)
}

// serviceBackend judges a Service by its endpoints, or failing those by the Pods that it selects.
func serviceBackend(snap *snapshot.Snapshot, namespace, name string) Backend {
	health, finding := judgeService(snap, namespace, name)
	simulated := health == Up && isSimulated(snap, namespace, name)
	if simulated {
		health, finding = Down, "has only simulated Pods, which answer nothing"
	}
	return Backend{namespace, name, health, fmt.Sprintf("its Service %s/%s %s", namespace, name, finding), simulated}
}

// isSimulated reports whether calls to an existing Service go to Pods on Kinship's simulated nodes, and so fail.
func isSimulated(snap *snapshot.Snapshot, namespace, name string) bool {
	if snap.Find(snapshot.For[*corev1.Service](), namespace, name).Annotations[podscript.ServedAtAnnotation] != "" {
		return false
	}
	for _, obj := range snap.In(snapshot.For[*discoveryv1.EndpointSlice](), namespace) {
		if obj.Labels[discoveryv1.LabelServiceName] != name {
			continue
		}
		if slice, ok := snapshot.As[*discoveryv1.EndpointSlice](obj); ok && len(slice.Endpoints) > 0 {
			node := snap.Find(snapshot.For[*corev1.Node](), "", ptr.Deref(slice.Endpoints[0].NodeName, ""))
			return node != nil && node.Annotations[podscript.NodeAnnotation] == podscript.Simulated
		}
	}
	return false
}

func judgeService(snap *snapshot.Snapshot, namespace, name string) (Health, string) {
	kind := snapshot.For[*corev1.Service]()
	obj := snap.Find(kind, namespace, name)
	service, read := snapshot.As[*corev1.Service](obj)
	switch {
	case obj == nil && snap.Sees(kind, namespace):
		return Down, "does not exist"
	case !read || obj.Manifest:
		return Unknown, "was not seen"
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return Unknown, "is an ExternalName that points outside the cluster"
	}
	health := judgeEndpoints(snap, service)
	if health == Unknown {
		health = judgePods(snap, service)
	}
	findings := [...]string{Unknown: "exists, but its endpoints were not seen", Up: "has ready endpoints", Down: "has no ready endpoint"}
	return health, findings[health]
}

func judgeEndpoints(snap *snapshot.Snapshot, service *corev1.Service) Health {
	health := Unknown
	for _, obj := range snap.In(snapshot.For[*discoveryv1.EndpointSlice](), service.Namespace) {
		if obj.Labels[discoveryv1.LabelServiceName] != service.Name {
			continue
		}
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
	obj := snap.Find(corev1.SchemeGroupVersion.WithKind("Endpoints").GroupKind(), service.Namespace, service.Name)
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
