package tools

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// reference is how a custom resource names another object. It has an APIGroup or an APIVersion.
type reference struct{ APIGroup, APIVersion, Kind, Namespace, Name string }

// referenceFields returns the paths of the references at these paths, for Tool.Fields.
func referenceFields(paths ...string) (fields string) {
	for _, path := range paths {
		for _, field := range []string{"apiGroup", "apiVersion", "kind", "namespace", "name"} {
			fields += " " + path + "." + field
		}
	}
	return fields
}

func (ref reference) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: cmp.Or(ref.APIGroup, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group), Kind: ref.Kind}
}

// resolve returns the objects that exist among those that from refers to, and the gaps that may hide the others.
func (s *Set) resolve(from *snapshot.Object, refs ...reference) (found []*snapshot.Object, gaps []*snapshot.Gap) {
	for _, ref := range refs {
		namespace := cmp.Or(ref.Namespace, from.Namespace)
		if obj := s.snap.Find(ref.groupKind(), namespace, ref.Name); obj != nil {
			found = append(found, obj)
		} else if ref.Name != "" {
			gaps = append(gaps, s.snap.Unseen(ref.groupKind(), namespace))
		}
	}
	return found, gaps
}

// naming returns the objects of a kind in which the string at a path is value. They are in namespace, unless that is empty.
func (s *Set) naming(kind schema.GroupKind, namespace, value string, path ...string) []*snapshot.Object {
	return s.index("naming "+path[len(path)-1], kind, func(obj *snapshot.Object) []string {
		named, _, _ := unstructured.NestedString(obj.Unstructured().Object, path...)
		return []string{"/" + named, obj.Namespace + "/" + named}
	})[namespace+"/"+value]
}

// podsOn returns the Pods that are scheduled to a node.
func (s *Set) podsOn(node string) []*snapshot.Object {
	return s.index("pods by node", snapshot.For[*corev1.Pod](), func(obj *snapshot.Object) []string {
		var body struct{ Spec struct{ NodeName string } }
		obj.Decode(&body)
		return []string{body.Spec.NodeName}
	})[node]
}

// dependentsOfKind returns the objects of a kind that have an owner reference to obj.
func (s *Set) dependentsOfKind(obj *snapshot.Object, kinds ...schema.GroupKind) []*snapshot.Object {
	return slices.DeleteFunc(slices.Clone(s.snap.Dependents(obj.UID)), func(o *snapshot.Object) bool {
		return !slices.ContainsFunc(kinds, o.Is)
	})
}

// await adds a wait like each for every one of objects.
func (c *Cleanup) await(objects []*snapshot.Object, each Wait) {
	for _, each.Object = range objects {
		c.Waits = append(c.Waits, each)
	}
}

func hasAnnotation(obj *snapshot.Object, key string) bool {
	_, has := obj.Annotations[key]
	return has
}

// trueCondition returns the first of these condition types that is True, or "".
func trueCondition(obj *snapshot.Object, types ...string) string {
	var body struct {
		Status struct {
			Conditions []struct{ Type, Status string }
		}
	}
	obj.Decode(&body)
	for _, condition := range body.Status.Conditions {
		if condition.Status == "True" && slices.Contains(types, condition.Type) {
			return condition.Type
		}
	}
	return ""
}
