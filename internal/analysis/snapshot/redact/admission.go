package redact

import (
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// admission is what the CEL expressions of webhooks and policies read. They may refuse a delete for any field of any
// object, such as spec.deletionProtection.
type admission struct {
	// words are the expressions' identifiers and string literals.
	words  map[string]bool
	params map[schema.GroupKind][]admissionv1.ParamRef
	// failures are the API server's messages for validations that have none. They quote only what the snapshot keeps anyway.
	failures []string
}

var celWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\w+`)

func readAdmission(snap *snapshot.Snapshot) admission {
	a := admission{words: map[string]bool{}, params: map[schema.GroupKind][]admissionv1.ParamRef{}}
	policyKind := snapshot.For[*admissionv1.ValidatingAdmissionPolicy]()
	type expression struct{ Expression string }
	for _, obj := range slices.Concat(
		snap.OfKind(policyKind),
		snap.OfKind(snapshot.For[*admissionv1.ValidatingWebhookConfiguration]()),
		snap.OfKind(snapshot.For[*admissionv1.MutatingWebhookConfiguration]()),
	) {
		var body struct {
			Spec     struct{ MatchConditions, Variables, Validations []expression }
			Webhooks []struct{ MatchConditions []expression }
		}
		obj.Decode(&body)
		for _, e := range body.Spec.Validations {
			a.failures = append(a.failures, "failed expression: "+strings.TrimSpace(e.Expression))
		}
		all := slices.Concat(body.Spec.MatchConditions, body.Spec.Variables, body.Spec.Validations)
		for _, hook := range body.Webhooks {
			all = append(all, hook.MatchConditions...)
		}
		for _, e := range all {
			for _, word := range celWord.FindAllString(e.Expression, -1) {
				a.words[strings.Trim(word, `'"`)] = true
			}
		}
	}
	for _, obj := range snap.OfKind(snapshot.For[*admissionv1.ValidatingAdmissionPolicyBinding]()) {
		binding, ok := snapshot.As[*admissionv1.ValidatingAdmissionPolicyBinding](obj)
		if !ok || binding.Spec.ParamRef == nil {
			continue
		}
		policy, ok := snapshot.As[*admissionv1.ValidatingAdmissionPolicy](snap.Find(policyKind, "", binding.Spec.PolicyName))
		if ok && policy.Spec.ParamKind != nil {
			kind := schema.FromAPIVersionAndKind(policy.Spec.ParamKind.APIVersion, policy.Spec.ParamKind.Kind).GroupKind()
			a.params[kind] = append(a.params[kind], *binding.Spec.ParamRef)
		}
	}
	return a
}

func (a admission) isParam(obj *snapshot.Object) bool {
	return slices.ContainsFunc(a.params[obj.Type.GroupKind()], func(ref admissionv1.ParamRef) bool {
		if ref.Namespace != "" && ref.Namespace != obj.Namespace {
			return false
		}
		selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
		return ref.Name == obj.Name || err == nil && selector.Matches(labels.Set(obj.Labels))
	})
}

// isReadByAdmission reports whether an expression names a field, and either spells out its value too or takes it
// as a parameter. That never holds in a Secret.
func (r *Redactor) isReadByAdmission(key, value string) bool {
	return r.admission.words[key] && (r.admission.words[value] || r.isParam) && !r.obj.Is(snapshot.Secret)
}
