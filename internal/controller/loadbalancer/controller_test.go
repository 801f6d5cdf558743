package loadbalancer_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestAddressAndFinalizerFollowTheService(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	services := c.CoreV1().Services("default")
	clustertest.Must(services.Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       corev1.ServiceSpec{ClusterIP: "10.96.0.7", Ports: []corev1.ServicePort{{Port: 80}}},
	}, metav1.CreateOptions{}))
	const finalizer = "[service.kubernetes.io/load-balancer-cleanup]"
	for _, step := range []struct{ spec, want string }{
		{`{"type": "LoadBalancer"}`, "[10.97.0.7] " + finalizer},
		{`{"loadBalancerIP": "192.0.2.9"}`, "[192.0.2.9] " + finalizer},
		{`{"type": "NodePort"}`, "[] []"},
		{`{"type": "LoadBalancer", "loadBalancerClass": "example.com/own"}`, "[] []"},
		{`{"type": "NodePort"}`, "[] []"},
		{`{"type": "LoadBalancer"}`, "[192.0.2.9] " + finalizer},
	} {
		clustertest.Must(services.Patch(ctx, "web", types.MergePatchType, []byte(`{"spec": `+step.spec+`}`), metav1.PatchOptions{}))
		c.Settle()
		svc := clustertest.Must(services.Get(ctx, "web", metav1.GetOptions{}))
		var addresses []string
		for _, ingress := range svc.Status.LoadBalancer.Ingress {
			addresses = append(addresses, ingress.IP)
		}
		if got := fmt.Sprint(addresses, svc.Finalizers); got != step.want {
			t.Fatalf("after %s: got %s, want %s", step.spec, got, step.want)
		}
	}
	if err := services.Delete(ctx, "web", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Settle()
	if _, err := services.Get(ctx, "web", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the deleted Service: got %v, want not found", err)
	}
}
