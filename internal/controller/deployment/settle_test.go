package deployment_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
)

func (f *fixture) activePod() *corev1.Pod {
	f.t.Helper()
	for _, pod := range clustertest.Must(f.CoreV1().Pods("default").List(f.t.Context(), metav1.ListOptions{})).Items {
		if pods.IsActive(&pod) {
			return &pod
		}
	}
	f.t.Fatal("no Pod is active")
	return nil
}

// On Kubernetes, only rate limits slow these loops.
func TestPodsThatCannotLastAreReplacedOnceASecond(t *testing.T) {
	for name, template := range map[string]string{
		"bound to a tainted node": "spec: {nodeName: node-1}",
		"tolerating for no time": "spec: {nodeSelector: {kubernetes.io/hostname: node-1}, " +
			"tolerations: [{key: out, effect: NoExecute, tolerationSeconds: 0}]}",
		"ending at once": "metadata: {annotations: {kinship.dev/run-time: 0s}}, " +
			"spec: {containers: [{name: web, image: web, restartPolicy: Never}]}",
		"failing to initialize": "metadata: {annotations: {kinship.dev/init-exit-code: '1'}}, " +
			"spec: {initContainers: [{name: init, image: init, restartPolicy: Never}]}",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			taint := []byte(`{"spec":{"taints":[{"key":"out","effect":"NoExecute"}]}}`)
			clustertest.Must(f.CoreV1().Nodes().Patch(t.Context(), "node-1", types.MergePatchType, taint, metav1.PatchOptions{}))
			first := f.create("template: {" + template + "}").activePod()
			f.Advance(time.Second)
			if f.activePod().UID == first.UID {
				t.Errorf("%s was not replaced", first.Name)
			}
		})
	}
}

func TestSelectorOnTheTemplateHashIsReported(t *testing.T) {
	const hashLabel = "{pod-template-hash: copied}"
	f := newFixture(t).create("selector: {matchLabels: " + hashLabel + "}, template: {metadata: {labels: " + hashLabel + "}}")
	f.wantProgress("False ReplicaSetCreateError")
	f.wantSets("")
	f.Advance(time.Hour)
	f.wantProgress("False ReplicaSetCreateError")
}
