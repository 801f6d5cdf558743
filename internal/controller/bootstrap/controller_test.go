package bootstrap_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestTheAPIServersServiceIsRestored(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	services, slices := c.CoreV1().Services("default"), c.DiscoveryV1().EndpointSlices("default")
	_, err := slices.Patch(ctx, "kubernetes", types.MergePatchType, []byte(`{"endpoints": []}`), metav1.PatchOptions{})
	if err = errors.Join(err, services.Delete(ctx, "kubernetes", metav1.DeleteOptions{})); err != nil {
		t.Fatal(err)
	}
	c.Settle()

	if svc := clustertest.Must(services.Get(ctx, "kubernetes", metav1.GetOptions{})); svc.Spec.ClusterIP != "10.96.0.1" {
		t.Errorf("the Service is at %s", svc.Spec.ClusterIP)
	}
	endpoints := clustertest.Must(c.CoreV1().Endpoints("default").Get(ctx, "kubernetes", metav1.GetOptions{}))
	if port := endpoints.Subsets[0].Ports[0].Port; !strings.HasSuffix(c.Config().Host, ":"+strconv.Itoa(int(port))) {
		t.Errorf("the Endpoints have port %d, but the server is at %s", port, c.Config().Host)
	}
	if list := clustertest.Must(slices.List(ctx, metav1.ListOptions{})).Items; len(list) != 1 || len(list[0].Endpoints) != 1 {
		t.Errorf("want one slice with one endpoint, got %v", list)
	}
}
