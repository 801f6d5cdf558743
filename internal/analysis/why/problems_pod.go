package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

func (q *inquiry) examinePod(obj *snapshot.Object) {
	pod, ok := snapshot.As[*corev1.Pod](obj)
	if !ok || obj.Manifest {
		return
	}
	host := q.snap.Find(snapshot.For[*corev1.Node](), "", pod.Spec.NodeName)
	node, seen := snapshot.As[*corev1.Node](host)
	switch {
	case pods.IsFinished(pod):
		q.examineFinished(obj, pod)
	case pod.Spec.NodeName == "":
		q.examineUnscheduled(obj, pod)
	case seen && nodes.IsLost(node):
		if q.isNew(NodeUnreachable, host) {
			q.problem(NodeUnreachable, host, "does not report on "+name(obj), q.nodeEvidence(host, node), q.lookAtNode(host), q.bringBack(host))
		}
	case !pods.IsReady(pod):
		q.examineUnready(obj, pod)
	}
}

// isNew reports whether a problem that many Pods may share is seen for the first time, and marks it as seen.
func (q *inquiry) isNew(code Code, obj *snapshot.Object) bool {
	key := string(code) + " " + obj.String()
	known := q.said[key]
	q.said[key] = true
	return !known
}

func (q *inquiry) examineFinished(obj *snapshot.Object, pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodFailed {
		var evidence []string
		if pod.Status.Reason != "" {
			evidence = append(evidence, pod.Status.Reason+": "+pod.Status.Message)
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if ended := status.State.Terminated; ended != nil && ended.ExitCode != 0 {
				evidence = append(evidence, "container "+status.Name+" "+exit(ended))
			}
		}
		q.problem(Failed, obj, "has failed", evidence, Step{Text: "Read its log.", Command: q.on(obj, "logs", "--all-containers")})
	}
	if tracking, _ := q.tracking(obj); !jobs.IsTracked(pod) || tracking != jobs.Due && tracking != jobs.Abandoned {
		return
	}
	finished := obj.Created
	for _, status := range pod.Status.ContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.FinishedAt.After(finished) {
			finished = ended.FinishedAt.Time
		}
	}
	removal := availability.Update(obj, batchv1.JobTrackingFinalizer)
	for _, r := range q.refusals(removal, q.longAgo(finished)) {
		if q.isNew(r.code(), r.Config()) {
			q.problem(r.code(), r.Config(), r.reason(removal, nil)+", so its Job cannot count it", r.evidence, q.bypass(r, removal)...)
		}
	}
}

func exit(ended *corev1.ContainerStateTerminated) string {
	return strings.TrimSuffix(fmt.Sprintf("exited with code %d (%s)", ended.ExitCode, ended.Reason), " ()")
}

func (q *inquiry) examineUnscheduled(obj *snapshot.Object, pod *corev1.Pod) {
	if len(pod.Spec.SchedulingGates) > 0 {
		var gates []string
		for _, gate := range pod.Spec.SchedulingGates {
			gates = append(gates, gate.Name)
		}
		q.problem(SchedulingGated, obj, "waits at the scheduling gates "+strings.Join(gates, ", "), nil,
			Step{Text: "The controller that added a gate removes it when the Pod may run, as a job queue does once there is quota."})
		return
	}
	if q.examineMounts(obj, pod) {
		return
	}
	scheduled := conditionOf(obj, string(corev1.PodScheduled))
	if scheduled.Status == "False" {
		q.problem(Unschedulable, obj, "fits no node", append([]string{scheduled.String()}, constraints(pod)...),
			Step{Text: "Compare its requirements with what the nodes offer.", Command: q.kubectl("", "describe", "nodes")})
	} else if q.longAgo(obj.Created) {
		q.problem(NoScheduler, obj, "has not been picked up by the scheduler "+cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName),
			[]string{"it has no PodScheduled condition"}, Step{Text: "Check that a scheduler of that name is running."})
	}
}

// constraints describes a Pod's node selector and resource requests.
func constraints(pod *corev1.Pod) []string {
	var lines []string
	if len(pod.Spec.NodeSelector) > 0 {
		lines = append(lines, "its nodeSelector is "+labels.Set(pod.Spec.NodeSelector).String())
	}
	var requests []string
	for resource, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		requests = append(requests, string(resource)+"="+quantity.String())
	}
	slices.Sort(requests)
	if len(requests) > 0 {
		lines = append(lines, "it requests "+strings.Join(requests, ", "))
	}
	return lines
}

