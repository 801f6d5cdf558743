package availability

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

	scope *scope
	// conditions is nil unless it is Conditional.
	conditions *program
}

// Call is a webhook that a request goes to.
type Call struct {
	*Webhook
	// Unknown, if not empty, names what the call depends on and was not seen.
	Unknown string
	// Error is that of a matchCondition, which fails the request whatever the webhook's health.
	Error string
}

// Refuses reports whether the call is sure to fail the request.
func (c Call) Refuses() bool {
	return c.Unknown == "" && c.FailsClosed && (c.Health == Down || c.Error != "")
}

func readWebhooks(snap *snapshot.Snapshot) []*Webhook {
	var all []*Webhook
	services := newServices(snap)
	for _, config := range slices.Concat(
		snap.OfKind(snapshot.For[*admissionv1.MutatingWebhookConfiguration]()),
		snap.OfKind(snapshot.For[*admissionv1.ValidatingWebhookConfiguration]()),
	) {
		var body struct {
			Webhooks []struct {
				Name, FailurePolicy               string
				MatchPolicy                       *admissionv1.MatchPolicyType
				ClientConfig                      clientConfig
				Rules                             []admissionv1.NamedRuleWithOperations
				NamespaceSelector, ObjectSelector *metav1.LabelSelector
				MatchConditions                   []admissionv1.MatchCondition
			}
		}
		config.Decode(&body)
		for i, spec := range body.Webhooks {
			hook := &Webhook{
				Config: config, Index: i, Hook: spec.Name, Backend: services.backend(spec.ClientConfig),
				FailsClosed: spec.FailurePolicy != string(admissionv1.Ignore), Conditional: len(spec.MatchConditions) > 0,
				scope: newScope(&admissionv1.MatchResources{
					ResourceRules: spec.Rules, MatchPolicy: spec.MatchPolicy,
					NamespaceSelector: spec.NamespaceSelector, ObjectSelector: spec.ObjectSelector,
				}),
			}
			if hook.Conditional {
				hook.conditions = newProgram(&admissionv1.ValidatingAdmissionPolicySpec{
					MatchConditions: spec.MatchConditions, FailurePolicy: new(admissionv1.FailurePolicyType(spec.FailurePolicy)),
				})
			}
			all = append(all, hook)
		}
	}
	return all
}

// Calls returns the webhooks that a request goes to now, or may, whatever their health.
func (a *Admission) Calls(request Request) []Call {
	var calls []Call
	for hook := range a.webhooksFor(request) {
		if call, called := a.call(hook, request, request.Moment()); called {
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, func(a, b Call) int {
		return cmp.Or(snapshot.Compare(a.Config, b.Config), cmp.Compare(a.Index, b.Index))
	})
	return calls
}

func (a *Admission) call(hook *Webhook, request Request, now Moment) (Call, bool) {
	found, matches := hook.scope.match(a.snap, request)
	if !matches {
		return Call{}, false
	}
	call := Call{Webhook: hook, Unknown: found.unknown}
	if !hook.Conditional {
		return call, true
	}
	// A webhook's conditions see the request in its own version.
	v := a.evaluate(hook.conditions, input{request: request, version: request.Object.Type.GVR().Version}, now)
	call.Unknown, call.Error = cmp.Or(call.Unknown, v.unknown), v.denial
	return call, !v.skipped
}
