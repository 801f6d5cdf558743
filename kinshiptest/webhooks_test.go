package kinshiptest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/kinshiptest"
)

// serveWebhooks serves the webhooks of testdata/config, as an operator would. Its responses include signature.
func (f fixture) serveWebhooks(t testing.TB, signature string) {
	mux := http.NewServeMux()
	mux.HandleFunc("/refuse", func(w http.ResponseWriter, req *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(req.Body).Decode(&review)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: signature}}
		_ = json.NewEncoder(w).Encode(review)
	})
	mux.HandleFunc("/convert", func(w http.ResponseWriter, req *http.Request) {
		var review apiextensionsv1.ConversionReview
		_ = json.NewDecoder(req.Body).Decode(&review)
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			var obj map[string]any
			_ = json.Unmarshal(raw.Raw, &obj)
			obj["apiVersion"], obj["convertedBy"] = review.Request.DesiredAPIVersion, signature
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: must(json.Marshal(obj))})
		}
		_ = json.NewEncoder(w).Encode(review)
	})
	at := f.WebhookServer(t)
	server := &http.Server{
		Addr:     net.JoinHostPort(at.Host, strconv.Itoa(at.Port)),
		Handler:  mux,
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, 0),
	}
	var done sync.WaitGroup
	done.Go(func() {
		err := server.ListenAndServeTLS(filepath.Join(at.CertDir, "tls.crt"), filepath.Join(at.CertDir, "tls.key"))
		if !errors.Is(err, http.ErrServerClosed) {
			t.Errorf("serve webhooks: %v", err)
		}
	})
	t.Cleanup(func() {
		_ = server.Close()
		done.Wait()
	})
	f.WaitForWebhooks(t)
}

func (f fixture) wantWebhooksOf(t testing.TB, signature string) {
	t.Helper()
	_, err := f.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{ObjectMeta: named("refused")}, metav1.CreateOptions{})
	if err == nil || !strings.HasSuffix(err.Error(), "denied the request: "+signature) {
		t.Errorf("creating a Secret: %v", err)
	}
	widget := &unstructured.Unstructured{}
	widget.SetAPIVersion("example.com/v2")
	widget.SetKind("Widget")
	widget.SetName("w")
	widgets := schema.GroupVersionResource{Group: "example.com", Version: "v2", Resource: "widgets"}
	widget, err = dynamic.NewForConfigOrDie(f.Config()).Resource(widgets).Namespace("default").Create(ctx, widget, metav1.CreateOptions{})
	if err != nil || widget.Object["convertedBy"] != signature {
		t.Errorf("creating a Widget: %v, %v", widget, err)
	}
}

func TestWebhookByURLIsRedirectedToo(t *testing.T) {
	text := strings.Replace(string(must(os.ReadFile("testdata/config/webhook/manifests.yaml"))),
		"service: {namespace: system, name: webhook-service, path: /refuse}", "url: https://127.0.0.1:1/refuse", 1)
	f := start(t, kinshiptest.WithManifests("testdata/config/crd", folder(t, "manifests.yaml", text)))
	f.serveWebhooks(t, "here")
	f.wantWebhooksOf(t, "here")
}

func TestWebhookServerCanRestart(t *testing.T) {
	f := start(t, kinshiptest.WithManifests("testdata/config/crd", "testdata/config/webhook"))
	t.Run("first", func(t *testing.T) { f.serveWebhooks(t, "first") })
	f.serveWebhooks(t, "second")
	f.wantWebhooksOf(t, "second")
}

// The subtests are started from goroutines, so that they all overlap regardless of -parallel.
func TestAHundredClustersAtOnce(t *testing.T) {
	const tests = 100
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var reserved, finished sync.WaitGroup
	reserved.Add(tests)
	certDirs := make([]string, tests)
	for i := range tests {
		finished.Go(func() {
			arrive := sync.OnceFunc(reserved.Done)
			defer arrive()
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				f := start(t, kinshiptest.WithTimeout(10*time.Minute),
					kinshiptest.WithManifests("testdata/config/crd", "testdata/config/rbac", "testdata/config/webhook"))
				certDirs[i] = f.WebhookServer(t).CertDir
				// Wait until every cluster has reserved its ports before starting any webhook server.
				arrive()
				reserved.Wait()
				f.serveWebhooks(t, t.Name())
				f.wantWebhooksOf(t, t.Name())
				account := kubernetes.NewForConfigOrDie(f.ServiceAccountConfig(t, "system", "controller-manager"))
				must(account.CoreV1().ConfigMaps("system").List(ctx, metav1.ListOptions{}))

				f.ScriptPods(t, kinshiptest.Pods{}, kinshiptest.PodScript{ReadyDelay: time.Hour})
				owner := f.configMap(named("owner"))
				f.deployment(named("web", owner))
				f.Settle(t)
				f.wantReady(t, "web", 0)
				f.Advance(t, time.Hour+time.Second)
				f.wantReady(t, "web", 2)
				f.DeleteWithoutLeaks(t, owner)
			})
		})
	}
	finished.Wait()
	for _, dir := range certDirs {
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s was not removed", dir)
		}
	}
}
