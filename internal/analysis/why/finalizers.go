package why

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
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
	// Go from last to first, so that removing one finalizer does not shift the index in the next command.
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
		cause.Advice = append(cause.Advice,
			Step{Text: "It has not been deleted yet, so leave its finalizers. Deal with the other causes, then ask again."})
	}
}

func (w *walk) diagnose(obj *snapshot.Object, finalizer string) (Diagnosis, []string, []Step) {
	found := w.tools.ControllerOf(obj, finalizer)
	reports := w.reports(obj)
	evidence := slices.Concat(found.Evidence, reports)
	if f := w.tools.FinalizationOf(obj, finalizer); f != nil && f.Blocked != nil {
		return w.diagnoseBlock(obj, finalizer, f, append(evidence, f.Blocked.Reason))
	}
	switch diagnosisOf(found) {
	case ControllerGone:
		return diagnosisOf(found), evidence, w.orRelease(obj, finalizer, w.restart(finalizer, found)...)
	case ControllerDown:
		if !w.tools.LacksAccount(found.Workload) {
			return diagnosisOf(found), evidence, w.orRelease(obj, finalizer, w.restart(finalizer, found)...)
		}
	}
	if missing := w.missingNeeds(obj, found.Workload, reports); len(missing) > 0 {
		var advice []Step
		for _, need := range missing {
			evidence = append(evidence, fmt.Sprintf("%s names %s, which does not exist", need.namedBy, need))
			outcome := afterServing(obj, finalizer)
			if found.Workload != nil && need == accountOf(found.Workload) {
				outcome = w.afterStarting(found.Workload.Object, nil)
			}
			advice = append(advice, w.recreate(need, outcome))
		}
		return CredentialsGone, evidence, w.orRelease(obj, finalizer, advice...)
	}
	if slices.ContainsFunc(reports, snapshot.GuardWords.MatchString) {
		return Guarded, evidence, []Step{leaveGuard(finalizer), {
			Text: "If the deletion is intended, remove whatever the controller says it is waiting for.", outcome: afterServing(obj, finalizer),
		}}
	}
	look := Step{Text: "Find the controller of " + finalizer + ", and read its log."}
	if found.Workload != nil {
		look = Step{Text: "Read its controller's log.", Command: w.on(found.Workload.Object, "logs", "--all-containers", "--tail=100")}
	}
	finish := Step{Text: "Give the controller time to clean up and remove the finalizer.", outcome: afterServing(obj, finalizer)}
	return diagnosisOf(found), evidence, w.orRelease(obj, finalizer, look, finish)
}

func diagnosisOf(found *tools.Controller) Diagnosis {
	switch found.State {
	case tools.Gone:
		return ControllerGone
	case tools.Down:
		return ControllerDown
	case tools.Running:
		return ControllerRunning
	}
	return ControllerUnknown
}

func leaveGuard(finalizer string) Step {
	return Step{Text: "Leave " + finalizer + " alone: its controller waits on purpose, and removing it would bypass the guard."}
}

// restart returns the advice about a finalizer whose controller is gone or down.
func (q *inquiry) restart(finalizer string, found *tools.Controller) []Step {
	if found.Workload != nil {
		return q.revive(found.Workload.Object, q.afterStarting(found.Workload.Object, nil))
	}
	return []Step{{
		Text:    "Run the controller of " + finalizer + " again, so that it cleans up and removes the finalizer.",
		outcome: q.afterReinstalling(finalizer),
	}}
}

// orRelease adds the step that removes a finalizer by hand, unless the object is live.
func (q *inquiry) orRelease(obj *snapshot.Object, finalizer string, advice ...Step) []Step {
	if !obj.Terminating {
		return advice
	}
	step := Step{
		Text:    "Failing that, do the controller's cleanup by hand, then remove only the finalizer " + finalizer + ".",
		Command: q.removeAt(obj, fmt.Sprintf("/metadata/finalizers/%d", slices.Index(obj.Finalizers, finalizer)), finalizer),
		writes:  true, outcome: afterReleasing(obj, finalizer), harm: skipsCleanUp,
	}
	if f := q.tools.FinalizationOf(obj, finalizer); f != nil && f.Skipping != "" {
		step.harm = f.Skipping
	}
	switch in := q.inventoryHeldBy(obj, finalizer); {
	case in == nil:
	case in.Deletes():
		step.Text, step.harm = "To keep what it manages, remove only the finalizer "+finalizer+". Those objects stay, unmanaged.", ""
		return append([]Step{step}, advice...)
	default:
		step.Text, step.harm = "Remove only the finalizer "+finalizer+". Its controller would delete nothing that it manages.", ""
	}
	return append(advice, step)
}

var (
	troubleWhenTrue  = regexp.MustCompile(`(?i)delet|block|fail|error|degraded|stalled|terminat|finaliz`)
	troubleWhenFalse = regexp.MustCompile(`^(Ready|Synced|Available|Reconciled|Healthy)$|Succe`)
)

// reports returns what a terminating object's conditions and Events say about its deletion.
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
		relevant := e.Type == corev1.EventTypeWarning || snapshot.GuardWords.MatchString(e.String())
		if relevant && !e.LastTimestamp.Before(obj.DeletionRequested()) {
			lines = append(lines, e.String())
		}
	}
	return lines
}

// holdBySpec records a third-party entry in a namespace's spec.finalizers as a cause.
func (w *walk) holdBySpec(v *visit, all []corev1.FinalizerName, finalizer corev1.FinalizerName) {
	cause, _ := w.hold(v, Finalizer, refTo(v.obj), fmt.Sprintf("has %s in spec.finalizers", finalizer))
	found := w.tools.ControllerOf(v.obj, string(finalizer))
	cause.Diagnosis = diagnosisOf(found)
	cause.Evidence = slices.Concat(cause.Evidence, found.Evidence, []string{"a patch of spec.finalizers succeeds and changes nothing"})

	// The request replaces the metadata too, so it must send the live object: a snapshot's may lack its annotations' values.
	at := fmt.Sprintf("/spec/finalizers/%d", slices.Index(all, finalizer))
	edit := w.removeAt(v.obj, at, finalizer) + " --dry-run=client -o json"
	command := edit + " | " + w.kubectl("", "replace", "--raw", urlOf(v.obj)+"/finalize", "-f", "-")
	cause.Advice = append(cause.Advice,
		Step{Text: fmt.Sprintf("Have the controller of %s clean up and remove it.", finalizer), outcome: w.afterResuming(), harm: runsCleanUp},
		Step{
			writes: true, Text: fmt.Sprintf("Failing that, do the controller's cleanup by hand, then remove only the entry %s.", finalizer),
			Command: command, outcome: w.afterResuming(), harm: skipsCleanUp,
		})
}
