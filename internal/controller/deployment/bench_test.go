package deployment_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BenchmarkLifecycle makes a Deployment available, rolls it and deletes it, with every controller on.
func BenchmarkLifecycle(b *testing.B) {
	for _, replicas := range []int{5000, 50000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			f, spent := newFixture(b), map[string]time.Duration{}
			timed := func(phase string, run func()) {
				began := time.Now()
				run()
				spent[phase] += time.Since(began)
			}
			for b.Loop() {
				timed("available", func() { f.create(fmt.Sprint("replicas: ", replicas)) })
				f.wantProgress(complete)
				timed("rolled", func() { f.patch(template(2, true)) })
				f.wantSets(fmt.Sprint("web:1*0 web:2*", replicas))
				timed("deleted", func() {
					if err := f.deployments.Delete(b.Context(), f.name, metav1.DeleteOptions{}); err != nil {
						b.Fatal(err)
					}
					f.Settle()
				})
				f.wantSets("")
			}
			for phase, total := range spent {
				b.ReportMetric(total.Seconds()/float64(b.N), "s-"+phase+"/op")
			}
		})
	}
}
