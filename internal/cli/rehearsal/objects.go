package rehearsal

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Check returns an error for an object that no cluster could store. The analysis commands tolerate such objects.
func Check(obj *snapshot.Object) error {
	for _, name := range []string{obj.Name, obj.Namespace} {
		if problems := content.IsPathSegmentName(name); len(problems) > 0 {
			return fmt.Errorf("the name %q %s", name, problems[0])
		}
	}
	kind := catalog.Builtin().ByKind(obj.GroupVersionKind())
	if kind == nil {
		return nil
	}
	text, err := obj.JSON()
	if err != nil {
		return err
	}
	if err = json.Unmarshal(text, kind.New()); err == nil {
		return nil
	}
	// The value may be secret, so neither message quotes it.
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		what, _, _ := strings.Cut(mismatch.Value, " ")
		return fmt.Errorf("%s cannot be this %s", mismatch.Field, what)
	}
	// A time, a quantity or base64 did not parse. Only this decoder says in which field.
	var malformed *jsonv2.SemanticError
	if errors.As(jsonv2.Unmarshal(text, kind.New(), snapshot.Lenient), &malformed) {
		return fmt.Errorf("%s is malformed", strings.Join(slices.Collect(malformed.JSONPointer.Tokens()), "."))
	}
	return errors.New("a time, a quantity or a base64 value is malformed")
}

// loadKind loads the objects of one kind, or notes in the report why it cannot.
func (r *Rehearsal) loadKind(kind *snapshot.Kind) {
	objects := r.snap.OfKind(kind.GroupKind())
	if len(objects) == 0 || kind.GroupKind() == snapshot.CustomResourceDefinition {
		for _, obj := range objects {
			r.loadCRD(obj)
		}
		return
	}
	builtin := builtinFor(kind.GroupKind())
	var versions []string
	switch {
	case builtin != nil && builtin.Allows("watch") && r.served.Preferred(builtin.GroupResource()) != nil:
	case builtin != nil, kind.GroupKind() == snapshot.PartialMetadata, !kind.Allows("delete"), !strings.Contains(kind.Group, "."):
		r.notes.add(unservedKind, fmt.Sprintf("%s (%d)", kind.GroupKind(), len(objects)))
		return
	default:
		versions = r.ensureCRD(kind)
	}
	for _, obj := range objects {
		switch {
		case r.isSuperseded(obj):
		case builtin != nil:
			r.loadBuiltin(obj, builtin)
		default:
			live := obj.Unstructured()
			if !slices.Contains(versions, obj.GroupVersionKind().Version) {
				live.SetGroupVersionKind(kind.GroupKind().WithVersion(versions[0]))
			}
			r.add(obj, live)
		}
	}
}

func builtinFor(gk schema.GroupKind) *catalog.Kind {
	all := catalog.Builtin().Resources()
	if i := slices.IndexFunc(all, func(kind *catalog.Kind) bool { return kind.GVK().GroupKind() == gk }); i >= 0 {
		return all[i]
	}
	return nil
}

func (r *Rehearsal) isSuperseded(obj *snapshot.Object) bool {
	superseded := r.snap.Find(obj.Type.GroupKind(), obj.Namespace, obj.Name) != obj
	if superseded {
		r.notes.add(replaced, obj.String())
	}
	return superseded
}

// workloads maps each kind whose controller creates objects to the field that holds their template.
var workloads = map[string]string{
	"CronJob": "jobTemplate", "DaemonSet": "template", "Deployment": "template", "Job": "template",
	"ReplicaSet": "template", "ReplicationController": "template", "StatefulSet": "template",
}

func (r *Rehearsal) loadBuiltin(obj *snapshot.Object, preferred *catalog.Kind) catalog.Object {
	kind := catalog.Builtin().ByKind(obj.GroupVersionKind())
	if kind == nil {
		kind = preferred
		r.notes.add(retiredVersion, obj.Kind+" "+obj.APIVersion)
	}
	live := kind.New()
	text, _ := obj.JSON()          // Check has already verified this.
	_ = json.Unmarshal(text, live) // A retired version keeps the fields that still fit.
	live.GetObjectKind().SetGroupVersionKind(kind.GVK())
	live.SetManagedFields(nil)
	r.add(obj, live)

	var body struct{ Spec, Status map[string]json.RawMessage }
	obj.Decode(&body)
	if field, makes := workloads[kind.Name]; makes && body.Spec[field] == nil {
		r.past.Opaque[live.GetUID()] = true
		r.notes.add(noTemplate, obj.String())
	}
	rules := kinds.Rules(r.release, kind)
	rules.Default(live)
	// Without its finalizer, a Namespace would be removed and leave its contents behind.
	_, isNamespace := live.(*corev1.Namespace)
	if len(body.Status) == 0 && !obj.Terminating && (obj.Manifest || isNamespace) {
		rules.PrepareCreate(live, r.clock.Now())
	}
	return live
}

// add records an object as loaded, and sets the fields that the API server sets on a create.
func (r *Rehearsal) add(obj *snapshot.Object, live catalog.Object) {
	live.SetUID(r.uidOf(obj))
	live.SetResourceVersion("")
	if obj.Created.IsZero() {
		live.SetCreationTimestamp(metav1.NewTime(r.clock.Now()))
	}
	if custom, ok := live.(*unstructured.Unstructured); ok && obj.Generation == 0 {
		custom.SetGeneration(1)
	}
	// The snapshot's objects share their maps.
	live.SetLabels(maps.Clone(live.GetLabels()))
	live.SetAnnotations(maps.Clone(live.GetAnnotations()))
	r.loaded[obj] = live
	if obj.Redacted {
		r.redacted++
	}
	if obj.Redacted || !obj.HasBody() {
		markPlaceholders(live)
	}
}

// markPlaceholders keeps a snapshot of the rehearsal from passing the object off as a whole one.
func markPlaceholders(obj catalog.Object) {
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{snapshot.PlaceholdersAnnotation: "true"}))
}

// all returns the loaded objects of a built-in kind.
func all[T catalog.Object](r *Rehearsal) []T {
	var found []T
	for _, obj := range r.snap.OfKind(snapshot.For[T]()) {
		if live, ok := r.loaded[obj].(T); ok {
			found = append(found, live)
		}
	}
	return found
}

// has reports whether the dump has an object of a built-in kind.
func has[T catalog.Object](r *Rehearsal, namespace, name string) bool {
	return r.snap.Find(snapshot.For[T](), namespace, name) != nil
}

// mayLack reports whether objects of a built-in kind may exist in a namespace though the dump lacks them.
func mayLack[T catalog.Object](r *Rehearsal, namespace string) bool {
	return !r.snap.Sees(snapshot.For[T](), namespace)
}
