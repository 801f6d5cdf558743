package storageprotection_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestAClaimSaysSinceWhenItIsUnused(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers("pvc-protection"))
	claims, pods := c.CoreV1().PersistentVolumeClaims("default"), c.CoreV1().Pods("default")
	expect := func(reason string) {
		t.Helper()
		changed := c.Clock.Now()
		c.Advance(time.Hour)
		got := clustertest.Must(claims.Get(t.Context(), "data", metav1.GetOptions{})).Status.Conditions
		if len(got) != 1 || got[0].Reason != reason || !got[0].LastTransitionTime.Time.Equal(changed) {
			t.Errorf("the conditions are %v, want %s since %v", got, reason, changed)
		}
	}
	clustertest.Must(claims.Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
		},
	}, metav1.CreateOptions{}))
	expect("NoPodsUsingPVC")

	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}
	pod := clustertest.Must(pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "unscheduled"},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "c", Image: "a"}}, Volumes: []corev1.Volume{{Name: "v", VolumeSource: source}},
		},
	}, metav1.CreateOptions{}))
	expect("PodUsingPVC")

	pod.Status.Phase = corev1.PodFailed
	clustertest.Must(pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{}))
	expect("NoPodsUsingPVC")
}
