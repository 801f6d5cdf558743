package registry_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestStopHangsUpOnAConversionWebhook(t *testing.T) {
	called, dropped := make(chan struct{}), make(chan struct{})
	hook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body) // Only then does the server notice a hang-up.
		close(called)
		<-req.Context().Done()
		close(dropped)
	}))
	defer hook.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})

	c := clustertest.Start(t)
	widgets := define(t, c, "widgets")
	create(t, widgets, widgetA())
	conversion := fmt.Appendf(nil, `{"spec":{"conversion":{"strategy":"Webhook","webhook":{"conversionReviewVersions":["v1"],
		"clientConfig":{"url":%q,"caBundle":%q}}}}}`, hook.URL, base64.StdEncoding.EncodeToString(ca))
	crdClient := c.Dynamic.Resource(crds)
	clustertest.Must(crdClient.Patch(t.Context(), "widgets.example.com", types.MergePatchType, conversion, metav1.PatchOptions{}))
	go func() { _, _ = widgets.Get(t.Context(), "a", metav1.GetOptions{}) }()
	<-called

	go func() { _ = c.Stop() }() // The test's clean-up waits for it, and checks its result.
	select {
	case <-dropped:
	case <-time.After(20 * time.Second): // The call's own timeout is 30 s.
		t.Error("Stop waits for the webhook")
	}
}