// examineMounts reports whether one of a Pod's PVCs keeps it from being scheduled.
func (q *inquiry) examineMounts(obj *snapshot.Object, pod *corev1.Pod) (found bool) {
	kind := snapshot.For[*corev1.PersistentVolumeClaim]()
	for _, claimName := range volumes.ClaimNames(pod) {
		switch claim := q.snap.Find(kind, obj.Namespace, claimName); {
		case claim == nil && !q.sees(q.snap.Unseen(kind, obj.Namespace)):
		case claim == nil:
			found = true
			q.problem(ClaimMissing, obj, "mounts the PVC "+claimName+", which does not exist", nil,
				Step{Text: "Create the PVC, or correct its name."})
		case claim.Terminating:
			found = true
			q.problem(ClaimTerminating, obj, "mounts the PVC "+claimName+", which is being deleted", nil,
				Step{Text: "A new PVC of that name can be created once the old one is gone. See what holds it.", Command: q.why(claim)})
		default:
			found = q.examineClaim(claim) || found
		}
	}
	return found
}

// examineClaim reports whether a PVC is unbound, and not merely waiting for the scheduler.
func (q *inquiry) examineClaim(obj *snapshot.Object) bool {
	claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj)
	if !ok || obj.Manifest || claim.Status.Phase == corev1.ClaimBound {
		return false
	}
	kind, className := snapshot.For[*storagev1.StorageClass](), ptr.Deref(claim.Spec.StorageClassName, "")
	class, seen := snapshot.As[*storagev1.StorageClass](q.snap.Find(kind, "", className))
	reason := "is not bound to a PV"
	switch {
	case claim.Status.Phase == corev1.ClaimLost:
		reason = "has lost its PV " + claim.Spec.VolumeName
	case claim.Spec.VolumeName != "":
		reason = "waits for the PV " + claim.Spec.VolumeName
	case className == "":
		reason = "has no storage class, and no PV fits it"
	case !seen && q.sees(q.snap.Unseen(kind, "")):
		reason = "names the storage class " + className + ", which does not exist"
	case !seen:
	case volumes.WaitsForConsumer(class) && claim.Annotations[storagehelpers.AnnSelectedNode] == "":
		if obj == q.target {
			q.note("Its storage class binds a PVC only once a Pod that mounts it is scheduled (WaitForFirstConsumer).")
		}
		return false
	default:
		reason = "waits for a volume from the provisioner " + class.Provisioner
	}
	if q.isNew(ClaimUnbound, obj) {
		q.problem(ClaimUnbound, obj, reason, nil, Step{Text: "Compare it with the existing storage classes and PVs.",
			Command: q.kubectl("", "get", "storageclasses,persistentvolumes")})
	}
	return true
}

// examineUnready examines an unready Pod on a healthy node. It reports only the first container that has a problem.
func (q *inquiry) examineUnready(obj *snapshot.Object, pod *corev1.Pod) {
	describe := Step{Text: "Read its status and Events.", Command: q.on(obj, "describe")}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		container := "container " + status.Name
		log := Step{Text: "Read its log.", Command: q.on(obj, "logs", "--container="+status.Name)}
		waiting, ended := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{}), status.State.Terminated
		evidence := []string{strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")}
		switch {
		case strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable":
			q.problem(ImagePull, obj, "cannot pull "+status.Image+" for "+container, evidence,
				Step{Text: "Check the image's name and tag, and the Pod's imagePullSecrets."})
		case strings.HasSuffix(waiting.Reason, "Error"):
			q.problem(ContainerConfig, obj, "cannot start "+container, evidence,
				Step{Text: "Fix what the message names: often a missing Secret, ConfigMap or key."})
		case waiting.Reason == "CrashLoopBackOff":
			if last := status.LastTerminationState.Terminated; last != nil {
				evidence = []string{"it last " + exit(last)}
			}
			log.Command = q.on(obj, "logs", "--container="+status.Name, "--previous")
			evidence = append(evidence, fmt.Sprintf("its restart count is %d", status.RestartCount))
			q.problem(CrashLoop, obj, "keeps restarting "+container, evidence, log)
		case ended != nil && ended.ExitCode != 0:
			q.problem(CrashLoop, obj, "has a failed "+container, []string{"it " + exit(ended)}, log)
		case status.State.Running != nil && !status.Ready && pod.Status.Phase == corev1.PodPending:
			q.problem(NotStarted, obj, "waits for init "+container, nil, log)
		case status.State.Running != nil && !status.Ready:
			q.problem(NotReady, obj, "runs "+container+", which is not ready", nil, log)
		default:
			continue
		}
		return
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if pod.Status.Phase == corev1.PodRunning && conditionOf(obj, string(gate.ConditionType)).Status != "True" {
			q.problem(NotReady, obj, "waits at the readiness gate "+string(gate.ConditionType), nil,
				Step{Text: "Check that the controller that sets that condition is running."})
			return
		}
	}
	if pod.Status.Phase == corev1.PodRunning {
		q.problem(NotReady, obj, "is not ready", []string{conditionOf(obj, string(corev1.PodReady)).String()}, describe)
	} else {
		q.problem(NotStarted, obj, "has not been started by node "+pod.Spec.NodeName, nil, describe)
	}
}
