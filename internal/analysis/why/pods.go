package why

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// podCleanupTimeout is how long after a Pod's deadline a healthy node may still be cleaning up.
const podCleanupTimeout = time.Minute

// checkNode examines a Pod's graceful deletion, which ends only when its kubelet confirms that it has stopped.
func (w *walk) checkNode(v *visit) {
	obj := v.obj
	pod, ok := snapshot.As[*corev1.Pod](obj)
	if !ok || !awaitsNode(pod) {
		return
	}
	kind := snapshot.For[*corev1.Node]()
	host := w.snap.Find(kind, "", pod.Spec.NodeName)
	node, seen := snapshot.As[*corev1.Node](host)
	late := obj.Terminating && w.snap.Time().Sub(obj.Deletion) > podCleanupTimeout
	if obj.Terminating {
		w.admit(v, availability.Deletion(obj).By(availability.Kubelet), late && seen && !nodes.IsLost(node))
	}
	switch {
	case !seen:
		if w.sees(w.snap.Unseen(kind, "")) && host == nil {
			w.note(fmt.Sprintf("Node %s no longer exists, so the Pod garbage collector removes its Pods, in about a minute.", pod.Spec.NodeName))
		}
	case nodes.IsLost(node) && nodes.HasTaint(node, corev1.TaintNodeOutOfService):
		w.note(fmt.Sprintf("Node %s is marked out of service, so the Pod garbage collector removes its terminating Pods.", node.Name))
	case nodes.IsLost(node):
		w.holdByNode(v, host, node, Down)
	case obj.Terminating:
		w.admit(v, availability.Update(obj, "").On("status"), false)
		if late && !v.held {
			w.holdByNode(v, host, node, Suspected)
		} else if !late {
			w.note("A Pod stays until its node confirms that it has stopped, which may take all of its grace period.")
		}
	}
}

func awaitsNode(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		return pod.Spec.NodeName != "" && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
	}
	return pod.Spec.NodeName != "" && !pods.IsFinished(pod) && ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 1) != 0
}

func (f *facts) nodeEvidence(host *snapshot.Object, node *corev1.Node) []string {
	ready := nodes.Condition(node, corev1.NodeReady)
	if ready == nil {
		return []string{"it has no Ready condition"}
	}
	evidence := []string{conditionOf(host, string(corev1.NodeReady)).String()}
	if !ready.LastTransitionTime.IsZero() && nodes.IsLost(node) && f.snap.Time().After(ready.LastTransitionTime.Time) {
		evidence = append(evidence, "it has been in this state for "+f.since(ready.LastTransitionTime.Time))
	}
	return evidence
}

func (w *walk) holdByNode(v *visit, host *snapshot.Object, node *corev1.Node, diagnosis Diagnosis) {
	cause, first := w.hold(v, NodeUnreachable, refTo(host), "does not confirm that its Pod has stopped")
	if first {
		cause.Diagnosis, cause.Evidence = diagnosis, w.nodeEvidence(host, node)
		if w.snap.Time().After(v.obj.Deletion) && v.obj.Terminating {
			cause.Evidence = append(cause.Evidence, fmt.Sprintf("%s is %s past its deadline", name(v.obj), w.since(v.obj.Deletion)))
		}
		cause.Advice = w.nodeAdvice(host, node)
	}
	if v.obj.Terminating && diagnosis == Suspected {
		cause.Advice = append(cause.Advice, Step{
			writes: true, Text: "Only once you know that its containers have stopped, force delete " + name(v.obj) + ".",
			Command: w.remove(v.obj, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}),
			outcome: afterDeleting(plan.Request{Targets: []*snapshot.Object{v.obj}, Force: true}),
			harm:    "If they still run, they and a replacement may write to one disk.",
		})
	}
}

func (c commands) lookAtNode(host *snapshot.Object) Step {
	return Step{Text: "See what the Node last reported.", Command: c.on(host, "describe")}
}

func (q *inquiry) bringBack(host *snapshot.Object) Step {
	return Step{Text: "Bring the machine or its kubelet back: it then catches up with its Pods.", outcome: q.afterStopping(host.Name, nil)}
}

func (q *inquiry) nodeAdvice(host *snapshot.Object, node *corev1.Node) []Step {
	look := q.lookAtNode(host)
	if !nodes.IsLost(node) {
		look.Text = "Read the kubelet's log on that machine: a container or a mount may refuse to stop."
		return []Step{look}
	}
	taint := corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
	add := operation{"add", "/spec/taints/-", taint}
	if len(node.Spec.Taints) == 0 {
		add = operation{"add", "/spec/taints", []corev1.Taint{taint}}
	}
	return []Step{look, q.bringBack(host), {
		Text: "Only once you know that the machine is off, mark it out of service, which removes its Pods and detaches their volumes. " +
			"Remove the taint once the machine is back.",
		Command: q.patch(host, add), writes: true, outcome: q.afterStopping(node.Name, &taint),
		harm: "If the machine still runs, two copies of a Pod may write to one disk.",
	}}
}

// tracking returns what the Job controller does about a Pod's tracking finalizer, and the Pod's Job if there is one.
func (f *facts) tracking(obj *snapshot.Object) (jobs.Tracking, *snapshot.Object) {
	pod, ok := snapshot.As[*corev1.Pod](obj)
	if !ok {
		return jobs.Running, nil
	}
	var owner *snapshot.Object
	if ref := jobs.ControllerOf(pod); ref != nil {
		kind := snapshot.For[*batchv1.Job]()
		if owner = f.snap.Find(kind, obj.Namespace, ref.Name); owner == nil && !f.snap.Sees(kind, obj.Namespace) {
			return jobs.Running, nil
		}
	}
	job, _ := snapshot.As[*batchv1.Job](owner)
	return jobs.Track(pod, job), owner
}

// checkTracking reports false if the Job controller will never remove a Pod's tracking finalizer.
func (w *walk) checkTracking(v *visit) bool {
	tracking, job := w.tracking(v.obj)
	switch tracking {
	case jobs.Foreign:
		return false
	case jobs.Due:
		w.admit(v, availability.Update(job, "").On("status"), false) // The Job counts the Pod first.
	case jobs.AwaitsReplacement:
		w.note(name(job) + " keeps a failed Pod until its index has a newer one, after a back-off.")
	}
	due := (tracking == jobs.Due || tracking == jobs.Abandoned) && w.overdue(v.obj)
	w.admit(v, availability.Update(v.obj, batchv1.JobTrackingFinalizer), due)
	return true
}
