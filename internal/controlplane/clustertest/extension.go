package clustertest

import (
	"context"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/kube/podscript"
)

// Extend serves an aggregated API with the handler, on loopback, as the Service default/extension. The server ends with the test.
func Extend(t testing.TB, config *rest.Config, group, version string, handler http.Handler) *httptest.Server {
	t.Helper()
	certificate, key, err := certutil.GenerateSelfSignedCertKey("extension.default.svc", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{Must(tls.X509KeyPair(certificate, key))}, ClientAuth: tls.RequestClientCert,
		NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12,
	}
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	Must(kubernetes.NewForConfigOrDie(config).CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Name: "extension", Annotations: map[string]string{podscript.ServedAtAnnotation: server.Listener.Addr().String()},
		},
		Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}},
	}, metav1.CreateOptions{}))
	Register(t.Context(), config, group, version, certificate)
	return server
}

// Register creates an APIService for the Service default/extension, and panics if it cannot.
func Register(ctx context.Context, config *rest.Config, group, version string, caBundle []byte) {
	service := &apiregistrationv1.APIService{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiregistrationv1.SchemeGroupVersion.String(), Kind: "APIService"},
		ObjectMeta: metav1.ObjectMeta{Name: version + "." + group},
		Spec: apiregistrationv1.APIServiceSpec{
			Group: group, Version: version, GroupPriorityMinimum: 100, VersionPriority: 10, CABundle: caBundle,
			Service: &apiregistrationv1.ServiceReference{Namespace: "default", Name: "extension"},
		},
	}
	content := Must(runtime.DefaultUnstructuredConverter.ToUnstructured(service))
	services := dynamic.NewForConfigOrDie(config).Resource(apiregistrationv1.SchemeGroupVersion.WithResource("apiservices"))
	Must(services.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{}))
}
