package availability

import (
	"iter"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// scope is the requests that a webhook, a policy or a binding applies to.
type scope struct {
	rules, excluded     []admissionv1.NamedRuleWithOperations
	exact               bool
	namespaces, objects labels.Selector
	// covered caches coverage.
	covered map[target]coverage
}

// target is what rules see of a request. name is set only if some rule has resourceNames.
type target struct {
	kind              *snapshot.Kind
	operation         admission.Operation
	subresource, name string
}

// coverage says whether a scope's rules include a request, and in which version.
type coverage struct {
	version  string
	included bool
}

// newScope applies the API server's defaults, which a manifest lacks. spec may be nil.
func newScope(spec *admissionv1.MatchResources) *scope {
	if spec == nil {
		spec = &admissionv1.MatchResources{}
	}
	for _, list := range [][]admissionv1.NamedRuleWithOperations{spec.ResourceRules, spec.ExcludeResourceRules} {
		for i := range list {
			list[i].Scope = new(ptr.Deref(list[i].Scope, admissionv1.AllScopes))
		}
	}
	return &scope{
		rules: spec.ResourceRules, excluded: spec.ExcludeResourceRules, exact: ptr.Deref(spec.MatchPolicy, "") == admissionv1.Exact,
		namespaces: selector(spec.NamespaceSelector), objects: selector(spec.ObjectSelector), covered: map[target]coverage{},
	}
}

func selector(spec *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(spec)
	if spec == nil || err != nil {
		return labels.Everything() // The API server fails every request on a selector that it cannot parse.
	}
	return parsed
}

// match is how a request falls in a scope.
type match struct {
	// version is the one that a rule names.
	version string
	// unknown, if not empty, names what the match depends on and was not seen.
	unknown string
}

func (s *scope) match(snap *snapshot.Snapshot, request Request) (found match, matches bool) {
	if !s.objects.Matches(labels.Set(request.Object.Labels)) {
		return found, false
	}
	covered := s.coverage(request)
	if !covered.included {
		return found, false
	}
	found.version = covered.version
	matches, sure := selects(snap, s.namespaces, request.Object)
	if !sure {
		found.unknown = "the labels of Namespace " + request.Object.Namespace
	}
	return found, matches
}

func (s *scope) coverage(request Request) coverage {
	key := target{kind: request.Object.Type, operation: request.Operation, subresource: request.Subresource}
	hasNames := func(rule admissionv1.NamedRuleWithOperations) bool { return len(rule.ResourceNames) > 0 }
	if !request.Collection && (slices.ContainsFunc(s.rules, hasNames) || slices.ContainsFunc(s.excluded, hasNames)) {
		key.name = request.Object.Name
	}
	found, cached := s.covered[key]
	if !cached {
		version, included := s.covers(s.rules, request)
		_, excluded := s.covers(s.excluded, request)
		found = coverage{version, included && !excluded}
		s.covered[key] = found
	}
	return found
}

// covers returns the version in which one of the rules names a request. Clients ask for the preferred version.
func (s *scope) covers(list []admissionv1.NamedRuleWithOperations, request Request) (string, bool) {
	if len(list) == 0 {
		return "", false
	}
	versions := request.Object.Type.Versions
	if s.exact || len(versions) == 0 {
		versions = []string{request.Object.Type.GVR().Version}
	}
	for _, version := range versions {
		attributes := request.attributes(version)
		for _, rule := range list {
			named := len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, attributes.GetName())
			if named && (&rules.Matcher{Rule: rule.RuleWithOperations, Attr: attributes}).Matches() {
				return version, true
			}
		}
	}
	return "", false
}

// namespaceLabels returns the labels that a namespaceSelector sees, and false if the namespace was not seen.
// They are nil for a cluster-scoped object, which every namespaceSelector matches.
func namespaceLabels(snap *snapshot.Snapshot, obj *snapshot.Object) (labels.Set, bool) {
	namespace := obj
	if !obj.IsNamespace() {
		if obj.Namespace == "" {
			return nil, true
		}
		if namespace = snap.NamespaceNamed(obj.Namespace); namespace == nil {
			return labels.Set{corev1.LabelMetadataName: obj.Namespace}, false
		}
	}
	if namespace.Labels[corev1.LabelMetadataName] == namespace.Name {
		return namespace.Labels, true
	}
	return labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: namespace.Name}), true
}

// selects applies a namespaceSelector. If the namespace was not seen, only its name label is known.
func selects(snap *snapshot.Snapshot, selector labels.Selector, obj *snapshot.Object) (matches, sure bool) {
	if selector.Empty() {
		return true, true
	}
	set, seen := namespaceLabels(snap, obj)
	if seen {
		return set == nil || selector.Matches(set), true
	}
	sure = true
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if requirement.Key() != corev1.LabelMetadataName {
			sure = false
		} else if !requirement.Matches(set) {
			return false, true
		}
	}
	return true, sure
}

// index files each guard under something that an object must have to be in its scope, so that a request is not matched against
// every guard in the cluster.
type index[T any] struct {
	byObjectLabel, byNamespaceLabel map[label][]T
	byResource                      map[string][]T
	// namespaceBound has everything in byNamespaceLabel, once.
	namespaceBound, rest []T
}

type label struct{ key, value string }

// add files a guard that applies to the requests that are in all of the scopes.
func (x *index[T]) add(guard T, scopes ...*scope) {
	for _, s := range scopes {
		if fileUnder(&x.byObjectLabel, requiredLabels(s.objects), guard) {
			return
		}
	}
	for _, s := range scopes {
		if fileUnder(&x.byNamespaceLabel, requiredLabels(s.namespaces), guard) {
			x.namespaceBound = append(x.namespaceBound, guard)
			return
		}
	}
	var resources []string
	for _, rule := range scopes[0].rules {
		for _, name := range rule.Resources {
			resource, _, _ := strings.Cut(name, "/")
			resources = append(resources, resource)
		}
	}
	if slices.Contains(resources, "*") {
		x.rest = append(x.rest, guard)
	} else {
		fileUnder(&x.byResource, slices.Compact(slices.Sorted(slices.Values(resources))), guard)
	}
}

func fileUnder[K comparable, T any](files *map[K][]T, keys []K, guard T) bool {
	if *files == nil {
		*files = map[K][]T{}
	}
	for _, key := range keys {
		(*files)[key] = append((*files)[key], guard)
	}
	return len(keys) > 0
}

// requiredLabels returns labels of which whatever the selector matches has exactly one, or nil.
func requiredLabels(selector labels.Selector) (required []label) {
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			for value := range r.Values() {
				required = append(required, label{r.Key(), value})
			}
			break
		}
	}
	return required
}

// candidates yields, once each, the guards whose scopes may include an object.
func (x *index[T]) candidates(snap *snapshot.Snapshot, obj *snapshot.Object) iter.Seq[T] {
	lists := append(filedUnder(x.byObjectLabel, obj.Labels), x.byResource[obj.Type.Resource], x.rest)
	if len(x.namespaceBound) > 0 {
		if set, seen := namespaceLabels(snap, obj); seen && set != nil {
			lists = append(lists, filedUnder(x.byNamespaceLabel, set)...)
		} else {
			lists = append(lists, x.namespaceBound)
		}
	}
	return func(yield func(T) bool) {
		for _, list := range lists {
			for _, guard := range list {
				if !yield(guard) {
					return
				}
			}
		}
	}
}

func filedUnder[T any](files map[label][]T, set labels.Set) (lists [][]T) {
	var keys []string
	for key, value := range set {
		if files[label{key, value}] != nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		lists = append(lists, files[label{key, set[key]}])
	}
	return lists
}
