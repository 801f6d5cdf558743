package kinship_test

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/clustertest"
)

// phases reports how long each step of a benchmark took to settle.
type phases struct {
	*testing.B
	totals map[string]time.Duration
}

func (p phases) run(c *clustertest.Cluster, name string, start func() error) {
	p.Helper()
	began := time.Now()
	if err := start(); err != nil {
		p.Fatal(err)
	}
	c.Settle()
	p.totals[name] += time.Since(began)
	p.ReportMetric(p.totals[name].Seconds()*1000/float64(p.N), name+"-ms")
}

func BenchmarkDeploymentOf5000(b *testing.B) {
	const replicas = 5000
	labels, p := map[string]string{"app": "web"}, phases{b, map[string]time.Duration{}}
	web := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
		},
	}}
	c := clustertest.Start(b)
	deployments := c.AppsV1().Deployments("default")
	for range b.N {
		p.run(c, "available", func() error {
			_, err := deployments.Create(b.Context(), web, metav1.CreateOptions{})
			return err
		})
		p.run(c, "roll", func() error {
			patch := `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "web:2"}]`
			_, err := deployments.Patch(b.Context(), "web", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
			return err
		})
		status := clustertest.Must(deployments.Get(b.Context(), "web", metav1.GetOptions{})).Status
		if status.AvailableReplicas != replicas || status.UpdatedReplicas != replicas {
			b.Fatalf("the rollout ended at %+v", status)
		}
		p.run(c, "delete", func() error { return deployments.Delete(b.Context(), "web", metav1.DeleteOptions{}) })
	}
}

func BenchmarkCascadeOf10000(b *testing.B) {
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan} {
		b.Run(string(policy), func(b *testing.B) {
			p := phases{b, map[string]time.Duration{}}
			for range b.N {
				b.StopTimer()
				c := clustertest.Start(b)
				configMaps := c.CoreV1().ConfigMaps("default")
				owner := clustertest.Must(configMaps.Create(b.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{}))
				for i := range 10_000 {
					clustertest.Must(configMaps.Create(b.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
						Name:            fmt.Sprint("dependent-", i),
						OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))},
					}}, metav1.CreateOptions{}))
				}
				c.Settle()
				b.StartTimer()
				p.run(c, "cascade", func() error {
					return configMaps.Delete(b.Context(), "owner", metav1.DeleteOptions{PropagationPolicy: &policy})
				})
			}
		})
	}
}
