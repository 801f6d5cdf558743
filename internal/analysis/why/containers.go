package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// checkNamespace examines spec.finalizers, which can only be changed through the finalize subresource.
func (w *walk) checkNamespace(v *visit) {
	finalizers := []corev1.FinalizerName{corev1.FinalizerKubernetes}
	var body struct{ Spec corev1.NamespaceSpec }
	if v.obj.Terminating && v.obj.Decode(&body) {
		finalizers = body.Spec.Finalizers
	}
	free := false
	if slices.Contains(finalizers, corev1.FinalizerKubernetes) {
		answers := w.checkDiscovery(v)
		free = w.checkContent(v) && answers
	}
	for _, finalizer := range finalizers {
		w.admit(v, availability.Update(v.obj, "").On("finalize"), free && w.overdue(v.obj))
		if finalizer != corev1.FinalizerKubernetes {
			w.holdBySpec(v, finalizers, finalizer)
		}
	}
}

// checkContent reports whether a namespace is empty.
func (w *walk) checkContent(v *visit) bool {
	namespace, podKind := v.obj.Name, snapshot.For[*corev1.Pod]()
	w.emptied[namespace] = true
	pods := w.snap.In(podKind, namespace)
	content := slices.Clone(pods)
	untouched := 0
	for _, obj := range w.snap.InNamespace(namespace) {
		if !obj.Is(podKind) && obj.Type.Allows("delete") {
			content = append(content, obj)
			if !obj.Terminating && !obj.Is(snapshot.Event) {
				untouched++
			}
		}
	}
	// The controller writes its conditions after its first pass.
	tried := w.overdue(v.obj) && len(conditionsOf(v.obj)) > 0
	for _, obj := range content {
		v.waits = append(v.waits, wait{
			obj: obj, reason: "in the namespace", policy: metav1.DeletePropagationBackground, withNamespace: true,
			due: tried && !obj.Is(snapshot.Event) && (len(pods) == 0 || obj.Is(podKind)),
		})
	}
	if len(pods) > 0 && untouched > 0 {
		w.note(fmt.Sprintf("Pods are deleted first: while namespace %s has any, its other content (%s) stays live, "+
			"and its conditions may say that nothing remains.",
			namespace, term.Count(untouched, "object")))
	}
	readable := true
	failure := conditionOf(v.obj, string(corev1.NamespaceDeletionContentFailure))
	for _, kind := range w.snap.Kinds() {
		if kind.Namespaced && kind.Origin == snapshot.Defined {
			readable = w.checkListing(v, kind, namespace, failure) && readable
		}
	}
	if failure.Status == "True" && readable {
		w.checkUnseenPolicies(v, failure)
		w.note(fmt.Sprintf("Namespace %s has the %s", namespace, failure))
	}
	return w.seesEveryKind(namespace) && readable && len(content) == 0
}

// checkDiscovery reports whether every API answers. An API that does not might have objects in any namespace,
// so it blocks the deletion of every namespace.
func (w *walk) checkDiscovery(v *visit) bool {
	const reason = "does not answer, so Kubernetes cannot confirm that the namespace is empty"
	failure := conditionOf(v.obj, string(corev1.NamespaceDeletionDiscoveryFailure))
	var apis []availability.API
	for _, api := range w.apis() {
		if dead := w.deadAPI(api.Group + "/" + api.Version); dead != nil {
			apis = append(apis, *dead)
		}
	}
	if !w.sees(w.snap.Unseen(snapshot.APIService, "")) && failure.Status == "True" {
		for _, gv := range failingGroups(failure.Message) {
			apis = append(apis, availability.API{Group: gv.Group, Version: gv.Version})
		}
	}
	for _, api := range apis {
		if cause, first := w.holdByAPI(v, api, reason); first && failure.Status == "True" {
			cause.Evidence = append(cause.Evidence, "the namespace has the "+failure.String())
		}
	}
	if len(apis) == 0 && failure.Status == "True" {
		w.note(fmt.Sprintf("Namespace %s reports a failed discovery, but no APIService is down now. "+
			"Its controller tries again after a back-off.", v.obj.Name))
	}
	return len(apis) == 0 && failure.Status != "True"
}

// failingGroups extracts the group versions from a discovery failure message, which lists "group/version: error" clauses.
func failingGroups(message string) []schema.GroupVersion {
	_, list, _ := strings.Cut(message, "server APIs: ")
	var groups []schema.GroupVersion
	for clause := range strings.SplitSeq(list, ", ") {
		word, _, _ := strings.Cut(clause, ": ")
		if gv, err := schema.ParseGroupVersion(word); err == nil && gv.Group != "" && !strings.ContainsAny(word, ` "`) {
			groups = append(groups, gv)
		}
	}
	return groups
}

