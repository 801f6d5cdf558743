package kubelet_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

// The scenarios in test/node compare each reason for a rejection with a real kubelet's.

func TestRejectedPodsAreReplacedAtAFallingRate(t *testing.T) {
	c := kubelettest.Start(t)
	set := kubelettest.Decode[appsv1.ReplicaSet](`metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {os: {name: windows}, containers: [{name: app, image: 'app:1'}]}}}`)
	c.Settled(c.AppsV1().ReplicaSets("default").Create(t.Context(), set, metav1.CreateOptions{}))
	for _, step := range []struct {
		wait   time.Duration
		failed int
	}{{0, 10}, {time.Second, 20}, {time.Second, 20}, {time.Second, 30}, {4 * time.Second, 40}} {
		c.Advance(step.wait)
		failed := clustertest.Must(c.Pods.List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Failed"})).Items
		if len(failed) != step.failed {
			t.Fatalf("%d Pods have failed, want %d", len(failed), step.failed)
		}
	}
}

func TestNodeCanAllowUnsafeSysctls(t *testing.T) {
	c := kubelettest.Start(t)
	c.PatchNode("node-1", "metadata: {annotations: {kinship.dev/allowed-unsafe-sysctls: 'kernel.sem, net.core.*'}}")
	const sysctls = ", securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}, {name: kernel.sem, value: '1'}]}"
	c.Run("allowed", "", "nodeName: node-1"+sysctls)
	c.Expect("allowed", "Running ready app=running")
	c.Run("forbidden", "", "nodeName: node-2"+sysctls)
	c.ExpectEvent("forbidden", "SysctlForbidden", "net.core.somaxconn")
}

func TestNodeCountsResizedAndFinishedPods(t *testing.T) {
	c := kubelettest.Start(t)
	withCPU := func(amount string) string {
		return "containers: [{name: app, image: 'app:1', resources: {requests: {cpu: " + amount + "}}}]"
	}
	c.Run("first", "run-time=1m", "nodeName: node-1, restartPolicy: Never, "+withCPU("1"))
	c.PatchPod("first", "spec: {"+withCPU("60")+"}", "resize")
	c.Run("second", "", "nodeName: node-1, "+withCPU("5"))
	c.ExpectEvent("second", "OutOfcpu", "requested: 5000, used: 60000, capacity: 64000")
	c.Advance(time.Minute)
	c.Run("third", "", "nodeName: node-1, "+withCPU("64"))
	c.Expect("third", "Running ready app=running")
}

func TestNodeWithNoStatusRunsPods(t *testing.T) {
	c := kubelettest.Start(t)
	c.Settled(c.CoreV1().Nodes().Create(t.Context(), kubelettest.Decode[corev1.Node]("metadata: {name: bare}"), metav1.CreateOptions{}))
	c.Run("web", "", "nodeName: bare, containers: [{name: app, image: 'app:1', resources: {requests: {cpu: 1}}}]")
	c.Expect("web", "Running ready app=running")
}
