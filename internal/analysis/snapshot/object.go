package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/ownership"
)

// Object is one API object. Objects share their maps.
type Object struct {
	ownership.Object
	Type                *Kind
	GenerateName        string
	Labels, Annotations map[string]string
	Created             time.Time
	// Deletion is the deletionTimestamp. For a Pod, that is Grace after the delete request.
	Deletion time.Time
	// Grace is deletionGracePeriodSeconds.
	Grace      int64
	Generation int64
	// FinalizerManagers names the field manager that wrote each finalizer, where that is recorded.
	FinalizerManagers map[string]string
	// PolicyManagers names the field managers that wrote HelmPolicyAnnotation, where that is recorded.
	PolicyManagers []string
	// Summary is set only for the records of Helm and Argo CD, and only if their values could be read.
	Summary *Summary
	// Manifest means that the object came without a UID. Its UID is made up, and not for display.
	Manifest bool
	// Redacted means that values were left out of the object, or replaced by placeholders.
	Redacted bool

	// touched is the last write that the object records.
	touched time.Time
	body    body
}

// GroupVersionKind returns the kind as the object spells it.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// Is reports whether the object is of the kind.
func (o *Object) Is(gk schema.GroupKind) bool { return o.Type.GroupKind() == gk }

// Target returns the object as kubectl's TYPE/NAME, such as "deployment.apps/web".
func (o *Object) Target() string { return o.Type.Argument() + "/" + o.Name }

// Controller returns the reference that is marked as the controller, or nil.
func (o *Object) Controller() *metav1.OwnerReference {
	i := slices.IndexFunc(o.Owners, func(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller })
	if i < 0 {
		return nil
	}
	return &o.Owners[i]
}

// DeletionRequested returns when a terminating object was deleted, else the zero time.
func (o *Object) DeletionRequested() time.Time {
	if !o.Terminating {
		return time.Time{}
	}
	return o.Deletion.Add(-pods.Seconds(o.Grace))
}

// HasBody reports whether more than the metadata was read.
func (o *Object) HasBody() bool { return o.body.held() }

// Decode fills a value from all of the object but its kind and metadata, as encoding/json would. A
// struct with a few fields is the fast way to read those. Fields of the wrong type are left unset.
// It reports false if there is no body, or none that the value can take.
func (o *Object) Decode(into any) bool {
	if !o.HasBody() {
		return false
	}
	err := json.Unmarshal(o.body.json(), into)
	var mismatch *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mismatch)
}

// As returns the object as a type such as *corev1.Pod. It reports false if obj is nil or of another
// kind, or if Decode would.
func As[T catalog.Object](obj *Object) (T, bool) {
	var none T
	typ := reflect.TypeFor[T]().Elem()
	if obj == nil || typ.Name() != obj.Kind {
		return none, false
	}
	if builtin := catalog.For[T](); builtin != nil && obj.Type != nil && obj.Type.Group != builtin.Group {
		return none, false
	}
	typed := reflect.New(typ).Interface().(T)
	if !obj.Decode(typed) {
		return none, false
	}
	obj.describe(typed)
	return typed, true
}

// Unstructured returns the object as a tree: its metadata, and its body if it has one.
func (o *Object) Unstructured() *unstructured.Unstructured {
	whole := &unstructured.Unstructured{}
	if o.HasBody() && utiljson.Unmarshal(o.body.json(), &whole.Object) != nil {
		whole.Object = nil
	}
	o.describe(whole)
	return whole
}

// describe copies the object's kind and metadata to another representation of it.
func (o *Object) describe(to catalog.Object) {
	to.GetObjectKind().SetGroupVersionKind(o.GroupVersionKind())
	to.SetName(o.Name)
	to.SetGenerateName(o.GenerateName)
	to.SetNamespace(o.Namespace)
	if !o.Manifest {
		to.SetUID(o.UID)
	}
	to.SetResourceVersion(o.ResourceVersion)
	to.SetGeneration(o.Generation)
	to.SetCreationTimestamp(metav1.NewTime(o.Created))
	to.SetLabels(o.Labels)
	to.SetAnnotations(o.Annotations)
	to.SetOwnerReferences(o.Owners)
	to.SetFinalizers(o.Finalizers)
	if o.Terminating {
		to.SetDeletionTimestamp(new(metav1.NewTime(o.Deletion)))
		to.SetDeletionGracePeriodSeconds(new(o.Grace))
	}
}

func (o *Object) compareName(namespace, name string) int {
	if o.Namespace != namespace {
		return strings.Compare(o.Namespace, namespace)
	}
	return strings.Compare(o.Name, name)
}

// supersedes reports whether o is a better copy of an object than rival. It prefers the better known kind, then the later
// copy, then the more complete one, then the preferred version.
func (o *Object) supersedes(rival *Object) bool {
	if o.Type.Origin != rival.Type.Origin {
		return o.Type.Origin > rival.Type.Origin
	}
	// A view of part of an object has that object's UID and a longer name, such as the ImageStreamTag app:1 of the ImageStream
	// app.
	if o.Type != rival.Type && len(o.Name) != len(rival.Name) {
		return len(o.Name) < len(rival.Name)
	}
	a, b := o.ResourceVersion, rival.ResourceVersion
	if order := cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)); order != 0 {
		return order > 0
	}
	if o.HasBody() != rival.HasBody() {
		return o.HasBody()
	}
	if o.Redacted != rival.Redacted {
		return rival.Redacted
	}
	return o.inPreferredVersion() && !rival.inPreferredVersion()
}

func (o *Object) inPreferredVersion() bool { return o.APIVersion == o.Type.APIVersion() }
