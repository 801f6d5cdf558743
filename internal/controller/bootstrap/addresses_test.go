package bootstrap_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/clusterips"
)

func serviceAt(name, ip string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       corev1.ServiceSpec{ClusterIP: ip, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

func TestIPAddressesAreRepaired(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	addresses := c.NetworkingV1().IPAddresses()
	expect := func(when string, want ...string) {
		t.Helper()
		var got []string
		for _, address := range clustertest.Must(addresses.List(ctx, metav1.ListOptions{})).Items {
			got = append(got, address.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s, the IPAddresses are %v, want %v", when, got, want)
		}
	}
	clustertest.Must(c.CoreV1().Services("default").Create(ctx, serviceAt("web", "10.96.0.2"), metav1.CreateOptions{}))
	err := errors.Join(
		addresses.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
		c.CoreV1().Services("default").Delete(ctx, "kubernetes", metav1.DeleteOptions{}),
	)
	if err != nil {
		t.Fatal(err)
	}
	own := clusterips.Record(serviceAt("missing", ""), "10.96.0.4")
	own.Labels = nil
	clustertest.Must(addresses.Create(ctx, own, metav1.CreateOptions{}))
	clustertest.Must(addresses.Create(ctx, clusterips.Record(serviceAt("missing", ""), "10.96.0.3"), metav1.CreateOptions{}))
	c.Advance(59 * time.Second)
	expect("within a minute", "10.96.0.1", "10.96.0.2", "10.96.0.3", "10.96.0.4")
	c.Advance(time.Second)
	expect("after a minute", "10.96.0.1", "10.96.0.2", "10.96.0.4")
}

func TestTheDefaultServiceCIDRReturns(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	cidrs, services := c.NetworkingV1().ServiceCIDRs(), c.CoreV1().Services("default")
	if err := cidrs.Delete(ctx, "kubernetes", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Advance(time.Hour)
	if _, err := services.Create(ctx, serviceAt("early", ""), metav1.CreateOptions{}); err == nil {
		t.Error("a Service got an address from a terminating ServiceCIDR")
	}
	clustertest.Must(cidrs.Patch(ctx, "kubernetes", types.MergePatchType, []byte(`{"metadata": {"finalizers": []}}`), metav1.PatchOptions{}))
	c.Settle()
	cidr := clustertest.Must(cidrs.Get(ctx, "kubernetes", metav1.GetOptions{}))
	if len(cidr.Finalizers) != 1 || len(cidr.Status.Conditions) != 1 || !clusterips.IsOpen(cidr) {
		t.Errorf("the restored ServiceCIDR is %v", cidr)
	}
	clustertest.Must(services.Create(ctx, serviceAt("late", ""), metav1.CreateOptions{}))
}
