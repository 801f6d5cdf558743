// Package scheduler assigns Pods to nodes.
package scheduler

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

// Register adds the scheduler to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Identity{User: "system:kube-scheduler", Groups: []string{"system:authenticated"}, Manager: "kube-scheduler"})
	pods, nodes := reconcile.CacheOf[*corev1.Pod](rt), reconcile.CacheOf[*corev1.Node](rt)
	turn := 0
	queue := reconcile.NewQueue(rt, "scheduler", func(ctx context.Context, key reconcile.Key) error {
		pod := pods.Get(key)
		if pod == nil || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil || len(pod.Spec.SchedulingGates) > 0 {
			return nil
		}
		affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
		fit := slices.DeleteFunc(nodes.All(), func(node *corev1.Node) bool {
			matches, _ := affinity.Match(node)
			return !matches || node.Spec.Unschedulable
		})
		if len(fit) == 0 {
			return nil
		}
		slices.SortFunc(fit, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
		turn++
		return client.IgnoreNotFound(cluster.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: fit[turn%len(fit)].Name},
		}))
	}).Serial()
	pods.OnChange(func(_, pod *corev1.Pod) {
		if pod != nil && pod.Spec.NodeName == "" {
			queue.Add(reconcile.KeyOf(pod))
		}
	})
}
