package plan

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/snapshot"
)

// address names a Service that the API server calls.
type address struct{ Namespace, Name string }

func (a address) String() string { return a.Namespace + "/" + a.Name }

// webhook is an admission webhook that refuses what it matches whenever its Service is down.
type webhook struct {
	config *snapshot.Object
	admissionv1.ValidatingWebhook
	service address
}

func (w *webhook) hold() *hold { return &hold{code: HeldByWebhook, on: w.config, detail: w.Name} }

func readWebhooks(snap *snapshot.Snapshot) []*webhook {
	var found []*webhook
	for _, config := range slices.Concat(snap.OfKind(mutatingKind), snap.OfKind(validatingKind)) {
		// The two kinds share all the fields that matter here.
		var body struct {
			Webhooks []admissionv1.ValidatingWebhook
		}
		config.Decode(&body)
		for _, hook := range body.Webhooks {
			if service := hook.ClientConfig.Service; service != nil && ptr.Deref(hook.FailurePolicy, admissionv1.Fail) == admissionv1.Fail {
				found = append(found, &webhook{config, hook, address{service.Namespace, service.Name}})
			}
		}
	}
	return found
}

// matches reports whether a webhook is called for an operation on an object, its match conditions aside.
func (f *facts) matches(w *webhook, obj *snapshot.Object, operation admissionv1.OperationType) bool {
	if obj.Type.Group == admissionv1.GroupName || !slices.ContainsFunc(w.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return covers(rule.Operations, operation) && w.ruleCovers(rule.Rule, obj.Type)
	}) {
		return false
	}
	switch namespace := f.namespaceOf(obj); {
	case !selects(w.ObjectSelector, obj.Labels):
		return false
	case obj.Is(snapshot.Namespace):
		return selects(w.NamespaceSelector, obj.Labels)
	case namespace != nil:
		return selects(w.NamespaceSelector, namespace.Labels)
	}
	return obj.Namespace == "" || selects(w.NamespaceSelector, labels.Set{corev1.LabelMetadataName: obj.Namespace})
}

func (w *webhook) ruleCovers(rule admissionv1.Rule, kind *snapshot.Kind) bool {
	versions := kind.Versions
	if ptr.Deref(w.MatchPolicy, admissionv1.Equivalent) == admissionv1.Exact {
		versions = []string{kind.GVR().Version}
	}
	scope := ptr.Deref(rule.Scope, admissionv1.AllScopes)
	return covers(rule.APIGroups, kind.Group) &&
		(scope == admissionv1.AllScopes || kind.Namespaced == (scope == admissionv1.NamespacedScope)) &&
		slices.ContainsFunc(versions, func(version string) bool { return covers(rule.APIVersions, version) }) &&
		slices.ContainsFunc(rule.Resources, func(resource string) bool {
			resource = strings.TrimSuffix(resource, "/*")
			return resource == "*" || resource == kind.Resource
		})
}

func covers[T ~string](list []T, value T) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}

// selects reports whether a selector, which matches everything if it is nil, matches the labels.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(set)
}

// refuser returns a webhook that refuses the operation for want of its Service, or nil. One with match
// conditions is taken to let it through, which is the larger loss.
func (r *run) refuser(obj *snapshot.Object, operation admissionv1.OperationType) *webhook {
	if r.released {
		return nil
	}
	for _, hook := range r.webhooks {
		if len(hook.MatchConditions) == 0 && r.exists(hook.config) && r.isDown(hook.service) && r.matches(hook, obj, operation) {
			r.orderMatters = true
			return hook
		}
	}
	return nil
}

// aggregatedAPI is an APIService that a Service stands behind.
type aggregatedAPI struct {
	obj         *snapshot.Object
	service     address
	unavailable bool
}

func readAPIs(snap *snapshot.Snapshot) []aggregatedAPI {
	var found []aggregatedAPI
	for _, obj := range snap.OfKind(snapshot.APIService) {
		var body struct {
			Spec   struct{ Service address }
			Status struct {
				Conditions []struct{ Type, Status string }
			}
		}
		if obj.Decode(&body); body.Spec.Service.Name != "" {
			unavailable := slices.Contains(body.Status.Conditions, struct{ Type, Status string }{"Available", "False"})
			found = append(found, aggregatedAPI{obj, body.Spec.Service, unavailable})
		}
	}
	return found
}

// backends is what stands behind a Service in the snapshot.
type backends struct {
	service *snapshot.Object
	// down means that the Service is known to be missing, or to have no ready endpoint.
	down bool
	// pods are its ready endpoints, if they are all Pods that were seen.
	pods []*snapshot.Object
}

func (f *facts) backendsOf(a address) backends {
	return f.backends.get(a, func() backends {
		found := backends{service: f.Find(serviceKind, a.Namespace, a.Name)}
		if found.service == nil {
			// A dump of some namespaces says nothing of the others.
			found.down = f.Sees(serviceKind, a.Namespace)
			return found
		}
		if service := typed[*corev1.Service](f, found.service); service != nil && service.Spec.Type == corev1.ServiceTypeExternalName {
			return found
		}
		ready := f.readyEndpoints(a)
		if !slices.Contains(ready, nil) {
			found.pods = ready
		}
		found.down = len(ready) == 0 && !found.service.Manifest && f.Sees(sliceKind, a.Namespace)
		return found
	})
}

// readyEndpoints returns the Pod of each ready endpoint of a Service, or nil in its place.
func (f *facts) readyEndpoints(a address) []*snapshot.Object {
	var ready []*snapshot.Object
	for _, obj := range f.In(sliceKind, a.Namespace) {
		if obj.Labels[discoveryv1.LabelServiceName] != a.Name {
			continue
		}
		slice := typed[*discoveryv1.EndpointSlice](f, obj)
		if slice == nil {
			return []*snapshot.Object{nil}
		}
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				ready = append(ready, f.Get(ptr.Deref(endpoint.TargetRef, corev1.ObjectReference{}).UID))
			}
		}
	}
	return ready
}

func (r *run) isDown(a address) bool { return r.backendsOf(a).down || r.goesDown(a) }

// goesDown reports whether the run has taken away a Service, or all its Pods for good.
func (r *run) goesDown(a address) bool {
	behind := r.backendsOf(a)
	if behind.service == nil {
		return false
	}
	return !r.exists(behind.service) || len(behind.pods) > 0 && !slices.ContainsFunc(behind.pods, func(pod *snapshot.Object) bool {
		return r.lives(pod) || r.isReplaced(pod)
	})
}

// isReplaced reports whether a Pod has a controller, or one above that, left to make another.
func (r *run) isReplaced(pod *snapshot.Object) bool {
	controller := r.controllerOf(pod)
	return controller != nil && r.mayCreateIn(pod) && (r.lives(controller) || r.lives(r.controllerOf(controller)))
}
