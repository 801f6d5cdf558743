package garbagecollector_test

import (
	"flag"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

var dependents = flag.Int("dependents", 10_000, "the size of BenchmarkCascade")

// BenchmarkCascade is for profiling: it times only the cascade, in process.
func BenchmarkCascade(b *testing.B) {
	policies := []metav1.DeletionPropagation{
		metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
	}
	for _, policy := range policies {
		b.Run(string(policy), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				c := clustertest.Start(b)
				configMaps := c.CoreV1().ConfigMaps("default")
				owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}
				owner = clustertest.Must(configMaps.Create(b.Context(), owner, metav1.CreateOptions{}))
				for i := range *dependents {
					clustertest.Must(configMaps.Create(b.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
						Name:            fmt.Sprint("dependent-", i),
						OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))},
					}}, metav1.CreateOptions{}))
				}
				c.Settle()
				b.StartTimer()
				if err := configMaps.Delete(b.Context(), "owner", metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
					b.Fatal(err)
				}
				c.Settle()
			}
		})
	}
}
