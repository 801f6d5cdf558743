package snapshot

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Project is OpenShift's view of a Namespace, with the same name, UID and spec. Deleting it deletes the Namespace.
// Many users may list Projects, but not Namespaces.
var Project = schema.GroupKind{Group: "project.openshift.io", Kind: "Project"}

// IsNamespace reports whether the object is a Namespace, or a Project that stands for one.
func (o *Object) IsNamespace() bool { return o.Is(Namespace) || o.Is(Project) }

// Namespaces returns the Namespaces, and then the Projects whose Namespaces were not seen.
func (s *Snapshot) Namespaces() []*Object {
	return slices.Concat(s.OfKind(Namespace), s.OfKind(Project))
}

// NamespaceNamed returns the Namespace of that name, else the Project, else nil.
func (s *Snapshot) NamespaceNamed(name string) *Object {
	if namespace := s.Find(Namespace, "", name); namespace != nil {
		return namespace
	}
	return s.Find(Project, "", name)
}

// Lookup is Find for a name that a user gives. A Project and its Namespace are held once, and either name finds that.
func (s *Snapshot) Lookup(gk schema.GroupKind, namespace, name string) *Object {
	if gk == Namespace || gk == Project {
		return s.NamespaceNamed(name)
	}
	return s.Find(gk, namespace, name)
}

// mayBeView reports whether objects of two kinds may share a UID. OpenShift serves many such views: ImageStreamTags of
// ImageStreams, and its own Roles and RoleBindings of RBAC's.
func mayBeView(a, b *Kind) bool {
	return strings.HasSuffix(a.Group, ".openshift.io") || strings.HasSuffix(b.Group, ".openshift.io")
}
