// Package catalog describes a cluster's kinds: their resources, scope, verbs and default deletion
// policy. Discovery, routing and the controllers all read it. It does no I/O.
package catalog

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is any single API object, typed or not.
type Object interface {
	metav1.Object
	runtime.Object
}

// Policy is a kind's default propagation policy, which applies when a DELETE specifies none.
type Policy int

// The default policies.
const (
	Background Policy = iota
	Orphan
	// Ignored kinds have no propagation policy, and the garbage collector does not watch them.
	Ignored
)

// Kind is one version of one resource. It is shared, and never changes once it is in a Catalog.
type Kind struct {
	Group, Version string
	// Name is the kind as manifests spell it, such as "Deployment".
	Name     string
	ListName string
	// Resource is the plural in the kind's URL, such as "deployments".
	Resource     string
	Singular     string
	ShortNames   []string
	Categories   []string
	Namespaced   bool
	Verbs        []string
	Subresources []Subresource
	// Streams are the subresources that connect a client to a container or a node, and serve no object.
	Streams []Subresource
	Policy  Policy
	// ViewOf is set on a built-in kind that serves another kind's objects in a different group or version,
	// as events.k8s.io does for core Events. It points to the kind that is stored.
	ViewOf *Kind
	// Custom kinds come from a CustomResourceDefinition.
	Custom bool
	// Storage marks the version in which a custom kind's objects are stored.
	Storage bool
	// Unserved marks a custom kind's storage version if the CRD does not serve that version.
	Unserved bool
	// Terminating marks a custom kind whose CRD is being deleted.
	Terminating bool
}

// Subresource describes one subresource of a kind, such as status or scale.
type Subresource struct {
	Name  string
	Verbs []string
	// Body is the kind of the request and response, if that is not the object's own kind.
	Body schema.GroupVersionKind
}

// GroupVersion returns the kind's API group and version.
func (k *Kind) GroupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: k.Group, Version: k.Version}
}

// GVK returns the kind's group, version and name.
func (k *Kind) GVK() schema.GroupVersionKind { return k.GroupVersion().WithKind(k.Name) }

// GVR returns the kind's group, version and resource.
func (k *Kind) GVR() schema.GroupVersionResource { return k.GroupVersion().WithResource(k.Resource) }

// GroupResource identifies the resource across its versions.
func (k *Kind) GroupResource() schema.GroupResource { return k.GVR().GroupResource() }

// APIVersion returns the kind's apiVersion as manifests spell it.
func (k *Kind) APIVersion() string { return k.GroupVersion().String() }

// Allows reports whether the resource supports the verb.
func (k *Kind) Allows(verb string) bool { return slices.Contains(k.Verbs, verb) }

// AdvertisedSubresources returns the subresources that discovery lists, streams included, by name.
func (k *Kind) AdvertisedSubresources() []Subresource {
	if len(k.Streams) == 0 {
		return k.Subresources
	}
	all := slices.Concat(k.Subresources, k.Streams)
	slices.SortFunc(all, func(a, b Subresource) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// AdvertisedVerbs returns the verbs that discovery lists. A terminating kind still accepts updates, though it does not list them.
func (k *Kind) AdvertisedVerbs() []string {
	if k.Terminating {
		return []string{"delete", "deletecollection", "get", "list", "watch"}
	}
	return k.Verbs
}

// Subresource returns the subresource with that name.
func (k *Kind) Subresource(name string) (Subresource, bool) {
	i := slices.IndexFunc(k.Subresources, func(s Subresource) bool { return s.Name == name })
	if i < 0 {
		return Subresource{}, false
	}
	return k.Subresources[i], true
}

// BodyOf returns the request and response kind of one of k's subresources.
func (k *Kind) BodyOf(s Subresource) schema.GroupVersionKind {
	if s.Body.Empty() {
		return k.GVK()
	}
	return s.Body
}

func (k *Kind) String() string { return k.GroupResource().String() }
