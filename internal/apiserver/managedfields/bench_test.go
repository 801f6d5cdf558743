package managedfields

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

func ownedMetadata() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		GenerateName: "web-5d8f7c9b6d-", Namespace: "default", Labels: map[string]string{"app": "web", "pod-template-hash": "5d8f7c9b6d"},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web-5d8f7c9b6d", UID: "0b9f5a52-7f0c-4a55-9c1e-3f6f1d2c8e47", Controller: new(true),
		}},
	}
}

func replicaPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: ownedMetadata(), Spec: corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "web", Image: "web:1", ImagePullPolicy: corev1.PullIfNotPresent,
			TerminationMessagePath: corev1.TerminationMessagePathDefault, TerminationMessagePolicy: corev1.TerminationMessageReadFile,
			Ports:     []corev1.ContainerPort{{ContainerPort: 80, Protocol: corev1.ProtocolTCP}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
		}},
		DNSPolicy: corev1.DNSClusterFirst, RestartPolicy: corev1.RestartPolicyAlways, SchedulerName: corev1.DefaultSchedulerName,
		EnableServiceLinks: new(true), SecurityContext: &corev1.PodSecurityContext{}, TerminationGracePeriodSeconds: new(int64(30)),
	}}
}

func runningStatus() corev1.PodStatus {
	now := metav1.Now()
	status := corev1.PodStatus{
		Phase: corev1.PodRunning, StartTime: &now,
		HostIP: "10.0.0.1", HostIPs: []corev1.HostIP{{IP: "10.0.0.1"}}, PodIP: "10.1.0.7", PodIPs: []corev1.PodIP{{IP: "10.1.0.7"}},
		ContainerStatuses: []corev1.ContainerStatus{
			{Name: "web", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}},
		},
	}
	conditions := []corev1.PodConditionType{
		corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	}
	for _, name := range conditions {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: name, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	return status
}

func BenchmarkUpdate(b *testing.B) {
	pods, statuses := newPair(b, catalog.For[*corev1.Pod](), "", "status"), newPair(b, catalog.For[*corev1.Pod](), "status", "spec")
	pending := pods.library.UpdateNoErrors(&corev1.Pod{}, replicaPod(), "controller").(*corev1.Pod)
	running := pending.DeepCopy()
	running.Status = runningStatus()

	configMaps := newPair(b, catalog.For[*corev1.ConfigMap](), "", "status")
	owned := &corev1.ConfigMap{ObjectMeta: ownedMetadata(), Data: map[string]string{"key": "value"}}
	configMaps.library.UpdateNoErrors(&corev1.ConfigMap{}, owned, "client")
	orphan := owned.DeepCopy()
	orphan.OwnerReferences = nil

	for _, c := range []struct {
		name string
		pair
		live, obj catalog.Object
	}{
		{"PodCreate", pods, &corev1.Pod{}, replicaPod()},
		{"PodStatus", statuses, pending, running},
		{"Orphan", configMaps, owned, orphan},
	} {
		b.Run(c.name+"/updater", func(b *testing.B) {
			for b.Loop() {
				if c.obj.SetManagedFields(nil); !c.updater.Update(c.live, c.obj, "writer") {
					b.Fatal("declined")
				}
			}
		})
		b.Run(c.name+"/library", func(b *testing.B) {
			for b.Loop() {
				c.obj.SetManagedFields(nil)
				c.library.UpdateNoErrors(c.live, c.obj, "writer")
			}
		})
	}
}
