package why

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/podscript"
)

// refusal is a webhook or a policy's binding that is blamed for a request.
type refusal struct {
	availability.Guard
	diagnosis Diagnosis
	// reports are the part of evidence that shows that a binding has already denied the request.
	evidence, reports []string
	misconfigured     bool
}

func (r refusal) code() Code {
	if r.Binding != nil {
		return PolicyRefuses
	}
	return WebhookUnavailable
}

// admit records a cause for each webhook or binding that refuses a request. due means that the request should have succeeded by now.
func (w *walk) admit(v *visit, request availability.Request, due bool) {
	for _, r := range w.refusals(request, due) {
		if w.mentions(v, r.code(), r.Config()) && w.blamed[r.Guard] {
			continue
		}
		cause, first := w.hold(v, r.code(), refTo(r.Config()), r.reason(request, v.obj))
		cause.Latent = cause.Latent && r.reports == nil
		if first {
			cause.Diagnosis, cause.Reason = r.diagnosis, r.reason(request, nil)
		}
		if !w.blamed[r.Guard] {
			w.blamed[r.Guard] = true
			cause.Evidence = append(cause.Evidence, r.evidence...)
			cause.Advice = append(cause.Advice, w.bypass(r, request)...)
		}
	}
}

// mentions reports whether a cause is already among the last few path lines under v.
func (w *walk) mentions(v *visit, code Code, obj *snapshot.Object) bool {
	const recent = 8
	return slices.ContainsFunc(w.answer.Path[max(v.line, len(w.answer.Path)-recent):], func(hop Hop) bool {
		return hop.Code == code && hop.UID == obj.UID
	})
}

// refusals returns the webhooks and bindings that are known to refuse a request. If there are none and the request is overdue,
// it returns those that might.
func (q *inquiry) refusals(request availability.Request, due bool) []refusal {
	q.sees(q.snap.Unseen(snapshot.For[*admissionv1.ValidatingWebhookConfiguration](), ""),
		q.snap.Unseen(snapshot.For[*admissionv1.MutatingWebhookConfiguration](), ""))
	known, strict := q.denials(request)
	if !due {
		strict = nil
	}
	var lenient []refusal
	for _, call := range q.admission().Calls(request) {
		r := refusal{Guard: availability.Guard{Webhook: call.Webhook}, diagnosis: Suspected}
		r.evidence = []string{fmt.Sprintf("webhook %s: %s", call.Hook, call.Reason)}
		if call.FailsClosed {
			r.evidence = append(r.evidence, "its failurePolicy is Fail, and its rules and selectors match")
		}
		failed := q.reportContaining(request.Object, "failed calling webhook "+strconv.Quote(call.Hook))
		denied := q.reportContaining(request.Object, "admission webhook "+strconv.Quote(call.Hook)+" denied")
		switch {
		case call.Refuses() && call.Error != "":
			r.diagnosis, r.evidence = Denying, append(r.evidence, "in its matchConditions, "+call.Error)
			known = append(known, r)
		case call.Refuses() || call.FailsClosed && call.Health != availability.Up && failed != nil:
			r.diagnosis, r.evidence = Down, append(r.evidence, failed...)
			known = append(known, r)
		case denied != nil && call.Health != availability.Down:
			r.diagnosis, r.evidence = Denying, append(r.evidence, denied...)
			known = append(known, r)
		case !due:
		case call.FailsClosed:
			strict = append(strict, r)
		case call.Health != availability.Down:
			lenient = append(lenient, r)
		}
	}
	if len(known) > 0 {
		return known
	}
	if len(strict) == 0 {
		strict = lenient
	}
	for i := range strict {
		strict[i].evidence = append(strict[i].evidence,
			"a built-in controller should have made this request by now, and nothing else was seen that could stop it")
	}
	return strict
}

// reportContaining returns the first line that contains phrase, from the object's Warning Events or its namespace's condition.
func (f *facts) reportContaining(obj *snapshot.Object, phrase string) []string {
	var lines []string
	for _, warning := range f.warnings(obj) {
		lines = append(lines, warning.String())
	}
	if c := conditionOf(f.terminatingNamespace(obj), string(corev1.NamespaceDeletionContentFailure)); c.Status == "True" {
		lines = append(lines, "the namespace has the "+c.String())
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, phrase) }); i >= 0 {
		return lines[i : i+1]
	}
	return nil
}

// reason says what is refused. It calls the request's object "it" if that object is topic.
func (r refusal) reason(request availability.Request, topic *snapshot.Object) string {
	what := name(request.Object)
	if request.Object == topic {
		what = "it"
	}
	verb := map[Diagnosis]string{Down: "does not answer, and so refuses", Denying: "refuses", Suspected: "seems to refuse"}[r.diagnosis]
	switch {
	case request.Operation == admission.Delete:
		return verb + " to let " + what + " be deleted"
	case request.Finalizer != "":
		return verb + " to let " + what + " lose the finalizer " + request.Finalizer
	case request.Subresource != "":
		return verb + " the " + request.Subresource + " request for " + what
	}
	return verb + " to let " + what + " lose its owner reference"
}

