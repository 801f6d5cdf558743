package extension_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const webPod = "metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: 'main:1'}]}"

func workload(kind, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web},
		spec: {selector: {matchLabels: {app: web}}, template: {%s}, %s}}`, kind, webPod, spec)
}

func job(spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: {template: {
		metadata: {labels: {app: web}, annotations: {kinship.dev/run-time: 0s}},
		spec: {restartPolicy: Never, containers: [{name: main, image: 'main:1'}]}}, %s}}`, spec)
}

const webService = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}"

// rewrite makes a policy set a field to a CEL value.
func (c cluster) rewrite(operation, resource, path, value string) {
	c.t.Helper()
	patch := fmt.Sprintf(`[JSONPatch{op: "add", path: %q, value: %s}]`, path, value)
	clustertest.Must(c.tryPolicy("Mutating", "p", operation, resource, once+patching(patch)))
	c.apply("{apiVersion: %s, kind: MutatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p}}", admissionAPI)
}

// loops returns the Events that report a runaway, as "Kind: message".
func (c cluster) loops() (found []string) {
	events := clustertest.Must(c.CoreV1().Events("default").List(c.t.Context(), metav1.ListOptions{FieldSelector: "reason=AdmissionLoop"}))
	for _, event := range events.Items {
		found = append(found, event.InvolvedObject.Kind+": "+event.Message)
	}
	return found
}

func (c cluster) expectLoop(kind, field string) {
	c.t.Helper()
	for _, loop := range c.loops() {
		if strings.HasPrefix(loop, kind+": ") && strings.Contains(loop, field) {
			return
		}
	}
	c.t.Errorf("no Event about a %s names %s: %q", kind, field, c.loops())
}

func (c cluster) pods() []corev1.Pod {
	return clustertest.Must(c.CoreV1().Pods("default").List(c.t.Context(), metav1.ListOptions{})).Items
}

func TestControllersBackOffFromAPolicyThatUndoesTheirWork(t *testing.T) {
	const other, relabel = `"other"`, "/metadata/labels/app"
	deployment := workload("Deployment", "replicas: 1")
	for name, test := range map[string]struct{ object, operation, resource, path, value, about, field string }{
		"a Deployment's Pods": {deployment, "CREATE", "pods", relabel, other, "ReplicaSet", "metadata.labels.app in pods"},
		"many Pods":           {workload("ReplicaSet", "replicas: 30"), "CREATE", "pods", relabel, other, "ReplicaSet", "metadata.labels.app"},
		"ReplicaSets": {
			deployment, "CREATE", "replicasets", "/spec/template/spec/containers/0/image", other, "Deployment", "spec.template.spec.containers",
		},
		"a ReplicationController's Pods": {
			"{apiVersion: v1, kind: ReplicationController, metadata: {name: web}, spec: {template: {" + webPod + "}}}",
			"CREATE", "pods", relabel, other, "ReplicationController", "metadata.labels.app",
		},
		"a DaemonSet's Pods": {workload("DaemonSet", ""), "CREATE", "pods", relabel, other, "DaemonSet", "metadata.labels.app"},
		"a DaemonSet's revision labels": {
			workload("DaemonSet", ""), "CREATE", "pods", "/metadata/labels", `{"app": "web"}`, "DaemonSet", "controller-revision-hash",
		},
		"a StatefulSet's revision label": {
			workload("StatefulSet", ""), "CREATE", "pods", "/metadata/labels/controller-revision-hash", other,
			"StatefulSet", "controller-revision-hash",
		},
		"ControllerRevisions": {
			workload("StatefulSet", ""), "CREATE", "controllerrevisions", "/data/spec/template/spec/hostname", other,
			"StatefulSet", "controllerrevisions",
		},
		"a Job's Pods": {
			strings.Replace(job(""), "0s", "1h", 1), "CREATE", "pods", "/metadata/labels", `{"app": "other"}`, "Job", "metadata.labels",
		},
		"owner references":     {deployment, "'*'", "pods", "/metadata/ownerReferences", "[]", "ReplicaSet", "metadata.ownerReferences"},
		"a later status write": {deployment, "UPDATE", "pods/status", "/status/phase", `"Failed"`, "ReplicaSet", "status.phase in pods/status"},
		"EndpointSlices":       {webService, "CREATE", "endpointslices", "/addressType", `"IPv6"`, "Service", "addressType"},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			c.rewrite(test.operation, test.resource, test.path, test.value)
			c.apply("%s", test.object)
			c.Settle()
			c.expectLoop(test.about, test.field)
			if pods := len(c.pods()); pods > 80 {
				t.Errorf("there are %d Pods", pods)
			}
		})
	}
}

