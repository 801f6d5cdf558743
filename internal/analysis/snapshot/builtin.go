package snapshot

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/kube/catalog"
)

// These kinds are used often enough to have names. For returns the other built-in kinds.
var (
	APIService               = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	CustomResourceDefinition = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	Event                    = schema.GroupKind{Kind: "Event"}
	Namespace                = schema.GroupKind{Kind: "Namespace"}
	PartialMetadata          = schema.GroupKind{Group: "meta.k8s.io", Kind: "PartialObjectMetadata"}
	Secret                   = schema.GroupKind{Kind: "Secret"}
)

// Current returns the present name of a kind that another API group serves too, or used to serve.
func Current(gk schema.GroupKind) schema.GroupKind {
	switch {
	case gk.Group == "events.k8s.io" && gk.Kind == "Event":
		return Event
	case gk.Group != "extensions":
	case gk.Kind == "Deployment", gk.Kind == "ReplicaSet", gk.Kind == "DaemonSet":
		gk.Group = "apps"
	case gk.Kind == "Ingress", gk.Kind == "NetworkPolicy":
		gk.Group = "networking.k8s.io"
	}
	return gk
}

// builtinKinds returns the kinds that Kubernetes serves by default.
func builtinKinds() []*Kind {
	var kinds []*Kind
	for _, k := range catalog.Builtin().Served() {
		gk := k.GVK().GroupKind()
		if Current(gk) != gk || !k.Allows("watch") {
			continue
		}
		if i := slices.IndexFunc(kinds, func(known *Kind) bool { return known.GroupKind() == gk }); i >= 0 {
			kinds[i].Versions = append(kinds[i].Versions, k.Version)
			continue
		}
		kinds = append(kinds, &Kind{
			Group: k.Group, Name: k.Name, Versions: []string{k.Version}, Resource: k.Resource, Singular: k.Singular,
			ShortNames: k.ShortNames, Categories: k.Categories, Namespaced: k.Namespaced, Policy: k.Policy, Origin: Builtin,
		})
	}
	return kinds
}