// bypass returns the advice about a webhook or a binding that refuses a request.
func (q *inquiry) bypass(r refusal, request availability.Request) []Step {
	if r.Binding != nil {
		return q.relax(r, request)
	}
	hook := r.Webhook
	at := fmt.Sprintf("/webhooks/%d", hook.Index)
	guard := operation{"test", at + "/name", hook.Hook}
	if r.diagnosis == Down {
		return append(q.repair(hook.Backend, hook.Config), Step{
			writes: true, Text: "Set the failurePolicy of " + hook.Hook + " to Ignore while it does not answer. " +
				"Requests then pass unchecked, so set it back to Fail afterwards.",
			Command: q.patch(hook.Config, guard, operation{"add", at + "/failurePolicy", admissionv1.Ignore}),
			outcome: q.afterBypassing(hook.Config),
		}, q.clearing(hook.Config, "If the webhook is uninstalled for good, delete the configuration."))
	}
	trial := Step{Text: "See the webhook's answer with a dry run, which changes nothing."}
	if request.Operation == admission.Delete {
		trial.Command = q.on(request.Object, "delete", "--dry-run=server", "--wait=false")
	} else {
		trial.Command = q.on(request.Object, "annotate", "--dry-run=server", "kinship.dev/trial=true")
	}
	scope, exemption := exemptionFor(request)
	return []Step{trial, {
		writes: true, Text: fmt.Sprintf("If it refuses by mistake, exempt %s from %s.", scope, hook.Hook),
		Command: q.patch(hook.Config, guard, addCondition(at, hook.Conditional, exemption)), outcome: q.afterBypassing(hook.Config),
	}}
}

// addCondition adds to the matchConditions of the webhook or policy spec at a path. has says whether there are any yet.
func addCondition(at string, has bool, condition admissionv1.MatchCondition) operation {
	if has {
		return operation{"add", at + "/matchConditions/-", condition}
	}
	return operation{"add", at + "/matchConditions", []admissionv1.MatchCondition{condition}}
}

// exemptionFor returns a matchCondition that exempts a request from a webhook, and describes everything that it exempts.
func exemptionFor(request availability.Request) (scope string, exemption admissionv1.MatchCondition) {
	obj := request.Object
	switch {
	case request.Operation == admission.Update && obj.Terminating:
		return "terminating objects", admissionv1.MatchCondition{
			Name: "exempt-terminating", Expression: "oldObject == null || !has(oldObject.metadata.deletionTimestamp)",
		}
	case request.Operation == admission.Update && request.Finalizer != "":
		const expression = `request.operation != "UPDATE" || !(%[1]q in oldObject.metadata.?finalizers.orValue([])) || ` +
			`%[1]q in object.metadata.?finalizers.orValue([])`
		return "the updates that remove " + request.Finalizer, admissionv1.MatchCondition{
			Name: "exempt-finalizer-removal", Expression: fmt.Sprintf(expression, request.Finalizer),
		}
	case request.Operation == admission.Delete && obj.Namespace != "":
		return "deletes in namespace " + obj.Namespace, admissionv1.MatchCondition{
			Name:       "exempt-deletes-" + shortUID(obj),
			Expression: fmt.Sprintf(`request.operation != "DELETE" || !has(request.namespace) || request.namespace != %q`, obj.Namespace),
		}
	}
	return name(obj), admissionv1.MatchCondition{
		Name: "exempt-" + shortUID(obj), Expression: fmt.Sprintf("oldObject == null || oldObject.metadata.uid != %q", obj.UID),
	}
}

// shortUID makes the name of a matchCondition unique.
func shortUID(obj *snapshot.Object) string {
	short, _, _ := strings.Cut(string(obj.UID), "-")
	return short
}

// repair returns the advice about a server that is down. registration is its webhook configuration, APIService or CRD.
func (q *inquiry) repair(backend availability.Backend, registration *snapshot.Object) []Step {
	outcome := q.afterBypassing(registration)
	if backend.Name == "" {
		return []Step{{Text: "Bring its server back.", outcome: outcome}}
	}
	place := backend.Namespace + "/" + backend.Name
	if backend.Simulated {
		return []Step{{outcome: outcome, Text: "Its Pods are simulated. Start Kinship with --assume-pods-work or --runtime container, " +
			"or run the server yourself and annotate the Service " + place + " with " + podscript.ServedAtAnnotation + "."}}
	}
	service, ok := snapshot.As[*corev1.Service](q.snap.Find(snapshot.For[*corev1.Service](), backend.Namespace, backend.Name))
	if !ok || len(service.Spec.Selector) == 0 {
		return []Step{{Text: "Restore the backend of the Service " + place + ".", outcome: outcome}}
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, obj := range q.snap.In(snapshot.For[*appsv1.Deployment](), backend.Namespace) {
		if deployment, ok := snapshot.As[*appsv1.Deployment](obj); ok && selector.Matches(labels.Set(deployment.Spec.Template.Labels)) {
			return q.revive(obj, q.afterStarting(obj, registration))
		}
	}
	list := q.kubectl(backend.Namespace, "get", "pods", "--selector", selector.String())
	return []Step{
		{Text: "Look at the Pods behind the Service " + place + ".", Command: list},
		{Text: "Bring those Pods back.", outcome: outcome},
	}
}

// revive returns the advice about a workload that has no ready Pod.
func (q *inquiry) revive(workload *snapshot.Object, outcome *prediction) []Step {
	var body struct{ Spec struct{ Replicas *int } }
	if workload.Decode(&body) && body.Spec.Replicas != nil && *body.Spec.Replicas == 0 && !workload.Terminating {
		return []Step{{
			Text: name(workload) + " is scaled to zero. Start it.", writes: true, outcome: outcome,
			Command: q.patch(workload, operation{"test", "/spec/replicas", 0}, operation{"replace", "/spec/replicas", 1}),
		}}
	}
	return []Step{
		{Text: "Find out why " + name(workload) + " has no ready Pod.", Command: q.why(workload)},
		{Text: "Repair " + name(workload) + ".", outcome: outcome},
	}
}
