package why

import (
	"fmt"
	"regexp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

// denials returns the bindings that are known to deny a request, and those that might.
func (q *inquiry) denials(request availability.Request) (known, possible []refusal) {
	q.sees(q.snap.Unseen(availability.PolicyKind, ""), q.snap.Unseen(availability.BindingKind, ""))
	for denial := range q.admission().Denials(request, request.Moment()) {
		b := denial.Binding
		r := refusal{Guard: denial.Guard, diagnosis: Denying, misconfigured: denial.Misconfigured}
		phrase := fmt.Sprintf("ValidatingAdmissionPolicy '%s' with binding '%s' denied", b.Policy.Name, b.Config.Name)
		r.reports = q.reportContaining(request.Object, phrase)
		if denial.Unknown == "" {
			r.evidence = []string{fmt.Sprintf("%s denies the request%s: %s", name(b.Policy), madeBy(request), denial.Message)}
		} else {
			r.evidence = []string{fmt.Sprintf("the answer of %s depends on something unknown: %s", name(b.Policy), denial.Unknown)}
		}
		if denial.Unknown == "" || r.reports != nil {
			r.evidence = append(r.evidence, r.reports...)
			known = append(known, r)
			continue
		}
		if !q.said[string(b.Config.UID)] {
			q.said[string(b.Config.UID)] = true
			q.once(&q.answer.NotSeen, r.evidence[0])
		}
		r.diagnosis = Suspected
		possible = append(possible, r)
	}
	return known, possible
}

func madeBy(request availability.Request) string {
	switch request.Actor {
	case "":
		return ""
	case availability.Kubelet:
		return " of the kubelet"
	case availability.APIServer:
		return " of the API server"
	}
	return " of " + string(request.Actor)
}

var quotedDenial = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)' with binding '([^']+)' denied`)

// checkUnseenPolicies blames the bindings that a namespace's condition quotes, if they or their policies could not be read.
func (w *walk) checkUnseenPolicies(v *visit, failure condition) {
	unseen := func(kind schema.GroupKind, name string) bool {
		return w.snap.Find(kind, "", name) == nil && !w.snap.Sees(kind, "")
	}
	for _, names := range quotedDenial.FindAllStringSubmatch(failure.Message, -1) {
		policy, binding := names[1], names[2]
		if !unseen(availability.PolicyKind, policy) && !unseen(availability.BindingKind, binding) {
			continue
		}
		ref := Ref{Object: availability.BindingKind.Kind + "//" + binding, APIVersion: admissionv1.SchemeGroupVersion.String()}
		if cause, first := w.hold(v, PolicyRefuses, ref, "refuses to let the namespace's content be deleted"); first {
			cause.Diagnosis, cause.Evidence = Denying, []string{"the namespace has the " + failure.String()}
			cause.Advice = append(cause.Advice, Step{
				Text:    "Ask someone who can read admission policies to look at it.",
				Command: w.kubectl("", "get", "validatingadmissionpolicy/"+policy, "-o", "yaml"),
			}, Step{Text: "If it refuses by mistake, have the namespace exempted.", outcome: w.afterResuming()})
		}
	}
}

// relax returns the advice about a binding that denies a request.
func (q *inquiry) relax(r refusal, request availability.Request) []Step {
	b := r.Binding
	read := Step{Text: "Read the policy, which may guard this on purpose.", Command: q.on(b.Policy, "get", "-o", "yaml")}
	if r.misconfigured {
		read.Text, read.Command = "See which params the binding asks for.", q.on(b.Config, "get", "-o", "yaml")
		return []Step{
			read, {Text: "Restore the params, or correct the binding.", outcome: q.afterBypassing(b.Config)},
			q.clearing(b.Config, "If the policy is not wanted here, delete the binding."),
		}
	}
	scope, exemption := exemptionFor(request)
	return []Step{read, {
		writes: true, Text: fmt.Sprintf("If it refuses by mistake, exempt %s from the policy.", scope),
		Command: q.patch(b.Policy, addCondition("/spec", b.Conditional, exemption)), outcome: q.afterBypassing(b.Policy),
	}}
}

// uncollected returns the live objects that the garbage collector would have deleted, but for a webhook configuration or a policy.
func (f *facts) uncollected(obstacle *snapshot.Object) []*snapshot.Object {
	var found []*snapshot.Object
	for _, obj := range f.snap.Objects() {
		if obj.Terminating || len(obj.Owners) == 0 || slices.ContainsFunc(f.snap.Owners(obj), func(owner snapshot.Owner) bool {
			return owner.Standing != ownership.Dangling && owner.Standing != ownership.Waiting
		}) {
			continue
		}
		if f.admission().IsRefusedBy(availability.Deletion(obj).By(availability.GarbageCollector), obstacle) {
			found = append(found, obj)
		}
	}
	return found
}
