package availability

import (
	"iter"
	"slices"
	"sync"

	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Admission is a snapshot's admission webhooks and validating policies. It is not safe for concurrent use.
type Admission struct {
	snap *snapshot.Snapshot
	// Webhooks are in the order in which the API server calls them.
	Webhooks []*Webhook
	Bindings []*Binding

	webhooks     index[*Webhook]
	bindings     index[*Binding]
	usesAccounts func() bool
	// verdicts caches evaluations, which a plan repeats in each order that it tries.
	verdicts map[evaluationKey]verdict
	params   map[paramsKey][]*snapshot.Object
}

// NewAdmission reads every webhook configuration and policy binding, and judges each webhook's server.
func NewAdmission(snap *snapshot.Snapshot) *Admission {
	a := &Admission{
		snap: snap, Webhooks: readWebhooks(snap), Bindings: readBindings(snap),
		usesAccounts: sync.OnceValue(func() bool { return controllersUseAccounts(snap) }),
		verdicts:     map[evaluationKey]verdict{}, params: map[paramsKey][]*snapshot.Object{},
	}
	for _, hook := range a.Webhooks {
		a.webhooks.add(hook, hook.scope)
	}
	for _, binding := range a.Bindings {
		a.bindings.add(binding, binding.policy.scope, binding.scope)
	}
	return a
}

// IsEmpty reports whether nothing can refuse a request.
func (a *Admission) IsEmpty() bool { return len(a.Webhooks)+len(a.Bindings) == 0 }

// Guard is what refuses a request: either a webhook or a policy's binding.
type Guard struct {
	Webhook *Webhook
	Binding *Binding
}

// Config returns the webhook's configuration, or the binding.
func (g Guard) Config() *snapshot.Object {
	if g.Webhook != nil {
		return g.Webhook.Config
	}
	return g.Binding.Config
}

// Refusal is a guard that refuses a request, or may.
type Refusal struct {
	Guard
	// Message is the API server's reason. It is empty for a webhook that is down, and may hold text from the cluster.
	Message string
	// Unknown, if not empty, names what the refusal depends on and was not seen.
	Unknown string
	// Misconfigured means that a binding refuses for want of its params, before any expression is evaluated.
	Misconfigured bool
}

// Refusals yields what refuses a request at a moment, or may. isDown says whose servers do not answer by then.
func (a *Admission) Refusals(request Request, now Moment, isDown func(Backend) bool) iter.Seq[Refusal] {
	return func(yield func(Refusal) bool) {
		for denial := range a.Denials(request, now) {
			if !yield(denial) {
				return
			}
		}
		for hook := range a.webhooksFor(request) {
			if !hook.FailsClosed || now(hook.Config) == nil || !hook.Conditional && !isDown(hook.Backend) {
				continue
			}
			call, called := a.call(hook, request, now)
			if called && (call.Error != "" || isDown(hook.Backend)) && !yield(Refusal{Guard{Webhook: hook}, call.Error, call.Unknown, false}) {
				return
			}
		}
	}
}

// IsRefusedBy reports whether a webhook configuration, a policy or a binding is sure to refuse a request now.
// If config is nil, any counts.
func (a *Admission) IsRefusedBy(request Request, config *snapshot.Object) bool {
	for refusal := range a.Refusals(request, request.Moment(), func(b Backend) bool { return b.Health == Down }) {
		meant := config == nil || refusal.Config() == config || refusal.Binding != nil && refusal.Binding.Policy == config
		if meant && refusal.Unknown == "" {
			return true
		}
	}
	return false
}

// configuresAdmission reports whether a request is for a webhook configuration, a policy or a binding.
func configuresAdmission(request Request) bool {
	return request.Object.Type.Group == PolicyKind.Group && rules.IsExemptAdmissionConfigurationResource(request.attributes(""))
}

func (a *Admission) webhooksFor(request Request) iter.Seq[*Webhook] {
	if len(a.Webhooks) == 0 || configuresAdmission(request) {
		return slices.Values([]*Webhook(nil))
	}
	return a.webhooks.candidates(a.snap, request.Object)
}
