package availability

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/apiserver/pkg/authentication/user"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Webhook is one admission webhook.
type Webhook struct {
	// Config is its Validating- or MutatingWebhookConfiguration, and Index its position in the webhooks list.
	Config *snapshot.Object
	Index  int
	Hook   string
	// FailsClosed means that a request is refused if the webhook does not answer.
	FailsClosed bool
	// Conditional means that it has matchConditions.
	Conditional bool
	Backend

	rules               []admissionv1.RuleWithOperations
	exact               bool
	namespaces, objects labels.Selector
	conditions          conditions
}

// Request is a write that the API server sends to admission webhooks.
type Request struct {
	Object    *snapshot.Object
	Operation admission.Operation
	// Subresource is empty, or such as "status".
	Subresource string
	// Finalizer is the one that an update removes, if any.
	Finalizer string
	// Collection means that the object is deleted along with its whole collection, by a request that has no name.
	Collection bool
}

// Deletion is the request that deletes an object.
func Deletion(obj *snapshot.Object) Request { return Request{Object: obj, Operation: admission.Delete} }

// DeletionWithNamespace is the request by which the namespace controller deletes an object.
func DeletionWithNamespace(obj *snapshot.Object) Request {
	return Request{Object: obj, Operation: admission.Delete, Collection: obj.Type.Allows("deletecollection")}
}

// Update is a request that changes an object, removing the finalizer unless that is empty.
func Update(obj *snapshot.Object, finalizer string) Request {
	return Request{Object: obj, Operation: admission.Update, Finalizer: finalizer}
}

// On returns the request for a subresource.
func (r Request) On(subresource string) Request {
	r.Subresource = subresource
	return r
}

// Call is a webhook that a request goes to.
type Call struct {
	*Webhook
	// Certain is false if the call depends on the requesting user, or on something that was not seen.
	Certain bool
}

// Refuses reports whether the call is sure to fail the request.
func (c Call) Refuses() bool { return c.Certain && c.FailsClosed && c.Health == Down }

// Webhooks is a snapshot's admission webhooks.
type Webhooks struct {
	snap *snapshot.Snapshot
	// All are in the order in which the API server calls them.
	All []*Webhook
}

// NewWebhooks reads every webhook configuration, and judges each webhook's server.
func NewWebhooks(snap *snapshot.Snapshot) *Webhooks {
	w := &Webhooks{snap: snap}
	for _, config := range slices.Concat(
		snap.OfKind(snapshot.For[*admissionv1.MutatingWebhookConfiguration]()),
		snap.OfKind(snapshot.For[*admissionv1.ValidatingWebhookConfiguration]()),
	) {
		var body struct {
			Webhooks []struct {
				Name, FailurePolicy, MatchPolicy  string
				ClientConfig                      clientConfig
				Rules                             []admissionv1.RuleWithOperations
				NamespaceSelector, ObjectSelector metav1.LabelSelector
				MatchConditions                   []admissionv1.MatchCondition
			}
		}
		config.Decode(&body)
		for i, hook := range body.Webhooks {
			for j := range hook.Rules {
				if hook.Rules[j].Scope == nil {
					hook.Rules[j].Scope = new(admissionv1.AllScopes)
				}
			}
			w.All = append(w.All, &Webhook{
				Config: config, Index: i, Hook: hook.Name, Backend: hook.ClientConfig.backend(snap),
				FailsClosed: hook.FailurePolicy != string(admissionv1.Ignore), Conditional: len(hook.MatchConditions) > 0,
				rules: hook.Rules, exact: hook.MatchPolicy == string(admissionv1.Exact),
				namespaces: selector(hook.NamespaceSelector), objects: selector(hook.ObjectSelector),
				conditions: newConditions(hook.MatchConditions),
			})
		}
	}
	return w
}

func selector(spec metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(&spec)
	if err != nil {
		return labels.Everything() // The API server fails every request on a selector that it cannot parse.
	}
	return parsed
}

// Calls returns the webhooks that a request goes to, or may, whatever their health.
func (w *Webhooks) Calls(request Request) []Call {
	if len(w.All) == 0 || rules.IsExemptAdmissionConfigurationResource(request.attributes("", nil, nil)) {
		return nil
	}
	var calls []Call
	for _, hook := range w.All {
		if !hook.covers(request) || !hook.objects.Matches(labels.Set(request.Object.Labels)) {
			continue
		}
		inNamespace, sureOfNamespace := w.selects(hook.namespaces, request.Object)
		if !inNamespace {
			continue
		}
		if met, sure := hook.conditions.met(request); met {
			calls = append(calls, Call{hook, sure && sureOfNamespace})
		}
	}
	return calls
}

// Refusing returns the webhooks that are sure to fail a request.
func (w *Webhooks) Refusing(request Request) []Call {
	return slices.DeleteFunc(w.Calls(request), func(c Call) bool { return !c.Refuses() })
}

func (hook *Webhook) covers(request Request) bool {
	versions := request.Object.Type.Versions
	if hook.exact || len(versions) == 0 {
		versions = []string{request.Object.Type.GVR().Version}
	}
	for _, version := range versions {
		attributes := request.attributes(version, nil, nil)
		for _, rule := range hook.rules {
			if matcher := (rules.Matcher{Rule: rule, Attr: attributes}); matcher.Matches() {
				return true
			}
		}
	}
	return false
}

// selects applies a namespaceSelector. If the namespace was not seen, only its name label is known.
func (w *Webhooks) selects(selector labels.Selector, obj *snapshot.Object) (matches, sure bool) {
	namespace := obj
	if !obj.IsNamespace() {
		if obj.Namespace == "" {
			return true, true
		}
		namespace = w.snap.NamespaceNamed(obj.Namespace)
	}
	if namespace != nil {
		return selector.Matches(labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: namespace.Name})), true
	}
	sure = true
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Key() != corev1.LabelMetadataName {
			sure = false
		} else if !requirement.Matches(labels.Set{corev1.LabelMetadataName: obj.Namespace}) {
			return false, true
		}
	}
	return true, sure
}

func (r Request) attributes(version string, after, before runtime.Object) admission.Attributes {
	obj, name := r.Object, r.Object.Name
	if r.Collection {
		name = ""
	}
	return admission.NewAttributesRecord(after, before, obj.Type.GroupKind().WithVersion(version), obj.Namespace, name,
		obj.Type.GVR().GroupResource().WithVersion(version), r.Subresource, r.Operation, nil, false, &user.DefaultInfo{})
}
