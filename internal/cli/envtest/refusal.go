package envtest

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/discovery"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/kube/catalog"
)

// refuse tells the test why the cluster cannot start. If this process exited, envtest would hide its output, retry four times,
// and report a timeout. So it serves envtest's readiness checks, and fails every other request with the cause.
// If it cannot listen, it returns the cause.
func refuse(ctx context.Context, config controlplane.Config, cause error) error {
	pair, err := tls.X509KeyPair(config.Authentication.ServingCertificate, config.Authentication.ServingKey)
	if err != nil || config.Listen == "" {
		return cause
	}
	listener, err := tls.Listen("tcp", config.Listen, &tls.Config{Certificates: []tls.Certificate{pair}})
	if err != nil {
		return cause
	}
	message := "kinship: kube-apiserver cannot start: " + strings.ReplaceAll(cause.Error(), "\n", "; ")
	config.Log.Error(message)

	status := apierrors.NewBadRequest(message).Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	refusal := answer(http.StatusBadRequest, status)
	kinds := discovery.NewHandler(config.Listen, catalog.Builtin)
	mux := http.NewServeMux()
	mux.Handle("/", refusal)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "ok") })
	for _, pattern := range []string{"/api", "/api/v1", "/apis", "/apis/{group}/{version}"} {
		mux.Handle(pattern, kinds)
	}
	mux.Handle("GET /api/v1/namespaces/default", answer(http.StatusOK, corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault},
	}))
	return serveUntilDone(ctx, mux, listener)
}

func answer(code int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(body) // Only a client that has left makes this fail.
	}
}
