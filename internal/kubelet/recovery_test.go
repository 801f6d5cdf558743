package kubelet_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kubelet"
)

func TestPodsThatACrashLeftHalfRemovedGo(t *testing.T) {
	now, config := metav1.Now(), controlplane.DefaultConfig()
	host := kubelet.New("node-1", 1, now)
	host.UID = "node-1"
	config.Contents.Objects = []catalog.Object{host, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "default"}}}
	for name, nodeName := range map[string]string{"placed": "node-1", "unplaced": ""} {
		config.Contents.Objects = append(config.Contents.Objects, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: name, UID: types.UID(name), DeletionTimestamp: &now, DeletionGracePeriodSeconds: new(int64(0)),
			},
			Spec:   corev1.PodSpec{NodeName: nodeName, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
			Status: corev1.PodStatus{Phase: corev1.PodSucceeded},
		})
	}
	for _, obj := range config.Contents.Objects {
		obj.GetObjectKind().SetGroupVersionKind(catalog.Of(obj).GVK())
	}
	cluster := clustertest.Must(controlplane.Start(t.Context(), config))
	defer func() { _ = cluster.Stop() }()
	for _, pod := range clustertest.Must(kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})).Items {
		t.Errorf("the Pod %s is left", pod.Name)
	}
}