// deadAPI returns the aggregated API with that apiVersion if it fails, else nil.
func (f *facts) deadAPI(apiVersion string) *availability.API {
	for _, api := range f.apis() {
		if api.Group+"/"+api.Version != apiVersion {
			continue
		}
		for _, gap := range f.snap.Record().Gaps {
			failed := gap.Cause == snapshot.DiscoveryFailed && gap.Group == api.Group && gap.Version == api.Version
			if failed && api.Health != availability.Down {
				api.Health, api.Reason = availability.Down, gap.String()
			}
		}
		if api.Health == availability.Down {
			return &api
		}
	}
	return nil
}

// holdByAPI records an unavailable API as a cause. api.Object is nil if the APIService was not seen.
func (w *walk) holdByAPI(v *visit, api availability.API, reason string) (*Cause, bool) {
	ref := Ref{Object: "APIService//" + api.Version + "." + api.Group, APIVersion: snapshot.APIService.Group + "/v1"}
	if api.Object != nil {
		ref = refTo(api.Object)
	}
	cause, first := w.hold(v, APIUnavailable, ref, reason)
	switch {
	case !first:
	case api.Object == nil:
		cause.Advice = append(cause.Advice, Step{
			Text:    "Ask someone who can read APIServices to look at it. Do not empty spec.finalizers: that abandons the namespace's content.",
			Command: w.kubectl("", "describe", "apiservice", api.Version+"."+api.Group),
		}, Step{Text: "Have it repaired.", outcome: w.afterResuming()})
	default:
		cause.Evidence = append(cause.Evidence, api.Reason)
		cause.Advice = append(w.repair(api.Backend, api.Object), w.clearing(api.Object,
			"If its server is uninstalled for good, delete the APIService. "+
				"Do not empty a namespace's spec.finalizers: that abandons its content, and the next namespace gets stuck too."))
	}
	return cause, first
}

// checkInstances reports whether a CRD has no custom resources left.
func (w *walk) checkInstances(v *visit) bool {
	kind := w.snap.DefinedBy(v.obj)
	if kind == nil {
		return true
	}
	instances := w.snap.OfKind(kind.GroupKind())
	for _, obj := range instances {
		v.waits = append(v.waits, wait{obj: obj, reason: "an instance", policy: obj.Policy(), skipsAdmission: true})
	}
	readable := w.checkListing(v, kind, "", conditionOf(v.obj, "Terminating"))
	return w.sees(w.snap.Unseen(kind.GroupKind(), "")) && readable && len(instances) == 0
}

// checkListing reports whether a controller can list a custom kind. failure is the condition that would say why not.
func (w *walk) checkListing(v *visit, kind *snapshot.Kind, namespace string, failure condition) bool {
	var proof string
	gap := w.snap.Unseen(kind.GroupKind(), namespace)
	switch {
	case failure.Status == "True" && namesKind(failure.Message, kind):
		proof = name(v.obj) + " has the " + failure.String()
	case gap != nil && gap.Cause == snapshot.Failed:
		proof = gap.String()
	case namespace != "" && len(w.snap.In(kind.GroupKind(), namespace)) == 0, len(w.snap.OfKind(kind.GroupKind())) == 0:
		return true
	}
	return w.checkConversion(v, kind, proof)
}

func namesKind(message string, kind *snapshot.Kind) bool {
	return slices.ContainsFunc(kind.Versions, func(version string) bool {
		gv := kind.Group + "/" + version
		return strings.Contains(message, gv+", Kind="+kind.Name+" ") || strings.Contains(message, gv+", Resource="+kind.Resource)
	})
}

// checkConversion reports whether objects of a kind can be read. proof, if not empty, is evidence that a read has failed.
func (w *walk) checkConversion(v *visit, kind *snapshot.Kind, proof string) bool {
	crd := w.snap.Definition(kind)
	conversion, known := w.conversions[kind]
	if !known {
		if found, ok := availability.ConversionOf(w.snap, crd); ok {
			conversion = &found
		}
		w.conversions[kind] = conversion
	}
	if conversion == nil || conversion.Health == availability.Up {
		return true
	}
	mustFail := conversion.Health == availability.Down && conversion.Needed
	if proof == "" && !mustFail {
		return true
	}
	reason := "has a conversion webhook that does not answer, so " + kind.Resource + " cannot be read"
	cause, first := w.hold(v, ConversionUnavailable, refTo(crd), reason)
	if first {
		proof = cmp.Or(proof, "objects may be stored in a version other than "+kind.APIVersion())
		cause.Evidence = append(cause.Evidence, conversion.Reason, proof)
		cause.Advice = append(w.repair(conversion.Backend, crd), Step{
			Text: "If it is gone for good, turn conversion off.", writes: true,
			harm: "Every " + kind.Name + " in the cluster is then read as it is stored, " +
				"and one that is written again loses the fields that the versions do not share.",
			Command: w.patch(crd, operation{"replace", "/spec/conversion", map[string]string{"strategy": "None"}}),
			outcome: w.afterResuming(),
		})
	}
	return false
}
