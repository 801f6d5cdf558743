package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
)

// awaitNodes returns once the reference cluster's three nodes accept Pods.
func awaitNodes(ctx context.Context, config *rest.Config) error {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
		tainted := func(node corev1.Node) bool { return len(node.Spec.Taints) > 0 }
		return err == nil && len(nodes.Items) == 3 && !slices.ContainsFunc(nodes.Items, tainted), err
	})
}

// playKubelet starts and stops bound Pods with the least work that Kubernetes
// needs: one write for each. stop returns the last failure, if there was any.
func (c *cluster) playKubelet(ctx context.Context) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[string]())
	informer := coreinformers.NewFilteredPodInformer(c.typed, namespace, 0, nil,
		func(opts *metav1.ListOptions) { opts.FieldSelector = "spec.nodeName!=" })
	enqueue := func(obj any) { queue.Add(cache.MetaObjectToName(obj.(*corev1.Pod)).String()) }
	failures := make([]error, clients+1)
	_, failures[clients] = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, obj any) { enqueue(obj) },
	})

	var running sync.WaitGroup
	running.Go(func() { informer.RunWithContext(ctx) })
	for worker := range clients {
		running.Go(func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				obj, exists, err := informer.GetStore().GetByKey(key)
				if exists {
					err = playPod(ctx, c.typed.CoreV1().Pods(namespace), obj.(*corev1.Pod))
				}
				// After a conflict, the newer Pod is on its way through the informer.
				if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
					failures[worker] = fmt.Errorf("play the kubelet of %s: %w", key, err)
					queue.AddRateLimited(key)
				}
				queue.Done(key)
			}
		})
	}
	return func() error {
		cancel()
		queue.ShutDown()
		running.Wait()
		return errors.Join(failures...)
	}
}

func playPod(ctx context.Context, pods corev1client.PodInterface, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		if ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0 {
			return nil
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	pod, now := pod.DeepCopy(), metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, condition := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		met := corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: now}
		pod.Status.Conditions = append(pod.Status.Conditions, met)
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
