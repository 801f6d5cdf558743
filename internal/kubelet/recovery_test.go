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
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

func TestPodsThatACrashLeftHalfRemovedGo(t *testing.T) {
	now, config := metav1.Now(), controlplane.DefaultConfig()
	host := kubelet.New(release.Release{}, "node-1", 1, now)
	host.UID = "node-1"
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "default", UID: "default"}}
	config.Contents.Objects = []catalog.Object{host, namespace}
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
	allPods := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Pods("")
	for _, pod := range clustertest.Must(allPods.List(t.Context(), metav1.ListOptions{})).Items {
		t.Errorf("the Pod %s is left", pod.Name)
	}
}

func TestInheritedPodIsNotAdmittedAgain(t *testing.T) {
	now, config := metav1.Now(), controlplane.DefaultConfig()
	host := kubelet.New(release.Release{}, "node-1", 1, now)
	host.UID = "node-1"
	const sysctls = "securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}"
	old := kubelettest.Decode[corev1.Pod](`metadata: {name: old, namespace: default, uid: old}, status: {phase: Running},
		spec: {nodeName: node-1, nodeSelector: {label: removed}, restartPolicy: Always, containers: [{name: app, image: app}], ` + sysctls + "}")
	config.Contents.Objects = []catalog.Object{host, old, kubelettest.Decode[corev1.Namespace]("metadata: {name: default, uid: default}")}
	for _, obj := range config.Contents.Objects {
		obj.GetObjectKind().SetGroupVersionKind(catalog.Of(obj).GVK())
	}
	cluster := clustertest.Must(controlplane.Start(t.Context(), config))
	defer func() { _ = cluster.Stop() }()
	api := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Pods("default")
	replacement := kubelettest.Decode[corev1.Pod]("metadata: {name: new}, spec: {containers: [{name: app, image: app}], " + sysctls + "}")
	clustertest.Must(api.Create(t.Context(), replacement, metav1.CreateOptions{}))
	if err := cluster.Settle(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"old", "new"} {
		if status := clustertest.Must(api.Get(t.Context(), name, metav1.GetOptions{})).Status; status.Phase != corev1.PodRunning {
			t.Errorf("the Pod %s is %s: %s", name, status.Phase, status.Message)
		}
	}
}
