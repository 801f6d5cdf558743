// Package job runs a Job's Pods until enough have succeeded or too many have failed.
package job

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

type controller struct {
	podcontrol.Control
	rt   *reconcile.Runtime
	jobs *reconcile.Cache[*batchv1.Job]
	pods *reconcile.Cache[*corev1.Pod]
	// open indexes, by Job, the Pods that have not yet ended or been counted. A reconcile reads only these, so that a Job
	// does not slow down as its finished Pods pile up.
	open *reconcile.Index[*corev1.Pod]
	// ownershipChanges counts the Pod changes after which a Job may have a Pod to adopt or release.
	ownershipChanges atomic.Uint64

	queue, abandoned *reconcile.Queue[reconcile.Key]

	mu     sync.Mutex
	states map[reconcile.Key]*jobState
}

// jobState is what the controller remembers about a Job between reconciles.
type jobState struct {
	uid     types.UID
	backOff backOff
	// claimedAt is the value of ownershipChanges when the Job last claimed its Pods.
	claimedAt uint64
}

// Register adds the Job controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("job-controller"))
	c := &controller{
		Control: podcontrol.Control{Client: cluster, Events: rt.Recorder(cluster, "job-controller")},
		rt:      rt, jobs: reconcile.CacheOf[*batchv1.Job](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
		states: map[reconcile.Key]*jobState{},
	}
	c.open = c.pods.NewIndex(func(pod *corev1.Pod) string {
		if ref := jobs.ControllerOf(pod); ref != nil && (!pods.IsFinished(pod) || jobs.IsTracked(pod)) {
			return string(ref.UID)
		}
		return ""
	})
	c.queue = reconcile.NewQueue(rt, "job", c.reconcile)
	c.abandoned = reconcile.NewQueue(rt, "job-tracking", c.releaseAbandoned)
	c.jobs.OnChange(c.jobChanged)
	// Register this before adopt.Watch, so that a reconcile which that triggers sees the new ownershipChanges.
	c.pods.OnChange(c.podChanged)
	adopt.Watch(c.jobs, c.pods, c.queue, func(job *batchv1.Job) labels.Selector { return pods.Selector(job.Spec.Selector) })
}

func (c *controller) jobChanged(old, job *batchv1.Job) {
	c.queue.Add(reconcile.KeyOf(reconcile.Latest(old, job)))
	if old != nil && (job == nil || job.UID != old.UID || jobs.Ending(job) != nil) {
		for _, pod := range c.open.Get(string(old.UID)) {
			c.abandoned.Add(reconcile.KeyOf(pod))
		}
	}
}

func (c *controller) podChanged(old, pod *corev1.Pod) {
	if pod == nil {
		return
	}
	newOrphan := old == nil && controllerUID(pod) == ""
	changed := old != nil && (controllerUID(old) != controllerUID(pod) || !maps.Equal(old.Labels, pod.Labels))
	if newOrphan || changed {
		c.ownershipChanges.Add(1)
	}
	if c.isAbandoned(pod) {
		c.abandoned.Add(reconcile.KeyOf(pod))
	}
}

func controllerUID(pod *corev1.Pod) types.UID {
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		return ref.UID
	}
	return ""
}

func (c *controller) isAbandoned(pod *corev1.Pod) bool {
	if !jobs.IsTracked(pod) {
		return false
	}
	var job *batchv1.Job
	if ref := jobs.ControllerOf(pod); ref != nil {
		job = c.jobs.Get(reconcile.Key{Namespace: pod.Namespace, Name: ref.Name})
	}
	return jobs.Track(pod, job) == jobs.Abandoned
}

func (c *controller) releaseAbandoned(ctx context.Context, key reconcile.Key) error {
	pod := c.pods.Get(key)
	if pod == nil || !c.isAbandoned(pod) {
		return nil
	}
	_, err := client.Edit(ctx, c.Client, pod, func(live *corev1.Pod) bool {
		// A Job may have adopted the Pod meanwhile, and would then never count it.
		if controllerUID(live) != controllerUID(pod) || !jobs.IsTracked(live) {
			return false
		}
		live.Finalizers = slices.DeleteFunc(live.Finalizers, func(name string) bool { return name == batchv1.JobTrackingFinalizer })
		return true
	})
	return client.IgnoreNotFound(err)
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	job := c.jobs.Get(key)
	if job == nil || jobs.IsManagedElsewhere(job) || jobs.Ending(job) != nil {
		c.forget(key)
		return nil
	}
	jobState := c.stateOf(job)
	open, err := c.claim(ctx, job, jobState)
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(c.newReconciliation(job, open, jobState).run(ctx))
}

// claim adopts and releases Pods, if a change may require it, and returns the Job's open Pods.
func (c *controller) claim(ctx context.Context, job *batchv1.Job, jobState *jobState) ([]*corev1.Pod, error) {
	selector := pods.Selector(job.Spec.Selector)
	isForeign := func(pod *corev1.Pod) bool {
		return pod.Namespace != job.Namespace || !selector.Matches(labels.Set(pod.Labels))
	}
	ownershipChanges, open := c.ownershipChanges.Load(), c.open.Get(string(job.UID))
	if ownershipChanges == jobState.claimedAt && !slices.ContainsFunc(open, isForeign) {
		return open, nil
	}
	terms := adopt.Terms[*corev1.Pod]{Selector: selector, Finalizer: batchv1.JobTrackingFinalizer}
	if _, err := adopt.Claim(ctx, c.Client, c.pods, job, terms); err != nil {
		return nil, err
	}
	jobState.claimedAt = ownershipChanges
	c.rt.Sync()
	return slices.DeleteFunc(c.open.Get(string(job.UID)), isForeign), nil
}

func (c *controller) stateOf(job *batchv1.Job) *jobState {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := reconcile.KeyOf(job)
	if known := c.states[key]; known == nil || known.uid != job.UID {
		counted := slices.DeleteFunc(c.pods.ControlledBy(job.Namespace, job.UID), jobs.IsTracked)
		c.states[key] = &jobState{uid: job.UID, backOff: recoverBackOff(job, counted)}
	}
	return c.states[key]
}

func (c *controller) forget(key reconcile.Key) {
	c.queue.CancelTimer(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.states, key)
}