func TestAControllerBacksOffFromAnUpdateThatNeverSticks(t *testing.T) {
	c := start(t)
	c.rewrite("UPDATE", "configmaps", "/data", `{"ca.crt": oldObject.metadata.resourceVersion}`)
	configMaps := c.CoreV1().ConfigMaps("default")
	clustertest.Must(configMaps.Patch(t.Context(), "kube-root-ca.crt", types.MergePatchType, []byte("{}"), metav1.PatchOptions{}))
	c.Settle()
	c.expectLoop("ConfigMap", "update configmaps")
}

func TestARunawayIsLoggedSlowsDownAndEndsWithItsWebhook(t *testing.T) {
	var log strings.Builder
	c := cluster{clustertest.Start(t, kinship.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn})))), t}
	hook := serve(t, func(w http.ResponseWriter, req *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(req.Body).Decode(&review) != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: ptr.To(admissionv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op": "add", "path": "/metadata/labels/app", "value": "hunter2"}]`),
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	})
	c.apply(`{apiVersion: %s, kind: MutatingWebhookConfiguration, metadata: {name: only}, webhooks: [{name: relabel.example.com,
		admissionReviewVersions: [v1], sideEffects: None, rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}],
		clientConfig: {%s}}]}`, admissionAPI, hook.byURL())
	c.apply("%s", workload("Deployment", "replicas: 1"))
	c.Settle()
	before := len(c.pods())
	for range 63 {
		c.Advance(time.Second)
	}
	if more := len(c.pods()) - before; more != 6 {
		t.Errorf("%d more Pods, want one after each of 1, 2, 4, 8, 16 and 32 s", more)
	}

	expect(t, c.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(t.Context(), "only", metav1.DeleteOptions{}), "")
	c.Advance(time.Minute)
	status := clustertest.Must(c.AppsV1().Deployments("default").Get(t.Context(), "web", metav1.GetOptions{})).Status
	if status.AvailableReplicas != 1 || len(status.Conditions) != 2 {
		t.Errorf("the Deployment has not recovered: %+v", status)
	}
	expect(t, c.Stop(), "")
	const why = "a MutatingAdmissionWebhook changes metadata.labels.app in pods"
	if got := log.String(); strings.Count(got, why) != 1 || strings.Contains(got, "hunter2") {
		t.Errorf("the log is %q", got)
	}
}

// The clock stands still here, so any back-off would leave the work undone.
func TestHarmlessRewritesSlowNothing(t *testing.T) {
	c := start(t)
	// Every write is rewritten, each time to something new.
	c.rewrite("'*'", "pods, pods/status, replicasets, replicasets/status, endpointslices, endpoints, controllerrevisions",
		"/metadata/generateName", `"x" + (oldObject == null ? "" : oldObject.metadata.resourceVersion) + "-"`)
	c.apply(webService)
	c.apply("%s", job("completions: 40"))
	c.Settle()
	if got := clustertest.Must(c.BatchV1().Jobs("default").Get(t.Context(), "web", metav1.GetOptions{})).Status.Succeeded; got != 40 {
		t.Errorf("%d of the Job's Pods succeeded, want 40", got)
	}

	for _, spec := range []string{"replicas: 40", "replicas: 1"} {
		for _, image := range []string{"main:1", "main:2"} {
			deployment := workload("Deployment", spec+", strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}")
			c.apply("%s", strings.Replace(deployment, "main:1", image, 1))
			c.Settle()
		}
	}
	c.apply("%s", strings.ReplaceAll(workload("StatefulSet", "replicas: 1"), "web", "db"))
	for range 30 {
		c.Settle()
		running := metav1.ListOptions{FieldSelector: "status.phase=Running"}
		if got := len(clustertest.Must(c.CoreV1().Pods("default").List(t.Context(), running)).Items); got != 2 {
			t.Fatalf("%d Pods run, want 2", got)
		}
		expect(t, c.CoreV1().Pods("default").DeleteCollection(t.Context(), metav1.DeleteOptions{}, running), "")
	}
	if loops := c.loops(); len(loops) > 0 {
		t.Errorf("taken for runaways: %q", loops)
	}
}
