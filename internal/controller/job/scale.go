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
func (t *turn) scale(ctx context.Context) error {
	wanted := t.wanted()
	if surplus := t.surplus(wanted); len(surplus) > 0 {
		return t.dismiss(ctx, surplus)
	}
	occupants := t.active
	if jobs.AwaitsTermination(t.job) {
		occupants = slices.Concat(t.active, t.terminating)
	}
	// The Pods that are created bring the next turn, and so the rest.
	room := min(wanted-len(occupants), podcontrol.MaxPerTurn)
	if room <= 0 || t.job.Spec.BackoffLimitPerIndex == nil && t.mustWait(t.memory.backOff.after(t.job, t.tracked)) {
		return nil
	}
	needed := wanted + t.succeeded + int(t.job.Status.Failed)
	err := t.fill(reconcile.WithGoal(ctx, needed, ""), room, occupants)
	if client.IsNamespaceClosed(err) {
		return nil
	}
	return err
}

func (t *turn) wanted() int {
	parallelism := int(ptr.Deref(t.job.Spec.Parallelism, 1))
	switch {
	case t.isSuspended():
		return 0
	case t.job.Spec.Completions != nil:
		return max(0, min(parallelism, t.completions()-t.succeeded))
	case t.succeeded > 0:
		// One success says that a work queue is empty: the other workers finish, and none joins them.
		return len(t.active)
	}
	return parallelism
}

// mustWait reports whether a back-off still lasts, and if so asks for a turn at its end.
func (t *turn) mustWait(b backOff) bool {
	if !b.until().After(t.now) {
		return false
	}
	t.wakeAt(b.until())
	return true
}

func (t *turn) fill(ctx context.Context, room int, occupants []*corev1.Pod) error {
	if !t.isIndexed() {
		for range room {
			if err := t.start(ctx, t.newPod()); err != nil {
				return err
			}
		}
		return nil
	}
	// An index that backs off keeps its place, as in Kubernetes, but must not use up the turn.
	places := t.wanted() - len(occupants)
	for index := range union(t.completedIndexes, t.failedIndexes, t.indexesOf(occupants, nil)).missing(t.completions()) {
		if places--; places < 0 || room == 0 {
			break
		}
		if last := t.lastFailures[index]; last != nil && t.mustWait(backOff{earlierTries(last) + 1, endOf(last)}) {
			continue
		}
		room--
		pod := t.newPod()
		t.assignIndex(pod, index)
		if err := t.start(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) newPod() *corev1.Pod {
	pod := pods.FromTemplate(&t.job.Spec.Template, t.job.Namespace, adopt.ControllerRef(t.job))
	if !jobs.IsTracked(pod) {
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
	}
	return pod
}

func (t *turn) start(ctx context.Context, pod *corev1.Pod) error {
	created, err := t.Create(ctx, t.job, pod)
	if err != nil {
		return fmt.Errorf("create a Pod: %w", err)
	}
	t.active = append(t.active, created)
	return nil
}

// surplus returns the active Pods that have no index to themselves, and then the least advanced.
func (t *turn) surplus(wanted int) []*corev1.Pod {
	if len(t.active) <= wanted && (!t.isIndexed() || union(t.indexesOf(t.active, nil)).size() == len(t.active)) {
		return nil
	}
	slices.SortFunc(t.active, byProgress)
	var surplus []*corev1.Pod
	taken, kept := sets.New[int](), 0
	for _, pod := range slices.Backward(t.active) {
		index, ok := t.indexOf(pod)
		if kept == wanted || t.isIndexed() && (!ok || taken.Has(index)) {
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
		return slices.Index([]bool{pod.Spec.NodeName == "", pod.Status.Phase == corev1.PodPending,
			pod.Status.Phase == corev1.PodUnknown, !pods.IsReady(pod), true}, true)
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

// dismiss deletes Pods that are no longer wanted. They lose their finalizer first, so as not to count
// as failures.
func (t *turn) dismiss(ctx context.Context, surplus []*corev1.Pod) error {
	dismissed := sets.New(surplus...)
	for _, pod := range surplus {
		if err := t.untrack(ctx, pod); err != nil {
			return err
		}
	}
	t.tracked = slices.DeleteFunc(t.tracked, dismissed.Has)
	return t.stop(ctx, surplus)
}

// stop deletes active Pods.
func (t *turn) stop(ctx context.Context, list []*corev1.Pod) error {
	stopped := sets.New[*corev1.Pod]()
	defer func() { t.active = slices.DeleteFunc(t.active, stopped.Has) }()
	for _, pod := range list {
		if err := t.Delete(ctx, t.job, pod); err != nil {
			return err
		}
		stopped.Insert(pod)
		t.terminating = append(t.terminating, pod)
	}
	return nil
}

func (t *turn) untrack(ctx context.Context, pod *corev1.Pod) error {
	if err := client.RemoveFinalizer(ctx, t.Client, client.RefTo(catalog.Of(pod), pod), batchv1.JobTrackingFinalizer); err != nil {
		return fmt.Errorf("remove the tracking finalizer of %s: %w", pod.Name, err)
	}
	return nil
}
