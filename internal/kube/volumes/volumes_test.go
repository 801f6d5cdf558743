package volumes_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/volumes"
)

func TestHoldsClaim(t *testing.T) {
	named := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "web-data"}}
	ephemeral := corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}
	deleted := func(grace int64) func(*corev1.Pod) {
		return func(pod *corev1.Pod) { pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = &metav1.Time{}, &grace }
	}
	owners := []metav1.OwnerReference{{UID: "web", Controller: ptr.To(true)}}
	claim := &metav1.ObjectMeta{Namespace: "shop", Name: "web-data", OwnerReferences: owners}
	for name, tc := range map[string]struct {
		source corev1.VolumeSource
		change func(*corev1.Pod)
		holds  bool
	}{
		"finished":             {named, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }, true},
		"stopped":              {named, deleted(0), true},
		"unscheduled":          {named, func(pod *corev1.Pod) { pod.Spec.NodeName = "" }, false},
		"other namespace":      {named, func(pod *corev1.Pod) { pod.Namespace = "bank" }, false},
		"ephemeral, stopping":  {ephemeral, deleted(30), true},
		"ephemeral, stopped":   {ephemeral, deleted(0), false},
		"ephemeral, recreated": {ephemeral, func(pod *corev1.Pod) { pod.UID = "other" }, false},
	} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "web"},
			Spec:       corev1.PodSpec{NodeName: "node-1", Volumes: []corev1.Volume{{Name: "data", VolumeSource: tc.source}}},
		}
		tc.change(pod)
		if got := volumes.HoldsClaim(pod, claim); got != tc.holds {
			t.Errorf("%s: holds = %t", name, got)
		}
	}
}

func TestReclaim(t *testing.T) {
	for _, tc := range []struct {
		policy            corev1.PersistentVolumeReclaimPolicy
		path, provisioner string
		want              volumes.Fate
	}{
		{"Retain", "/tmp/data", "example.com", volumes.Retained},
		{"Delete", "/tmp/data", "", volumes.Deleted},
		{"Delete", "/tmp/", "", volumes.Failed},
		{"Delete", "/srv/data", "example.com", volumes.LeftToProvisioner},
		{"Delete", "", "", volumes.Failed},
		{"Recycle", "/srv/data", "", volumes.Recycled},
		{"Recycle", "", "", volumes.Failed},
	} {
		volume := &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{PersistentVolumeReclaimPolicy: tc.policy}}
		volume.Annotations = map[string]string{"pv.kubernetes.io/provisioned-by": tc.provisioner}
		if tc.path != "" {
			volume.Spec.HostPath = &corev1.HostPathVolumeSource{Path: tc.path}
		}
		if fate, failure := volumes.Reclaim(volume); fate != tc.want || (failure != "") != (fate == volumes.Failed) {
			t.Errorf("%+v: got fate %d, %q", tc, fate, failure)
		}
	}
}

func TestDefaultClassIsTheNewestAndThenTheFirst(t *testing.T) {
	class := func(name string, created int64, isDefault string) *storagev1.StorageClass {
		return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{
			Name: name, CreationTimestamp: metav1.Unix(created, 0), Annotations: map[string]string{volumes.DefaultClassAnnotation: isDefault},
		}}
	}
	classes := []*storagev1.StorageClass{
		class("d", 2, "true"), class("e", 3, "false"), class("b", 2, "true"), class("a", 1, "true"), class("c", 2, "true"),
	}
	if got := volumes.DefaultClass(classes); got != "b" {
		t.Errorf("the default class is %q, want b", got)
	}
}
