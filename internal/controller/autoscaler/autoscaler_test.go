package autoscaler_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/kinshiptest"
)

// fixture has the Deployment default/web, and an external metric.
type fixture struct {
	*kinshiptest.Cluster
	t               *testing.T
	queue, requests atomic.Int64
}

func start(t *testing.T, version string, replicas int) *fixture {
	t.Helper()
	clock := clocktesting.NewFakeClock(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	options := kinshiptest.WithOptions(kinship.WithClock(clock), kinship.WithKubernetesVersion(version))
	f := &fixture{t: t, Cluster: kinshiptest.Start(t, options)}
	clustertest.Extend(t, f.Config(), "external.metrics.k8s.io", "v1beta1", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "/queue") {
			f.requests.Add(1)
		}
		fmt.Fprintf(w, `{"items": [{"value": "%d"}]}`, f.queue.Load())
	}))
	f.create("deployments", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d,
		selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: app}]}}}}`, replicas)
	f.Settle(t)
	return f
}

func (f *fixture) create(resource, format string, args ...any) {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(fmt.Sprintf(format, args...), "\t", " ")), obj); err != nil {
		f.t.Fatal(err)
	}
	namespace, gv := "default", clustertest.Must(schema.ParseGroupVersion(obj.GetAPIVersion()))
	if resource == "customresourcedefinitions" {
		namespace = ""
	}
	objects := dynamic.NewForConfigOrDie(f.Config()).Resource(gv.WithResource(resource)).Namespace(namespace)
	clustertest.Must(objects.Create(f.t.Context(), obj, metav1.CreateOptions{}))
}

const tenEach = "{type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: 10}}}"

func (f *fixture) autoscale(metric, spec string) {
	f.create("horizontalpodautoscalers", `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
		spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 20, metrics: [%s], %s}}`, metric, spec)
}

// after checks the replicas once the time has passed.
func (f *fixture) after(d time.Duration, want int32) {
	f.t.Helper()
	f.Advance(f.t, d)
	deployments := kubernetes.NewForConfigOrDie(f.Config()).AppsV1().Deployments("default")
	if got := *clustertest.Must(deployments.Get(f.t.Context(), "web", metav1.GetOptions{})).Spec.Replicas; got != want {
		f.t.Fatalf("at %s there are %d replicas, want %d", f.Clock().Now().Format(time.TimeOnly), got, want)
	}
}

func TestItDoublesEachPeriodAndShrinksAfterFiveMinutes(t *testing.T) {
	f := start(t, "1.34", 1)
	f.queue.Store(150)
	f.autoscale(tenEach, "")
	f.after(14*time.Second, 1)
	f.after(time.Second, 4)
	f.after(15*time.Second, 8)
	f.after(15*time.Second, 15)
	f.after(time.Hour, 15)
	f.queue.Store(20)
	f.after(4*time.Minute+45*time.Second, 15)
	f.after(15*time.Second, 2)
}

func TestPoliciesPaceBothDirections(t *testing.T) {
	f := start(t, "1.37", 10)
	f.queue.Store(10)
	f.autoscale(tenEach, `behavior: {
		scaleDown: {stabilizationWindowSeconds: 0,
			policies: [{type: Pods, value: 2, periodSeconds: 60}, {type: Percent, value: 35, periodSeconds: 60}]},
		scaleUp: {stabilizationWindowSeconds: 120, policies: [{type: Percent, value: 50, periodSeconds: 30}]}}`)
	f.after(0, 6)
	f.after(45*time.Second, 6)
	f.after(15*time.Second, 3)
	f.after(time.Minute, 1)
	f.after(time.Hour, 1)
	f.queue.Store(200)
	f.after(105*time.Second, 1)
	f.after(15*time.Second, 2)
	f.after(time.Minute, 5)
}

func TestToleranceCanBeSet(t *testing.T) {
	for version, want := range map[string]int32{"1.34": 10, "1.37": 11} {
		f := start(t, version, 10)
		f.queue.Store(105)
		f.autoscale(tenEach, "behavior: {scaleUp: {tolerance: 10m}}")
		f.after(time.Minute, want)
	}
}

func TestOnlyATargetThatItScaledToZeroWakes(t *testing.T) {
	f := start(t, "1.37", 2)
	f.autoscale(tenEach, "minReplicas: 0")
	f.after(6*time.Minute, 0)
	f.queue.Store(30)
	f.after(15*time.Second, 3)
	deployments := kubernetes.NewForConfigOrDie(f.Config()).AppsV1().Deployments("default")
	clustertest.Must(deployments.Patch(t.Context(), "web", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{}))
	f.after(time.Hour, 0)
}

func TestALongAdvanceReadsTheMetricsOnlyWhileSomethingChanges(t *testing.T) {
	f := start(t, "1.37", 10)
	f.queue.Store(20)
	f.autoscale(tenEach, "")
	f.after(30*24*time.Hour, 2)
	if got := f.requests.Load(); got > 40 {
		t.Errorf("the metric was read %d times", got)
	}
}

func TestACRDCanServeResourceMetrics(t *testing.T) {
	f := start(t, "1.37", 1)
	f.create("customresourcedefinitions", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: pods.metrics.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: metrics.k8s.io, scope: Namespaced, names: {kind: PodMetrics, plural: pods}, versions: [{name: v1beta1, served: true,
		storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	pod := clustertest.Must(kubernetes.NewForConfigOrDie(f.Config()).CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})).Items[0]
	f.create("pods", `{apiVersion: metrics.k8s.io/v1beta1, kind: PodMetrics, metadata: {name: %s, labels: {app: web}},
		containers: [{name: app, usage: {memory: 300M}}]}`, pod.Name)
	f.Settle(t)
	f.autoscale("{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 100M}}}", "")
	f.after(time.Minute, 3)
}
