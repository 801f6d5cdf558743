package snapshot

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Origin says how the snapshot learned of a kind.
type Origin int

// The origins. If several apply, a kind has the last of them.
const (
	// Seen: there are objects of the kind, from which its names and scope are guessed.
	Seen Origin = iota
	// Discovered: the cluster serves it.
	Discovered
	// Defined: its CustomResourceDefinition is here.
	Defined
	// Builtin: it is part of Kubernetes.
	Builtin
)

// Kind is a kind in all its versions. Within a Snapshot, kinds can be compared by pointer.
type Kind struct {
	Group string `json:"group,omitempty"`
	// Name is the kind as manifests spell it, such as "Deployment".
	Name string `json:"kind"`
	// Versions are those that are served, the preferred one first.
	Versions []string `json:"versions"`
	// Resource is the plural, such as "deployments".
	Resource   string   `json:"resource"`
	Singular   string   `json:"singular,omitempty"`
	ShortNames []string `json:"shortNames,omitempty"`
	Categories []string `json:"categories,omitempty"`
	Namespaced bool     `json:"namespaced,omitempty"`
	// Verbs is nil where they are not known.
	Verbs  []string       `json:"verbs,omitempty"`
	Policy catalog.Policy `json:"-"`
	Origin Origin         `json:"-"`
}

// GroupKind identifies the kind.
func (k *Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Name} }

// APIVersion returns the preferred apiVersion.
func (k *Kind) APIVersion() string { return k.GVR().GroupVersion().String() }

// GVR returns the kind's resource in its preferred version.
func (k *Kind) GVR() schema.GroupVersionResource {
	gvr := schema.GroupVersionResource{Group: k.Group, Resource: k.Resource}
	if len(k.Versions) > 0 {
		gvr.Version = k.Versions[0]
	}
	return gvr
}

// Allows reports whether the kind supports the verb. If its verbs are not known, it returns true.
func (k *Kind) Allows(verb string) bool { return k.Verbs == nil || slices.Contains(k.Verbs, verb) }

// Argument returns the kind as kubectl prints it, such as "deployment.apps".
func (k *Kind) Argument() string {
	return schema.GroupResource{Group: k.Group, Resource: strings.ToLower(k.Name)}.String()
}

// String returns the plural and group, such as "deployments.apps": the name of its
// CustomResourceDefinition, if it has one.
func (k *Kind) String() string { return k.GVR().GroupResource().String() }

// For returns the built-in kind whose objects have the type T, as in OfKind(For[*corev1.Pod]()).
func For[T catalog.Object]() schema.GroupKind { return catalog.For[T]().GVK().GroupKind() }

// KindOf returns the kind that a reference names.
func KindOf(ref metav1.OwnerReference) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
}

// Kind returns the kind, or nil if nothing is known of it. A group that the kind has left, such as
// "extensions", leads to the kind as it is now.
func (s *Snapshot) Kind(gk schema.GroupKind) *Kind { return s.kinds.byName[Current(gk)] }

// Kinds returns every known kind, the built-in ones first.
func (s *Snapshot) Kinds() []*Kind { return s.kinds.all }

// Definition returns the CustomResourceDefinition of a kind, or nil.
func (s *Snapshot) Definition(kind *Kind) *Object {
	if kind.Origin != Defined {
		return nil
	}
	return s.Find(CustomResourceDefinition, "", kind.String())
}

// DefinedBy returns the kind that a CustomResourceDefinition defines, or nil.
func (s *Snapshot) DefinedBy(crd *Object) *Kind { return s.kinds.byDefinition[crd.Name] }
