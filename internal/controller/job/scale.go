package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// scale brings the number of active Pods to what the Job wants.
func (r *reconciliation) scale(ctx context.Context) error {
	wanted := r.wanted()
	if surplus := r.surplus(wanted); len(surplus) > 0 {
		return r.deleteSurplus(ctx, surplus)
	}
	occupants := r.active
	if jobs.AwaitsTermination(r.job) {
		occupants = slices.Concat(r.active, r.terminating)
	}
	// The new Pods trigger another reconcile, which creates the rest.
	room := min(wanted-len(occupants), podcontrol.MaxPerReconcile)
	if room <= 0 || r.job.Spec.BackoffLimitPerIndex == nil && r.mustWait(r.jobState.backOff.after(r.job, r.tracked)) {
		return nil
	}
	needed := wanted + r.succeeded + int(r.job.Status.Failed)
	err := r.fill(reconcile.WithGoal(ctx, needed, ""), room, occupants)
	if client.IsNamespaceClosed(err) {
		return nil
	}
	return err
}

func (r *reconciliation) wanted() int {
	parallelism := int(ptr.Deref(r.job.Spec.Parallelism, 1))
	switch {
	case r.isSuspended():
		return 0
	case r.job.Spec.Completions != nil:
		return max(0, min(parallelism, r.completions()-r.succeeded))
	case r.succeeded > 0:
		// One success says that a work queue is empty: the other workers finish, and none joins them.
		return len(r.active)
	}
	return parallelism
}

// mustWait reports whether a back-off is still running, and if so requeues the Job for its end.
func (r *reconciliation) mustWait(b backOff) bool {
	if !b.until().After(r.now) {
		return false
	}
	r.requeueAt(b.until())
	return true
}

func (r *reconciliation) fill(ctx context.Context, room int, occupants []*corev1.Pod) error {
	if !r.isIndexed() {
		for range room {
			if err := r.start(ctx, r.newPod()); err != nil {
				return err
			}
		}
		return nil
	}
	// As in Kubernetes, an index in back-off still counts against parallelism. It does not count against room, the limit
	// for this reconcile.
	places := r.wanted() - len(occupants)
	for index := range union(r.completedIndexes, r.failedIndexes, r.indexesOf(occupants, nil)).missing(r.completions()) {
		if places <= 0 || room == 0 {
			break
		}
		places--
		if last := r.lastFailures[index]; last != nil && r.mustWait(backOff{earlierTries(last) + 1, endOf(last)}) {
			continue
		}
		room--
		pod := r.newPod()
		r.assignIndex(pod, index)
		if err := r.start(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciliation) newPod() *corev1.Pod {
	pod := pods.FromTemplate(&r.job.Spec.Template, r.job.Namespace, adopt.ControllerRef(r.job))
	if !jobs.IsTracked(pod) {
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	}
	return pod
}

func (r *reconciliation) start(ctx context.Context, pod *corev1.Pod) error {
	created, err := r.Create(ctx, r.job, pod)
	if err != nil {
		return fmt.Errorf("create a Pod: %w", err)
	}
	r.active = append(r.active, created)
	return nil
}

// surplus returns the active Pods to delete: those with a duplicate or invalid index, and the least advanced of the
// rest.
func (r *reconciliation) surplus(wanted int) []*corev1.Pod {
	if len(r.active) <= wanted && (!r.isIndexed() || union(r.indexesOf(r.active, nil)).size() == len(r.active)) {
		return nil
	}
	slices.SortFunc(r.active, byProgress)
	var surplus []*corev1.Pod
	taken, kept := sets.New[int](), 0
	for _, pod := range slices.Backward(r.active) {
		index, ok := r.indexOf(pod)
		if kept == wanted || r.isIndexed() && (!ok || taken.Has(index)) {
			surplus = append(surplus, pod)
		} else {
			taken.Insert(index)
			kept++
		}
	}
	return surplus
}

// byProgress puts first the Pod whose loss wastes the least work.
func byProgress(a, b *corev1.Pod) int {
	stage := func(pod *corev1.Pod) int {
		switch {
		case pod.Spec.NodeName == "":
			return 0
		case pod.Status.Phase == corev1.PodPending:
			return 1
		case pod.Status.Phase == corev1.PodUnknown:
			return 2
		case !pods.IsReady(pod):
			return 3
		}
		return 4
	}
	readySince := func(pod *corev1.Pod) time.Time {
		if !pods.IsReady(pod) {
			return time.Time{}
		}
		return pods.Condition(pod, corev1.PodReady).LastTransitionTime.Time
	}
	return cmp.Or(cmp.Compare(stage(a), stage(b)), readySince(b).Compare(readySince(a)), cmp.Compare(restartsOf(b), restartsOf(a)),
		b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
}

// deleteSurplus deletes Pods that are no longer wanted. It removes their finalizer first, so that they do not count
// as failures.
func (r *reconciliation) deleteSurplus(ctx context.Context, surplus []*corev1.Pod) error {
	deleted := sets.New(surplus...)
	for _, pod := range surplus {
		if err := r.untrack(ctx, pod); err != nil {
			return err
		}
	}
	r.tracked = slices.DeleteFunc(r.tracked, deleted.Has)
	return r.stop(ctx, surplus)
}

// stop deletes active Pods.
func (r *reconciliation) stop(ctx context.Context, list []*corev1.Pod) error {
	stopped := sets.New[*corev1.Pod]()
	defer func() { r.active = slices.DeleteFunc(r.active, stopped.Has) }()
	for _, pod := range list {
		if err := r.Delete(ctx, r.job, pod); err != nil {
			return err
		}
		stopped.Insert(pod)
		r.terminating = append(r.terminating, pod)
	}
	return nil
}

func (r *reconciliation) untrack(ctx context.Context, pod *corev1.Pod) error {
	if err := client.RemoveFinalizer(ctx, r.Client, client.RefTo(catalog.Of(pod), pod), batchv1.JobTrackingFinalizer); err != nil {
		return fmt.Errorf("remove the tracking finalizer of %s: %w", pod.Name, err)
	}
	return nil
}
