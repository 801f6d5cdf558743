// Package admission holds the rules of webhook configurations, admission policies and their bindings.
package admission

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/util/webhook"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound {
	return append(policyRules(),
		configurationRules(func(c *v1.MutatingWebhookConfiguration) []v1.MutatingWebhook { return c.Webhooks }, defaultMutating),
		configurationRules(asMutating, defaultValidating))
}

// configurationRules handles both kinds of webhook as mutating ones, which differ only by having reinvocationPolicy.
func configurationRules[T catalog.Object](hooks func(T) []v1.MutatingWebhook, setDefaults func(T)) *rules.Bound {
	return rules.For[T]{
		BareFinalizers: true, RequireVersion: true,
		Default: setDefaults,
		Changed: func(c, old T) bool { return !equality.Semantic.DeepEqual(hooks(c), hooks(old)) },
		Validate: check.Object(func(root check.At, c T) {
			var names check.Seen[string]
			for i, hook := range hooks(c) {
				at := root.Child("webhooks").Index(i)
				validateWebhook(at, &hook)
				if hook.Name != "" {
					names.Unique(at.Child("name"), hook.Name)
				}
			}
		}),
		Columns: []rules.Column[T]{
			rules.NameColumn[T](),
			rules.Number("Webhooks", "The number of webhooks.", func(c T) int64 { return int64(len(hooks(c))) }),
			rules.AgeColumn[T](),
		},
	}.Bind()
}

func asMutating(c *v1.ValidatingWebhookConfiguration) []v1.MutatingWebhook {
	hooks := make([]v1.MutatingWebhook, len(c.Webhooks))
	for i, h := range c.Webhooks {
		hooks[i] = v1.MutatingWebhook{
			Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
			NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
			TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions, MatchConditions: h.MatchConditions,
		}
	}
	return hooks
}

func defaultMutating(c *v1.MutatingWebhookConfiguration) {
	for i := range c.Webhooks {
		h := &c.Webhooks[i]
		defaultMatching(&h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector)
		defaultCall(&h.FailurePolicy, &h.TimeoutSeconds, h.ClientConfig.Service, h.Rules)
		h.ReinvocationPolicy = cmp.Or(h.ReinvocationPolicy, new(v1.NeverReinvocationPolicy))
	}
}

func defaultValidating(c *v1.ValidatingWebhookConfiguration) {
	for i := range c.Webhooks {
		h := &c.Webhooks[i]
		defaultMatching(&h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector)
		defaultCall(&h.FailurePolicy, &h.TimeoutSeconds, h.ClientConfig.Service, h.Rules)
	}
}

func defaultCall(failure **v1.FailurePolicyType, timeout **int32, service *v1.ServiceReference, matches []v1.RuleWithOperations) {
	*failure, *timeout = cmp.Or(*failure, new(v1.Fail)), cmp.Or(*timeout, new(int32(10)))
	if service != nil {
		service.Port = cmp.Or(service.Port, new(int32(443)))
	}
	for i := range matches {
		defaultRule(&matches[i])
	}
}

func validateWebhook(at check.At, hook *v1.MutatingWebhook) {
	at.Add(validation.IsFullyQualifiedName(at.Child("name").Path(), hook.Name)...)
	for i, rule := range hook.Rules {
		validateRule(at.Child("rules").Index(i), rule)
	}
	validateReviewVersions(at.Child("admissionReviewVersions"), hook.AdmissionReviewVersions)
	check.OneOfIfSet(at.Child("failurePolicy"), hook.FailurePolicy, v1.Fail, v1.Ignore)
	validateMatching(at, hook.MatchPolicy, hook.NamespaceSelector, hook.ObjectSelector)
	if hook.SideEffects == nil {
		at.Child("sideEffects").Required("must specify one of None, NoneOnDryRun")
	}
	check.OneOfIfSet(at.Child("sideEffects"), hook.SideEffects, v1.SideEffectClassNone, v1.SideEffectClassNoneOnDryRun)
	if seconds := *hook.TimeoutSeconds; seconds < 1 || seconds > 30 {
		at.Child("timeoutSeconds").Invalid(seconds, "the timeout value must be between 1 and 30 seconds")
	}
	check.OneOfIfSet(at.Child("reinvocationPolicy"), hook.ReinvocationPolicy, v1.IfNeededReinvocationPolicy, v1.NeverReinvocationPolicy)
	switch at, url, service := at.Child("clientConfig"), hook.ClientConfig.URL, hook.ClientConfig.Service; {
	case (url == nil) == (service == nil):
		at.Required("exactly one of url or service is required")
	case url != nil:
		at.Add(webhook.ValidateWebhookURL(at.Child("url").Path(), *url, true)...)
	default:
		// Kubernetes swaps the name and namespace here, so the error for a missing one names the other.
		at.Add(webhook.ValidateWebhookService(at.Child("service").Path(), service.Name, service.Namespace, service.Path, *service.Port)...)
	}
	validateConditions(at.Child("matchConditions"), hook.MatchConditions, false)
}

func validateReviewVersions(at check.At, versions []string) {
	if len(versions) == 0 {
		at.Required("must specify one of v1, v1beta1")
	} else if !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
		at.Invalid(versions, "must include at least one of v1, v1beta1")
	}
	var seen check.Seen[string]
	for i, version := range versions {
		if seen.Repeats(version) {
			at.Index(i).Invalid(version, "duplicate version")
		}
		at.Index(i).Format(version, validation.IsDNS1035Label)
	}
}
