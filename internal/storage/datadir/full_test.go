package datadir

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/etcd"
)

const smallQuota = 1 << 20

func isFull(err error) bool { return err != nil && strings.Contains(err.Error(), "the store is full") }

func (c cluster) createSecret(t *testing.T) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "s-"}}
	_, err := c.CoreV1().Secrets("default").Create(t.Context(), secret, metav1.CreateOptions{})
	return err
}

// startFull returns a cluster whose Deployment web, in the namespace big, takes about twice the quota.
func startFull(t *testing.T) cluster {
	path, labels := t.TempDir(), map[string]string{"app": "web"}
	d := mustOpen(t, path)
	c := startCluster(t, d.Location())
	must(c.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "big"}}, metav1.CreateOptions{}))
	check(t, c.Settle(t.Context()))
	must(c.AppsV1().Deployments("big").Create(t.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(40)), Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{"ballast": strings.Repeat("x", smallQuota/20)}},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "i"}}},
			},
		},
	}, metav1.CreateOptions{}))
	check(t, errors.Join(c.Settle(t.Context()), c.Stop(), d.Close()))

	d = must(Open(t.Context(), path, smallQuota))
	c = startCluster(t, d.Location())
	t.Cleanup(func() { check(t, errors.Join(c.Stop(), d.Close())) })
	if err := c.createSecret(t); !isFull(err) {
		t.Fatalf("a create in a full store got %v", err)
	}
	return c
}

func TestAFullFolderFinishesTheDeleteThatFreesIt(t *testing.T) {
	deleteWeb := func(policy metav1.DeletionPropagation) func(*testing.T, cluster) error {
		return func(t *testing.T, c cluster) error {
			return c.AppsV1().Deployments("big").Delete(t.Context(), "web", metav1.DeleteOptions{PropagationPolicy: &policy})
		}
	}
	for name, free := range map[string]func(*testing.T, cluster) error{
		"background": deleteWeb(metav1.DeletePropagationBackground),
		"foreground": deleteWeb(metav1.DeletePropagationForeground),
		"namespace": func(t *testing.T, c cluster) error {
			return c.CoreV1().Namespaces().Delete(t.Context(), "big", metav1.DeleteOptions{})
		},
		"orphan, then the rest": func(t *testing.T, c cluster) error {
			return errors.Join(deleteWeb(metav1.DeletePropagationOrphan)(t, c), c.Settle(t.Context()),
				c.AppsV1().ReplicaSets("big").DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := startFull(t)
			grow := []byte(`{"metadata": {"annotations": {"more": "text"}}}`)
			if _, err := c.AppsV1().Deployments("big").Patch(t.Context(), "web", types.MergePatchType, grow, metav1.PatchOptions{}); !isFull(err) {
				t.Errorf("an update that adds to an object got %v", err)
			}
			check(t, free(t, c))
			await(t, func() bool {
				return len(must(c.CoreV1().Pods("big").List(t.Context(), metav1.ListOptions{Limit: 1})).Items) == 0 &&
					len(must(c.AppsV1().Deployments("big").List(t.Context(), metav1.ListOptions{})).Items) == 0
			})
			await(t, func() bool { return c.createSecret(t) == nil })
		})
	}
}

func TestHistoryAloneDoesNotKeepAFolderFull(t *testing.T) {
	d := must(Open(t.Context(), t.TempDir(), smallQuota))
	defer func() { check(t, d.Close()) }()
	for range 2 {
		await(t, func() bool {
			must(d.member.client.Put(t.Context(), "key", strings.Repeat("x", smallQuota/10)))
			d.member.server.Backend().ForceCommit()
			return d.quota.Full()
		})
		await(t, func() bool { return !d.quota.Full() })
	}
}

// setAlarm makes etcd act as it does at its own quota, or stop doing so.
func setAlarm(t *testing.T, d *Dir, action etcdserverpb.AlarmRequest_AlarmAction) {
	must(d.member.server.Alarm(t.Context(), &etcdserverpb.AlarmRequest{
		Action: action, MemberID: uint64(d.member.server.MemberID()), Alarm: etcdserverpb.AlarmType_NOSPACE,
	}))
}

func TestAFolderWithEtcdsAlarmTakesWritesAgain(t *testing.T) {
	path := t.TempDir()
	d := mustOpen(t, path)
	setAlarm(t, d, etcdserverpb.AlarmRequest_ACTIVATE)
	check(t, d.Close())
	d = mustOpen(t, path)
	must(d.member.client.Put(t.Context(), "key", "value"))
	check(t, d.Close())
}

func TestAFullSharedEtcdTakesRemovals(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	location := &etcd.Location{Client: d.member.client, Prefix: "/shared", Shared: true}
	first, second := startCluster(t, location), startCluster(t, location)
	defer func() { _, _ = first.Stop(), second.Stop() }()
	const count = 30
	for i := range count {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("c", i)}}
		must(first.CoreV1().ConfigMaps("default").Create(t.Context(), object, metav1.CreateOptions{}))
	}
	must(d.member.client.Put(t.Context(), "/another-program", ""))
	setAlarm(t, d, etcdserverpb.AlarmRequest_ACTIVATE)
	if err := first.createSecret(t); !isFull(err) {
		t.Fatalf("a create in a full etcd got %v", err)
	}
	for i := range count {
		name := fmt.Sprint("c", i)
		check(t, first.CoreV1().ConfigMaps("default").Delete(t.Context(), name, metav1.DeleteOptions{}))
		if i == count/2 {
			must(d.member.client.Delete(t.Context(), "/another-program"))
		}
		if _, err := second.CoreV1().ConfigMaps("default").Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			t.Fatalf("the other replica still has %s: %v", name, err)
		}
		first, second = second, first
	}
	setAlarm(t, d, etcdserverpb.AlarmRequest_DEACTIVATE)
	check(t, errors.Join(first.createSecret(t), second.createSecret(t)))
}

func TestAPrefixAmongAnotherClustersObjectsIsRefused(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	check(t, startCluster(t, &etcd.Location{Client: d.member.client, Prefix: "/a", Shared: true}).Stop())
	config := controlplane.DefaultConfig()
	config.Etcd = &etcd.Location{Client: d.member.client, Prefix: "/a/registry", Shared: true}
	if _, err := controlplane.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), `the cluster under "/a"`) {
		t.Errorf("got %v", err)
	}
}
