package plan

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// pod returns only the fields of a Pod that the rules read. Whole Pods would take too much memory in a large cluster.
func (f *facts) pod(obj *snapshot.Object) *corev1.Pod {
	return f.pods.get(obj, func() *corev1.Pod {
		var body struct {
			Spec struct {
				NodeName                      string
				TerminationGracePeriodSeconds *int64
				Volumes                       []struct {
					Name                  string
					PersistentVolumeClaim *corev1.PersistentVolumeClaimVolumeSource
					Ephemeral             *struct{}
				}
			}
			Status struct{ Phase corev1.PodPhase }
		}
		obj.Decode(&body)
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: obj.Namespace, Name: obj.Name, UID: obj.UID}}
		pod.Spec.NodeName, pod.Spec.TerminationGracePeriodSeconds = body.Spec.NodeName, body.Spec.TerminationGracePeriodSeconds
		pod.Status.Phase = body.Status.Phase
		for _, volume := range body.Spec.Volumes {
			source := corev1.VolumeSource{PersistentVolumeClaim: volume.PersistentVolumeClaim}
			if volume.Ephemeral != nil {
				source.Ephemeral = &corev1.EphemeralVolumeSource{}
			}
			if source != (corev1.VolumeSource{}) {
				pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: source})
			}
		}
		return pod
	})
}

// podNow returns a Pod that still exists as the run has left it.
func (r *run) podNow(st *state) *corev1.Pod {
	pod := *r.pod(st.obj)
	pod.OwnerReferences = st.now.Owners
	if st.now.Terminating {
		pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{}, new(int64(1))
	}
	if st.now.Terminating && !st.inGrace {
		*pod.DeletionGracePeriodSeconds = 0
		if !pods.IsFinished(&pod) {
			pod.Status.Phase = corev1.PodFailed
		}
	}
	return &pod
}

// hasGrace reports whether the object is a Pod whose deletion waits for its kubelet.
func (f *facts) hasGrace(obj *snapshot.Object) bool {
	if !obj.Is(podKind) {
		return false
	}
	pod := f.pod(obj)
	return pod.Spec.NodeName != "" && !pods.IsFinished(pod) && !ptr.Equal(pod.Spec.TerminationGracePeriodSeconds, new(int64(0)))
}

// awaitNode returns what keeps a Pod's node from confirming that it has stopped.
func (r *run) awaitNode(st *state) *hold {
	obj := r.Find(nodeKind, "", r.pod(st.obj).Spec.NodeName)
	node := typed[*corev1.Node](r.facts, obj)
	if !r.released && r.exists(obj) && node != nil && nodes.IsLost(node) && !nodes.IsOutOfService(node) {
		return &hold{code: HeldByNode, on: obj}
	}
	if hook := r.refuser(availability.Deletion(st.obj).By(availability.Kubelet)); hook != nil {
		return heldBy(hook)
	}
	return nil
}

// stop simulates the kubelet's final delete of a Pod.
func (r *run) stop(st *state) {
	st.inGrace = false
	if st.gone() {
		return
	}
	r.write(st, st.now)
	if st.afterGrace != nil {
		r.queue.delete(st, *st.afterGrace)
	}
}

// dropPods removes the Pods of a deleted Node, as the Pod garbage collector does.
func (r *run) dropPods(node *state) {
	byNode := r.index("pods by node", podKind, "", func(obj *snapshot.Object) []string {
		return []string{r.pod(obj).Spec.NodeName}
	})
	for _, obj := range byNode[node.obj.Name] {
		r.queue.delete(r.load(obj), deleteCall{why: node.trace.leads(OnNode), force: true})
	}
}

// jobOf returns a Pod's Job as the run has left it, or nil.
func (r *run) jobOf(pod *corev1.Pod) (*snapshot.Object, *batchv1.Job) {
	ref := jobs.ControllerOf(pod)
	if ref == nil {
		return nil, nil
	}
	obj := r.Get(ref.UID)
	if !r.exists(obj) || !obj.Is(jobKind) || typed[*batchv1.Job](r.facts, obj) == nil {
		return nil, nil
	}
	job := *typed[*batchv1.Job](r.facts, obj)
	if !r.lives(obj) {
		job.DeletionTimestamp = &metav1.Time{}
	}
	return obj, &job
}

// awaitJob returns what keeps the tracking finalizer on a terminating Pod.
func (r *run) awaitJob(st *state) *hold {
	pod := r.podNow(st)
	_, job := r.jobOf(pod)
	switch jobs.Track(pod, job) {
	case jobs.Foreign:
		return &hold{code: HeldByFinalizer}
	case jobs.Running:
		return r.awaitNode(st)
	}
	return nil
}

// countFailure charges a deleted Pod to its Job. A Job that has used up its retries deletes its other Pods.
func (r *run) countFailure(st *state) {
	pod := *r.pod(st.obj)
	pod.OwnerReferences = st.obj.Owners
	obj, job := r.jobOf(&pod)
	if job == nil || pods.IsFinished(&pod) || !r.lives(obj) || jobs.Ending(job) != nil || jobs.IsManagedElsewhere(job) {
		return
	}
	owner := r.load(obj)
	owner.failures++
	if owner.failures != max(retriesLeft(job), 0)+1 {
		return
	}
	for _, sibling := range r.Dependents(obj.UID) {
		if sibling.Is(podKind) && r.lives(sibling) && r.controllerOf(sibling) == obj && !pods.IsFinished(r.pod(sibling)) {
			r.enqueueDelete(sibling, st.trace.leads(JobFails))
		}
	}
}

func retriesLeft(job *batchv1.Job) int32 {
	return min(ptr.Deref(job.Spec.BackoffLimit, jobs.DefaultBackoffLimit), 1<<30) - job.Status.Failed
}
