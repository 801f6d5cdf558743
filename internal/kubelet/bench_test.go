package kubelet_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

// BenchmarkPods creates, places, runs and removes the Pods of a ReplicaSet.
func BenchmarkPods(b *testing.B) {
	for _, count := range []int32{5000, 50000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			c := kubelettest.Start(b)
			sets := c.AppsV1().ReplicaSets("default")
			set := kubelettest.Decode[appsv1.ReplicaSet](`metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
				template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:1'}]}}}`)
			set.Spec.Replicas = &count
			for b.Loop() {
				c.Settled(sets.Create(b.Context(), set, metav1.CreateOptions{}))
				if ready := clustertest.Must(sets.Get(b.Context(), "web", metav1.GetOptions{})).Status.ReadyReplicas; ready != count {
					b.Fatalf("%d Pods are ready, want %d", ready, count)
				}
				c.Settled(nil, sets.Delete(b.Context(), "web", metav1.DeleteOptions{}))
			}
		})
	}
}
