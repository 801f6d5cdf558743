package why

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/kube/jobs"
)

// findProblems examines a live target and everything that it owns.
func (q *inquiry) findProblems() {
	if namespace := q.terminatingNamespace(q.target); namespace != nil {
		q.note("Its namespace is terminating, so it will be deleted, after the last Pod there. To see what holds that: " + q.why(namespace))
	}
	q.examineOwners(q.target)
	seen := map[*snapshot.Object]bool{q.target: true}
	for pending := []*snapshot.Object{q.target}; len(pending) > 0; pending = pending[1:] {
		obj := pending[0]
		if obj.Terminating {
			q.examineTerminating(obj)
			continue
		}
		if !q.examineLive(obj) {
			continue
		}
		for _, dependent := range q.snap.Dependents(obj.UID) {
			if !seen[dependent] {
				seen[dependent], pending = true, append(pending, dependent)
			}
		}
	}
}

// problem records a problem, and adds the object's Warning Events to the evidence.
func (q *inquiry) problem(code Code, obj *snapshot.Object, reason string, evidence []string, advice ...Step) {
	evidence = append([]string{}, evidence...)
	for _, warning := range q.warnings(obj) {
		if !slices.ContainsFunc(evidence, func(line string) bool { return strings.HasSuffix(line, warning.Message) }) {
			evidence = append(evidence, warning.String())
		}
	}
	q.answer.Problems = append(q.answer.Problems, Problem{
		Code: code, Ref: refTo(obj), Reason: reason, Evidence: evidence, Advice: append([]Step{}, advice...),
	})
}

// examineLive examines one live object, and reports whether its dependents need examining too.
func (q *inquiry) examineLive(obj *snapshot.Object) bool {
	if obj.Type.Origin != snapshot.Builtin {
		if ready := conditionOf(obj, "Ready"); ready.Status == "False" {
			q.problem(NotReady, obj, "says that it is not ready", []string{ready.String()})
		}
		return true
	}
	switch obj.Kind {
	case "Pod":
		q.examinePod(obj)
		return false // examinePod has covered its PVCs.
	case "PersistentVolumeClaim":
		q.examineClaim(obj)
		return false
	case "Deployment":
		q.examineDeployment(obj)
	case "ReplicaSet", "ReplicationController":
		if failure := conditionOf(obj, string(appsv1.ReplicaSetReplicaFailure)); failure.Status == "True" {
			q.refusedCreation(obj, failure.String())
		}
	case "StatefulSet", "DaemonSet":
		q.examineSet(obj)
	case "Job":
		return q.examineJob(obj)
	default:
		q.examineClusterWide(obj)
		return true
	}
	q.sees(q.snap.Unseen(snapshot.For[*corev1.Pod](), obj.Namespace))
	return true
}

func (q *inquiry) examineDeployment(obj *snapshot.Object) {
	deployment, ok := snapshot.As[*appsv1.Deployment](obj)
	if !ok {
		return
	}
	q.sees(q.snap.Unseen(snapshot.For[*appsv1.ReplicaSet](), obj.Namespace))
	status := deployment.Status
	progress := fmt.Sprintf("of %d desired Pods, %d are up to date and %d available",
		ptr.Deref(deployment.Spec.Replicas, 1), status.UpdatedReplicas, status.AvailableReplicas)
	if deployment.Spec.Paused {
		resume := q.resume(obj, "paused")
		if outdated := status.Replicas - status.UpdatedReplicas; outdated > 0 {
			resume.harm = "The rollout then replaces " + term.Count(int(outdated), "outdated Pod") + "."
		}
		q.problem(Paused, obj, "is paused, so changes to its template are not rolled out", []string{progress}, resume)
	}
	if c := conditionOf(obj, string(appsv1.DeploymentProgressing)); c.Reason == "ProgressDeadlineExceeded" {
		q.problem(DeadlineExceeded, obj, "has made no progress within its deadline", []string{progress, c.String()},
			Step{Text: "Fix whatever keeps its new Pods from becoming ready, or pick a revision to roll back to.",
				Command: q.kubectl(obj.Namespace, "rollout", "history", obj.Target())})
	}
}

