package why

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/snapshot"
)

// holdByFinalizers diagnoses the finalizers of an object that no built-in controller removes.
func (w *walk) holdByFinalizers(v *visit, finalizers []string) {
	if len(finalizers) == 0 {
		return
	}
	obj, reason := v.obj, "has the finalizer "
	if len(finalizers) > 1 {
		reason = "has the finalizers "
	}
	cause, _ := w.hold(v, Finalizer, refTo(obj), reason+strings.Join(finalizers, ", "))
	cause.Latent = !obj.Terminating
	// The last comes first, so that removing one does not move the next.
	for _, finalizer := range slices.Backward(finalizers) {
		diagnosis, evidence, advice := w.diagnose(obj, finalizer)
		if cause.Diagnosis != Guarded {
			cause.Diagnosis = diagnosis
		}
		for _, line := range evidence {
			if !slices.Contains(cause.Evidence, line) {
				cause.Evidence = append(cause.Evidence, line)
			}
		}
		for _, step := range advice {
			if !slices.ContainsFunc(cause.Advice, func(known Step) bool { return known.Text == step.Text }) {
				cause.Advice = append(cause.Advice, step)
			}
		}
	}
	if cause.Latent {
		cause.Advice = append(slices.DeleteFunc(cause.Advice, func(step Step) bool { return step.Risk == Destructive }),
			Step{Risk: Safe, Text: "It has not been deleted yet, so leave its finalizers. Deal with the other causes, then ask again."})
	}
	slices.SortStableFunc(cause.Advice, byRisk)
}

func (w *walk) diagnose(obj *snapshot.Object, finalizer string) (Diagnosis, []string, []Step) {
	found := w.controllers().of(obj, finalizer)
	reports := w.reports(obj)
	evidence := slices.Concat(found.evidence, reports)
	release := w.release(obj, finalizer, "Failing that, clean up by hand what it stands for")
	switch found.diagnosis {
	case ControllerGone:
		return found.diagnosis, evidence, []Step{{Risk: Safe, Text: "Run the controller of " + finalizer + " again, so that it cleans up and lets go."}, release}
	case ControllerDown:
		if !w.lacks(found.workload.needsAccount()) {
			return found.diagnosis, evidence, []Step{w.revive(found.workload.obj), release}
		}
	}
	if missing := w.missingNeeds(obj, found.workload, reports); len(missing) > 0 {
		var advice []Step
		for _, need := range missing {
			evidence = append(evidence, fmt.Sprintf("%s names %s, which does not exist", need.namedBy, need))
			advice = append(advice, w.recreate(need))
		}
		return CredentialsGone, evidence, append(advice, release)
	}
	if slices.ContainsFunc(reports, guardWords.MatchString) {
		return Guarded, evidence, []Step{{
			Risk: Safe, Text: "Leave " + finalizer + " alone: its controller waits on purpose. Remove what it says that it waits for.",
		}, {
			Risk: Safe, Text: "No command is given for removing it, which would bypass the guard.", outcome: release.outcome,
		}}
	}
	look := Step{Risk: Safe, Text: "Find the controller of " + finalizer + ", and read its log."}
	if found.workload != nil {
		look = Step{Risk: Safe, Text: "Give its controller time, and read what that says.", Command: w.on(found.workload.obj, "logs", "--all-containers", "--tail=100")}
	}
	return found.diagnosis, evidence, []Step{look, release}
}

// guardWords are how controllers say that they wait on purpose.
var guardWords = regexp.MustCompile(`(?i)DeletionIsBlocked|Deletion ?Blocked|Has ?Dependents|deletion[- ]?protect|will not be deleted|` +
	`(still|is) in use|InUse|waiting (for|on|until) .*(delet|remov|drain|releas)`)

var (
	troubleWhenTrue  = regexp.MustCompile(`(?i)delet|block|fail|error|degraded|stalled|terminat|finaliz`)
	troubleWhenFalse = regexp.MustCompile(`^(Ready|Synced|Available|Reconciled|Healthy)$|Succe`)
)

// reports returns what a terminating object's conditions and Events say of its deletion.
func (f *facts) reports(obj *snapshot.Object) []string {
	if !obj.Terminating {
		return nil
	}
	var lines []string
	if obj.Type.Origin != snapshot.Builtin {
		for _, c := range conditionsOf(obj) {
			if c.Status == "True" && troubleWhenTrue.MatchString(c.Type) || c.Status == "False" && troubleWhenFalse.MatchString(c.Type) {
				lines = append(lines, c.String())
			}
		}
	}
	for _, e := range f.eventsOf(obj) {
		if !e.LastTimestamp.Before(obj.DeletionRequested()) && (e.Type == corev1.EventTypeWarning || guardWords.MatchString(e.String())) {
			lines = append(lines, e.String())
		}
	}
	return lines
}

// holdBySpec is for an entry of a namespace's spec.finalizers that is not Kubernetes' own.
func (w *walk) holdBySpec(v *visit, all []corev1.FinalizerName, finalizer corev1.FinalizerName) {
	cause, _ := w.hold(v, Finalizer, refTo(v.obj), fmt.Sprintf("has %s in spec.finalizers", finalizer))
	found := w.controllers().of(v.obj, string(finalizer))
	cause.Diagnosis = found.diagnosis
	cause.Evidence = slices.Concat(cause.Evidence, found.evidence, []string{"a patch of spec.finalizers succeeds and changes nothing"})

	// The request replaces the metadata too. Its UID and resourceVersion guard it.
	body := v.obj.Unstructured()
	body.SetDeletionTimestamp(nil)
	body.SetDeletionGracePeriodSeconds(nil)
	delete(body.Object, "status")
	body.Object["spec"] = corev1.NamespaceSpec{Finalizers: slices.DeleteFunc(slices.Clone(all), func(name corev1.FinalizerName) bool { return name == finalizer })}
	cause.Advice = append(cause.Advice,
		Step{Risk: Safe, Text: fmt.Sprintf("Have the controller of %s clean up and let go.", finalizer)},
		Step{
			Risk: Destructive, Text: fmt.Sprintf("Failing that, clean up by hand what it stands for, then remove the one entry %s.", finalizer),
			Command: w.raw("replace", urlOf(v.obj)+"/finalize", body.Object), outcome: w.afterResuming(),
		})
}
