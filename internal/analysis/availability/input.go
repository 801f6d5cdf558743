package availability

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

// input is what a program is evaluated on.
type input struct {
	request Request
	// version is the one in which the expressions see the object.
	version string
	// param may be nil.
	param *snapshot.Object
}

type evaluationKey struct {
	program *program
	input
	// state is what of the objects can differ from one moment to another.
	state string
}

// evaluate runs a program on the objects as they are at a moment.
func (a *Admission) evaluate(p *program, in input, now Moment) verdict {
	obj := in.request.Object
	before := cmp.Or(now(obj), &obj.Object)
	after := a.updated(in.request, before, now)
	namespace := a.snap.NamespaceNamed(obj.Namespace)
	var namespaceNow *ownership.Object
	if namespace != nil {
		namespaceNow = cmp.Or(now(namespace), &namespace.Object)
	}
	key := evaluationKey{p, in, fingerprint(before, after, namespaceNow)}
	if v, cached := a.verdicts[key]; cached {
		return v
	}
	r := &reading{usage: p.usage()}
	// A variable that is a function is computed only if an expression reads it.
	v := p.run(r, func(withNamespace bool) map[string]any {
		return map[string]any{
			cel.OldObjectVarName: func() ref.Val { return a.objectValue(r, obj, before, in.version, "") },
			cel.ObjectVarName:    func() ref.Val { return a.objectValue(r, obj, after, in.version, in.request.Subresource) },
			cel.RequestVarName:   func() ref.Val { return a.requestValue(r, in) },
			cel.ParamsVarName: func() ref.Val {
				if in.param == nil {
					return types.NullValue
				}
				_, version, _ := strings.Cut("/"+p.spec.ParamKind.APIVersion, in.param.Type.Group+"/")
				return a.objectValue(r, in.param, &in.param.Object, version, "")
			},
			cel.NamespaceVarName: func() ref.Val {
				switch {
				case !withNamespace || obj.Namespace == "":
					return types.NullValue
				case namespace == nil:
					return r.miss("Namespace " + obj.Namespace)
				}
				return a.objectValue(r, namespace, namespaceNow, "v1", "")
			},
			cel.AuthorizerVarName:                func() ref.Val { return r.miss("the authorizer") },
			cel.RequestResourceAuthorizerVarName: func() ref.Val { return r.miss("the authorizer") },
		}
	})
	a.verdicts[key] = v
	return v
}

func fingerprint(states ...*ownership.Object) string {
	var text strings.Builder
	for _, state := range states {
		if text.WriteByte('|'); state != nil {
			fmt.Fprint(&text, state.Terminating, state.Finalizers)
			for _, owner := range state.Owners {
				fmt.Fprint(&text, owner.UID, ptr.Deref(owner.BlockOwnerDeletion, false))
			}
		}
	}
	return text.String()
}

// updated returns the metadata that a request writes, or nil for a delete.
func (a *Admission) updated(request Request, before *ownership.Object, now Moment) *ownership.Object {
	if request.Operation == admission.Delete {
		return nil
	}
	after := *before
	after.Finalizers = slices.DeleteFunc(slices.Clone(after.Finalizers), func(name string) bool { return name == request.Finalizer })
	after.Owners = slices.Clone(after.Owners)
	switch {
	case request.Unblocks:
		for i := range after.Owners {
			after.Owners[i].BlockOwnerDeletion = new(false)
		}
	case request.Finalizer == "" && request.Subresource == "":
		after.Owners = slices.DeleteFunc(after.Owners, func(ref metav1.OwnerReference) bool {
			owner := a.snap.Owner(request.Object.Namespace, ref)
			if owner.Verdict != snapshot.Found {
				return owner.Standing == ownership.Dangling
			}
			state := now(owner.Object)
			return state == nil || state.Terminating && state.Policy() != metav1.DeletePropagationBackground
		})
	}
	return &after
}

// objectValue returns an object with other metadata, or null if that is nil. written is the subresource that a request changes.
func (a *Admission) objectValue(r *reading, obj *snapshot.Object, state *ownership.Object, version, written string) ref.Val {
	if state == nil {
		return types.NullValue
	}
	name := obj.Kind + " " + strings.TrimPrefix(obj.Namespace+"/"+obj.Name, "/")
	changed := *obj
	changed.Object = *state
	if state.Terminating && !obj.Terminating {
		changed.Deletion = cmp.Or(a.snap.Time(), metav1.Unix(1, 0).Time)
	}
	whole := changed.Unstructured()
	whole.SetAPIVersion(obj.Type.GroupKind().WithVersion(version).GroupVersion().String())
	tree := whole.Object
	metadata, _ := tree["metadata"].(map[string]any)
	for key, value := range metadata {
		// The API server omits these when they are empty.
		if fields, isMap := value.(map[string]any); isMap && len(fields) == 0 {
			delete(metadata, key)
		} else if items, isList := value.([]any); isList && len(items) == 0 {
			delete(metadata, key)
		}
	}
	metadata["managedFields"] = unseen("the managedFields of " + name)
	s := sight{what: "a redacted value of " + name, redacted: obj.Redacted, pruned: obj.Redacted && obj.Type.Origin != snapshot.Builtin}
	switch {
	case obj.Is(snapshot.Secret):
		s.what, s.open, s.secret = "the values of "+name, true, true
	case !obj.HasBody():
		s.what, s.open = "the body of "+name, true
	case version != obj.GroupVersionKind().Version && a.needsConversion(obj.Type):
		s.what, s.open = name+" in version "+version, true
		tree = map[string]any{"apiVersion": tree["apiVersion"], "kind": tree["kind"], "metadata": metadata}
	}
	if obj.Is(snapshot.Namespace) && state.Terminating && !obj.Terminating {
		tree["status"] = map[string]any{"phase": string(corev1.NamespaceTerminating)}
	}
	if field := map[string]string{"status": "status", "finalize": "spec"}[written]; field != "" {
		tree[field] = unseen("the new " + field + " of " + name)
	}
	return r.value(tree, "", s)
}

// needsConversion reports whether a kind's versions may differ in more than their names.
func (a *Admission) needsConversion(kind *snapshot.Kind) bool {
	_, byWebhook := ConversionOf(a.snap, a.snap.Definition(kind))
	return kind.Origin != snapshot.Defined || byWebhook
}

func (a *Admission) requestValue(r *reading, in input) ref.Val {
	asked, matched := in.request.attributes(in.request.Object.Type.GVR().Version), in.request.attributes(in.version)
	review := cel.CreateAdmissionRequest(asked, metav1.GroupVersionResource(matched.GetResource()), metav1.GroupVersionKind(matched.GetKind()))
	tree := toTree(review)
	options := map[string]any{}
	if in.request.Policy != "" {
		options["propagationPolicy"] = string(in.request.Policy)
	}
	tree["options"] = r.value(options, "", sight{what: "the request's options", open: true})
	tree["userInfo"] = r.value(a.userInfo(in.request), "", sight{what: "who makes the request", open: true})
	return r.value(tree, "", sight{})
}

// toTree converts a pointer to an API type, which cannot fail.
func toTree(value any) map[string]any {
	tree, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
	return tree
}
