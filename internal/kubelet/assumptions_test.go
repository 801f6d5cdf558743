package kubelet_test

import (
	"context"
	"io"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const (
	mountsSecret = `volumes: [{name: tls, secret: {secretName: tls}}],
		containers: [{name: app, image: 'app:1', volumeMounts: [{name: tls, mountPath: /tls}]}]`
	readsSecret = "containers: [{name: app, image: 'app:1', env: [{name: KEY, valueFrom: {secretKeyRef: {name: auth, key: key}}}]}]"
	task        = "restartPolicy: Never, containers: [{name: app, image: 'app:1'}]"
)

func runJob(t *testing.T, c *kubelettest.Cluster, metadata string) *batchv1.Job {
	job := kubelettest.Decode[batchv1.Job]("metadata: {" + metadata + "}, spec: {backoffLimit: 0, template: {spec: {" + task + "}}}")
	c.Settled(c.BatchV1().Jobs("default").Create(t.Context(), job, metav1.CreateOptions{}))
	return clustertest.Must(c.BatchV1().Jobs("default").Get(t.Context(), job.Name, metav1.GetOptions{}))
}

func TestAMissingSecretIsBlamedOnSimulationOnceAJobHasRun(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("server", "", mountsSecret)
	for _, event := range clustertest.Must(c.CoreV1().Events("").List(t.Context(), metav1.ListOptions{})).Items {
		if event.Reason == "Simulated" {
			t.Errorf("no Pod could have made the Secret, but: %s", event.Message)
		}
	}
	runJob(t, c, "name: make-certificate")
	c.Expect("server", "Pending app=ContainerCreating")
	c.ExpectEvent("server", "Simulated", `secret "tls" not found; Pods such as make-certificate-`)
}

func TestAssumedPodsStartWithoutTheirSecrets(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithAssumePodsWork())
	for name, spec := range map[string]string{"tls": mountsSecret, "auth": readsSecret} {
		c.Run(name, "", spec)
		c.Expect(name, "Running ready app=running")
		c.ExpectEvent(name, "Simulated", `secret "`+name+`" not found; the Pod starts anyway`)
	}
}

func TestAHelmTestFailsUnlessItIsScripted(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithAssumePodsWork())
	for name, test := range map[string]struct{ annotations, want string }{
		"test":     {"helm.sh/hook: test", "Failed app=1"},
		"listed":   {"helm.sh/hook: 'post-install, test-success'", "Failed app=1"},
		"scripted": {"helm.sh/hook: test, kinship.dev/exit-code: '0'", "Succeeded app=0"},
		"hook":     {"helm.sh/hook: pre-install", "Succeeded app=0"},
	} {
		pod := kubelettest.Decode[corev1.Pod]("metadata: {name: " + name + ", annotations: {" + test.annotations + "}}, spec: {" + task + "}")
		c.Settled(c.Pods.Create(t.Context(), pod, metav1.CreateOptions{}))
		c.Expect(name, test.want)
	}
	if log := logOf(t.Context(), c, "test", corev1.PodLogOptions{}); !strings.Contains(log, "this Helm test was not run") {
		t.Errorf("the test's log is %q", log)
	}
	if job := runJob(t, c, "name: job, annotations: {helm.sh/hook: test}"); job.Status.Failed != 1 {
		t.Errorf("a test Job ended with %+v", job.Status)
	}
}

// logOf returns a Pod's log, or the error.
func logOf(ctx context.Context, c *kubelettest.Cluster, name string, options corev1.PodLogOptions) string {
	result := c.Pods.GetLogs(name, &options).Do(ctx)
	if err := result.Error(); err != nil {
		return err.Error()
	}
	return string(clustertest.Must(result.Raw()))
}

func TestASimulatedContainerLogsOneLine(t *testing.T) {
	const line = "kinship: container app is simulated, and runs no program\n"
	c := kubelettest.Start(t)
	c.Run("server", "", "")
	c.Run("waiting", "image-pull=fail", "")
	c.Run("unscheduled", "", "nodeSelector: {absent: label}")
	for _, test := range []struct {
		pod     string
		options corev1.PodLogOptions
		want    string
	}{
		{"server", corev1.PodLogOptions{}, line},
		{"server", corev1.PodLogOptions{Timestamps: true, SinceSeconds: new(int64(1))}, "2030-01-01T00:00:00.000000000Z " + line},
		{"server", corev1.PodLogOptions{TailLines: new(int64(0))}, ""},
		{"server", corev1.PodLogOptions{LimitBytes: new(int64(7))}, "kinship"},
		{"server", corev1.PodLogOptions{Previous: true}, `previous terminated container "app" in pod "server" not found`},
		{"waiting", corev1.PodLogOptions{}, `container "app" in pod "waiting" is waiting to start: ImagePullBackOff`},
		{"unscheduled", corev1.PodLogOptions{}, ""},
	} {
		if got := logOf(t.Context(), c, test.pod, test.options); got != test.want {
			t.Errorf("the log of %s with %v is %q, want %q", test.pod, &test.options, got, test.want)
		}
	}

	stream := clustertest.Must(c.Pods.GetLogs("server", &corev1.PodLogOptions{Follow: true}).Stream(t.Context()))
	defer stream.Close()
	c.Delete("server")
	if got := string(clustertest.Must(io.ReadAll(stream))); got != line {
		t.Errorf("the followed log is %q", got)
	}
}
