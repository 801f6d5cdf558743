package site

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
)

// NewScheme returns a scheme of the built-in kinds and Site.
func NewScheme() *runtime.Scheme {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.kinship.dev", Version: "v1"}
	if err := clientscheme.AddToScheme(scheme); err != nil {
		panic(err) // An empty scheme has nothing to clash with.
	}
	scheme.AddKnownTypes(version, &Site{})
	scheme.AddKnownTypeWithName(version.WithKind("SiteList"), &List{})
	metav1.AddToGroupVersion(scheme, version)
	return scheme
}

// Site is a web site.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

// Spec is a Site's desired state.
type Spec struct {
	// Host is the site's DNS name. It cannot change.
	Host  string `json:"host"`
	Image string `json:"image"`
	// Replicas defaults to 2.
	Replicas *int32 `json:"replicas,omitempty"`
}

// Status is a Site's observed state.
type Status struct {
	// Conditions has Ready, which is true once every replica runs the image and is available.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// List is a list of Sites.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Site `json:"items"`
}

// DeepCopy returns a copy that shares nothing.
func (s *Site) DeepCopy() *Site {
	out := *s
	s.DeepCopyInto(&out.ObjectMeta)
	if s.Spec.Replicas != nil {
		out.Spec.Replicas = new(*s.Spec.Replicas)
	}
	out.Status.Conditions = slices.Clone(s.Status.Conditions)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (s *Site) DeepCopyObject() runtime.Object { return s.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *List) DeepCopyObject() runtime.Object {
	out := &List{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopy())
	}
	return out
}
