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
	// open finds, by Job, the Pods that have yet to end or be counted. A turn reads no others, so that a
	// Job does not slow down as its finished Pods pile up.
	open *reconcile.Index[*corev1.Pod]
	// reshuffles counts the changes after which a Job may have a Pod to adopt or release.
	reshuffles atomic.Uint64

	queue, abandoned *reconcile.Queue[reconcile.Key]

	mu       sync.Mutex
	memories map[reconcile.Key]*memory
}

// memory is what one turn of a Job leaves to the next.
type memory struct {
	uid     types.UID
	backOff backOff
	// claimedAt is the count of reshuffles when the Job last claimed its Pods.
	claimedAt uint64
}

// Register adds the Job controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("job-controller"))
	c := &controller{
		Control: podcontrol.Control{Client: cluster, Events: rt.Recorder(cluster, "job-controller")},
		rt:      rt, jobs: reconcile.CacheOf[*batchv1.Job](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
		memories: map[reconcile.Key]*memory{},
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
	// This comes first, so that a turn which Watch asks for sees the reshuffle.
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
	if old == nil && controllerUID(pod) == "" ||
		old != nil && (controllerUID(old) != controllerUID(pod) || !maps.Equal(old.Labels, pod.Labels)) {
		c.reshuffles.Add(1)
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
	memory := c.recall(job)
	open, err := c.claim(ctx, job, memory)
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(c.newTurn(job, open, memory).run(ctx))
}

// claim adopts and releases Pods, if anything may call for that, and returns the Job's open ones.
func (c *controller) claim(ctx context.Context, job *batchv1.Job, memory *memory) ([]*corev1.Pod, error) {
	selector := pods.Selector(job.Spec.Selector)
	isAlien := func(pod *corev1.Pod) bool {
		return pod.Namespace != job.Namespace || !selector.Matches(labels.Set(pod.Labels))
	}
	reshuffles, open := c.reshuffles.Load(), c.open.Get(string(job.UID))
	if reshuffles == memory.claimedAt && !slices.ContainsFunc(open, isAlien) {
		return open, nil
	}
	terms := adopt.Terms[*corev1.Pod]{Selector: selector, Finalizer: batchv1.JobTrackingFinalizer}
	if _, err := adopt.Claim(ctx, c.Client, c.pods, job, terms); err != nil {
		return nil, err
	}
	memory.claimedAt = reshuffles
	c.rt.Sync()
	return slices.DeleteFunc(c.open.Get(string(job.UID)), isAlien), nil
}

func (c *controller) recall(job *batchv1.Job) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := reconcile.KeyOf(job)
	if known := c.memories[key]; known == nil || known.uid != job.UID {
		counted := slices.DeleteFunc(c.pods.ControlledBy(job.Namespace, job.UID), jobs.IsTracked)
		c.memories[key] = &memory{uid: job.UID, backOff: recoverBackOff(job, counted)}
	}
	return c.memories[key]
}

func (c *controller) forget(key reconcile.Key) {
	c.queue.CancelTimer(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.memories, key)
}
