package scheduler_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

func TestNewRoomGoesByPriorityWithNoPreemption(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(0))
	addHighPriority(t, c)
	replicate(t, c, "web", 110, "")
	replicate(t, c, "urgent", 10, "priorityClassName: high")
	addNode(t, c, "mine", "")
	if got := podsByNode(t, c, "urgent")["mine"]; got != 10 {
		t.Errorf("%d Pods of high priority have a node, want 10", got)
	}
	preempted := clustertest.Must(c.CoreV1().Events("").List(t.Context(), metav1.ListOptions{FieldSelector: "reason=Preempted"}))
	if len(preempted.Items) > 0 {
		t.Errorf("%d Pods were placed too early, and preempted", len(preempted.Items))
	}
}

func TestNamespaceLabelIsNoticedLate(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(1))
	c.Run("cache", "", "")
	c.Run("web", "", "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, "+
		"labelSelector: {matchLabels: {app: cache}}, namespaceSelector: {matchLabels: {team: a}}}]}}")
	label := []byte(`{"metadata": {"labels": {"team": "a"}}}`)
	c.Settled(c.CoreV1().Namespaces().Patch(t.Context(), "default", types.MergePatchType, label, metav1.PatchOptions{}))
	expectNode(t, c, "web", "")
	c.Advance(5 * time.Minute)
	expectNode(t, c, "web", "node-1")
}
