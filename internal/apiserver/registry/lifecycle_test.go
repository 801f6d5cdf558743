package registry_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestCreatesThatRaceANamespacesDeletionLeaveNothing(t *testing.T) {
	c := clustertest.Start(t)
	for round := range 20 {
		name := fmt.Sprint("racing-", round)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		clustertest.Must(c.CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{}))
		maps := c.CoreV1().ConfigMaps(name)
		var writing, begun sync.WaitGroup
		for writer := range 6 {
			begun.Add(1)
			writing.Go(func() {
				var err error
				for i := 0; err == nil; i++ {
					if object := fmt.Sprint("m-", writer, "-", i); writer%2 == 0 {
						_, err = maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: object}}, metav1.CreateOptions{})
					} else {
						_, err = maps.Apply(t.Context(), applycorev1.ConfigMap(object, name), metav1.ApplyOptions{FieldManager: "racer"})
					}
					if i == 0 {
						begun.Done()
					}
				}
				if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && !apierrors.IsNotFound(err) {
					t.Error(err)
				}
			})
		}
		begun.Wait()
		if err := c.CoreV1().Namespaces().Delete(t.Context(), name, metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		writing.Wait()
		c.Settle()
		_, err := c.CoreV1().Namespaces().Get(t.Context(), name, metav1.GetOptions{})
		if left := clustertest.Must(maps.List(t.Context(), metav1.ListOptions{})).Items; len(left) > 0 || !apierrors.IsNotFound(err) {
			t.Fatalf("%d objects are left, and the namespace gives %v", len(left), err)
		}
	}
}

func TestTimestampsFollowTheClustersClock(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers())
	start, pods := c.Clock.Now(), c.CoreV1().Pods("default")
	pod := clustertest.Must(pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "p", Finalizers: []string{"example.com/hold"}},
		Spec:       corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}, metav1.CreateOptions{}))
	if !pod.CreationTimestamp.Time.Equal(start) {
		t.Errorf("created at %v, want %v", pod.CreationTimestamp, start)
	}
	for _, step := range []struct{ wait, grace, wantAt, wantGrace int64 }{
		{wait: 100, grace: 60, wantAt: 160, wantGrace: 60},
		{wait: 10, grace: 90, wantAt: 160, wantGrace: 60},
		{wait: 0, grace: 30, wantAt: 130, wantGrace: 30},
		{wait: 10, grace: 5, wantAt: 120, wantGrace: 1},
	} {
		c.Advance(time.Duration(step.wait) * time.Second)
		if err := pods.Delete(t.Context(), "p", metav1.DeleteOptions{GracePeriodSeconds: &step.grace}); err != nil {
			t.Fatal(err)
		}
		pod = clustertest.Must(pods.Get(t.Context(), "p", metav1.GetOptions{}))
		if at := pod.DeletionTimestamp.Unix() - start.Unix(); at != step.wantAt || *pod.DeletionGracePeriodSeconds != step.wantGrace {
			t.Errorf("%+v: due at %d with grace %d", step, at, *pod.DeletionGracePeriodSeconds)
		}
	}
}

func TestEventsExpireByTheClustersClock(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers())
	events := c.CoreV1().Events("default")
	clustertest.Must(events.Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "e"}, InvolvedObject: corev1.ObjectReference{Namespace: "default"},
	}, metav1.CreateOptions{}))
	c.Advance(59 * time.Minute)
	clustertest.Must(events.Get(t.Context(), "e", metav1.GetOptions{}))
	c.Advance(2 * time.Minute)
	if _, err := events.Get(t.Context(), "e", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after an hour: %v", err)
	}
}

func TestANamespaceGoesWithTheEventThatHeldIt(t *testing.T) {
	c := clustertest.Start(t)
	namespaces, events := c.CoreV1().Namespaces(), c.CoreV1().Events("held")
	clustertest.Must(namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "held"}}, metav1.CreateOptions{}))
	clustertest.Must(events.Create(t.Context(), &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "e", Finalizers: []string{"example.com/hold"}},
		InvolvedObject: corev1.ObjectReference{Namespace: "held"},
	}, metav1.CreateOptions{}))
	if err := namespaces.Delete(t.Context(), "held", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Settle()
	conditions := fmt.Sprint(clustertest.Must(namespaces.Get(t.Context(), "held", metav1.GetOptions{})).Status.Conditions)
	if !strings.Contains(conditions, "events. has 1 resource instances, events.events.k8s.io has 1 resource instances") {
		t.Errorf("conditions: %s", conditions)
	}
	clustertest.Must(events.Patch(t.Context(), "e", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}))
	c.Settle()
	if _, err := namespaces.Get(t.Context(), "held", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the namespace: %v", err)
	}
}
