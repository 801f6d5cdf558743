package kinship_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func Example() {
	ctx := context.Background()
	cluster, err := kinship.Start(ctx)
	if err != nil {
		panic(err)
	}
	defer func() { _ = cluster.Stop() }()
	maps := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().ConfigMaps("default")

	owner, _ := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "owner"}}, metav1.CreateOptions{})
	_, _ = maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Name:            "dependent",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}},
	}}, metav1.CreateOptions{})
	_ = maps.Delete(ctx, "owner", metav1.DeleteOptions{})

	_ = cluster.Settle(ctx)
	_, err = maps.Get(ctx, "dependent", metav1.GetOptions{})
	fmt.Println(err)
	// Output: configmaps "dependent" not found
}

func TestStopLeavesNothingBehind(t *testing.T) {
	before := goleak.IgnoreCurrent()
	cluster := clustertest.Must(kinship.Start(t.Context()))
	core := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1()
	watcher := clustertest.Must(core.ConfigMaps("").Watch(t.Context(), metav1.ListOptions{}))
	clustertest.Must(core.Events("default").Create(t.Context(), &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: "expiring"}, InvolvedObject: corev1.ObjectReference{Namespace: "default"},
	}, metav1.CreateOptions{}))
	address := strings.TrimPrefix(cluster.Config().Host, "https://")
	silent := clustertest.Must(net.Dial("tcp", address))
	defer silent.Close()

	for range 2 {
		if err := cluster.Stop(); err != nil {
			t.Fatal(err)
		}
	}
	for open := true; open; {
		_, open = <-watcher.ResultChan()
	}
	goleak.VerifyNone(t, before)
	clustertest.Must(net.Listen("tcp", address)).Close()
	if err := cluster.Settle(t.Context()); err == nil {
		t.Error("a stopped cluster settled")
	}
}

func TestClustersShareNothing(t *testing.T) {
	clusters := make([]*clustertest.Cluster, 8)
	var started sync.WaitGroup
	for i := range clusters {
		started.Go(func() {
			clusters[i] = clustertest.Start(t)
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "same"}}
			clustertest.Must(clusters[i].CoreV1().Namespaces().Create(t.Context(), namespace, metav1.CreateOptions{}))
		})
	}
	started.Wait()
	config := clusters[0].Config()
	config.BearerToken = clusters[1].Config().BearerToken
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
	if !apierrors.IsUnauthorized(err) {
		t.Errorf("with another cluster's token: %v", err)
	}
}

func TestStartOutlivesItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cluster := clustertest.Must(kinship.Start(ctx))
	cancel()
	core := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1()
	clustertest.Must(core.ServiceAccounts("default").Get(t.Context(), "default", metav1.GetOptions{}))
	if err := cluster.Stop(); err != nil {
		t.Error(err)
	}
}

func TestFailedStartNamesItsCauseAndLeavesNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	taken := clustertest.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	for want, option := range map[string]kinship.Option{
		"address already in use":    kinship.WithListen(taken.Addr().String()),
		`unknown controller "nope"`: kinship.WithControllers("*", "-nope"),
		"cannot simulate -1 nodes":  kinship.WithNodes(-1),
	} {
		if _, err := kinship.Start(t.Context(), option); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := kinship.Start(ended); err == nil {
		t.Error("started under a context that had ended")
	}
}

func TestControllersCanBeSwitched(t *testing.T) {
	for list, collects := range map[string]bool{
		"*": true, "": false, "*,-garbagecollector": false, "-garbagecollector,*": false,
		"garbage-collector-controller": true, "namespace": false,
	} {
		c := clustertest.Start(t, kinship.WithControllers(strings.Split(list, ",")...))
		maps := c.CoreV1().ConfigMaps("default")
		clustertest.Must(maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: "stray", OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "gone", UID: "gone"}},
		}}, metav1.CreateOptions{}))
		c.Settle()
		if _, err := maps.Get(t.Context(), "stray", metav1.GetOptions{}); apierrors.IsNotFound(err) != collects {
			t.Errorf("%q: reading the stray gave %v", list, err)
		}
	}
}