func (q *inquiry) resume(obj *snapshot.Object, field string) Step {
	return Step{writes: true, Text: "Resume it.", Command: q.patch(obj, operation{"replace", "/spec/" + field, false})}
}

// examineSet examines a StatefulSet or a DaemonSet.
func (q *inquiry) examineSet(obj *snapshot.Object) {
	var body struct {
		Spec struct {
			Replicas       int
			Ordinals       struct{ Start int }
			UpdateStrategy struct {
				Type          string
				RollingUpdate struct{ Partition int }
			}
		}
		Status struct {
			Replicas, UpdatedReplicas                                              int
			DesiredNumberScheduled, CurrentNumberScheduled, UpdatedNumberScheduled int
		}
	}
	obj.Decode(&body)
	status, strategy := body.Status, body.Spec.UpdateStrategy
	present := status.Replicas + status.CurrentNumberScheduled
	outdated := present - status.UpdatedReplicas - status.UpdatedNumberScheduled
	evidence := []string{fmt.Sprintf("%d of its %d Pods are out of date", outdated, present)}
	switch partition := strategy.RollingUpdate.Partition; {
	case outdated <= 0:
	case strategy.Type == "OnDelete":
		q.problem(UpdateHeld, obj, "updates a Pod only when someone deletes it (strategy OnDelete)", evidence)
	case partition > 0:
		next := max(min(partition, body.Spec.Replicas)-1, 0)
		lower := Step{
			Text: "If the updated Pods are healthy, lower the partition by one.", writes: true, harm: "One more Pod is replaced.",
			Command: q.patch(obj, operation{"replace", "/spec/updateStrategy/rollingUpdate/partition", next}),
		}
		podName := fmt.Sprintf("%s-%d", obj.Name, body.Spec.Ordinals.Start+next)
		if pod := q.snap.Find(snapshot.For[*corev1.Pod](), obj.Namespace, podName); pod != nil {
			lower.outcome = afterDeleting(plan.Request{Targets: []*snapshot.Object{pod}})
		}
		q.problem(UpdateHeld, obj, fmt.Sprintf("does not update Pods below its partition, %d", partition), evidence, lower)
	}
	if present < body.Spec.Replicas+status.DesiredNumberScheduled && q.failsToCreate(obj) {
		q.refusedCreation(obj)
	}
}

// examineJob examines a Job, and reports whether its Pods need examining too.
func (q *inquiry) examineJob(obj *snapshot.Object) bool {
	job, ok := snapshot.As[*batchv1.Job](obj)
	if !ok {
		return true
	}
	switch ending := jobs.Ending(job); {
	case ending != nil && ending.Type == batchv1.JobFailed:
		q.problem(Failed, obj, "has failed", []string{conditionOf(obj, string(ending.Type)).String()})
	case ending != nil:
		return false
	case ptr.Deref(job.Spec.Suspend, false):
		q.problem(Paused, obj, "is suspended", nil, q.resume(obj, "suspend"))
	case job.Status.Active == 0 && q.failsToCreate(obj):
		q.refusedCreation(obj)
	}
	return true
}

func (f *facts) failsToCreate(obj *snapshot.Object) bool {
	return slices.ContainsFunc(f.eventsOf(obj), func(e event) bool { return e.Reason == "FailedCreate" })
}

func (q *inquiry) refusedCreation(obj *snapshot.Object, evidence ...string) {
	q.problem(CreateRefused, obj, "cannot create its Pods", evidence,
		Step{Text: "Fix what the message names: often a quota, a ServiceAccount or a webhook. The controller then tries again."})
}

// examineTerminating examines a terminating dependent, which may block its replacement.
func (q *inquiry) examineTerminating(obj *snapshot.Object) {
	inner := q.about(obj)
	newWalk(inner).run(obj)
	var evidence []string
	for _, cause := range inner.answer.Causes {
		evidence = append(evidence, fmt.Sprintf("%s: %s %s", cause.Code, cause.Object, cause.Reason))
	}
	if len(evidence) > 0 {
		q.problem(DependentStuck, obj, "is stuck terminating", evidence, Step{Text: "See how to release it.", Command: q.why(obj)})
	}
}
