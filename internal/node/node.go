// Package node plays the kubelets of a cluster's nodes.
package node

import (
	"context"
	"fmt"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// Register adds simulated nodes to a runtime.
func Register(rt *reconcile.Runtime, count int) {
	as := func(name string) client.Client {
		return rt.Client(client.Identity{User: "system:node:" + name, Groups: []string{"system:nodes", "system:authenticated"}, Manager: "kubelet"})
	}
	joining := reconcile.NewQueue(rt, "node", func(ctx context.Context, name string) error {
		room := corev1.ResourceList{"cpu": resource.MustParse("64"), "memory": resource.MustParse("256Gi"), "pods": resource.MustParse("100000")}
		_, err := client.Create(ctx, as(name), &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
			Status:     corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
		return err
	})
	for i := range count {
		joining.Add(fmt.Sprintf("node-%d", i+1))
	}
	cache := reconcile.CacheOf[*corev1.Pod](rt)
	var addresses atomic.Uint32
	cache.Enqueue(reconcile.NewQueue(rt, "kubelet", func(ctx context.Context, key reconcile.Key) error {
		pod := cache.Get(key)
		if pod == nil || pod.Spec.NodeName == "" {
			return nil
		}
		cluster, deleted := as(pod.Spec.NodeName), pod.DeletionTimestamp != nil
		if !pods.IsFinished(pod) && (deleted || pod.Status.Phase != corev1.PodRunning) {
			if _, err := client.EditStatus(ctx, cluster, pod, func(live *corev1.Pod) bool {
				play(live, metav1.NewTime(rt.Clock().Now()), addresses.Add(1))
				return true
			}); err != nil {
				return client.IgnoreNotFound(err)
			}
		}
		if deleted && *pod.DeletionGracePeriodSeconds > 0 {
			return client.Delete(ctx, cluster, pod, *metav1.NewDeleteOptions(0))
		}
		return nil
	}))
}

func play(pod *corev1.Pod, now metav1.Time, address uint32) {
	status, ready := &pod.Status, pod.Annotations["kinship.dev/ready"] != "false"
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
	status.Phase = corev1.PodRunning
	if pod.DeletionTimestamp != nil || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		ended := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
		state, ready, status.Phase = corev1.ContainerState{Terminated: ended}, false, corev1.PodSucceeded
		if _, _ = fmt.Sscan(pod.Annotations["kinship.dev/exit-code"], &ended.ExitCode); ended.ExitCode != 0 {
			ended.Reason, status.Phase = "Error", corev1.PodFailed
		}
	}
	if status.StartTime == nil {
		status.StartTime, status.PodIP = &now, fmt.Sprintf("10.244.%d.%d", byte(address>>8), byte(address))
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
	for _, name := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		value := corev1.ConditionTrue
		if !ready && (name == corev1.ContainersReady || name == corev1.PodReady) {
			value = corev1.ConditionFalse
		}
		pods.SetCondition(pod, corev1.PodCondition{Type: name, Status: value, LastTransitionTime: now})
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: ready, State: state})
	}
}
