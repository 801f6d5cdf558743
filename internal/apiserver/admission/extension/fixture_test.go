package extension_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// cluster takes manifests, in the namespace default.
type cluster struct {
	*clustertest.Cluster
	t *testing.T
}

func start(t *testing.T) cluster { return cluster{clustertest.Start(t), t} }

func (c cluster) resource(apiVersion, kind string) dynamic.ResourceInterface {
	plural := strings.ToLower(kind) + "s"
	if stem, ok := strings.CutSuffix(plural, "ys"); ok {
		plural = stem + "ies"
	}
	version := clustertest.Must(schema.ParseGroupVersion(apiVersion))
	all := c.Dynamic.Resource(version.WithResource(plural))
	if strings.HasSuffix(version.Group, ".k8s.io") {
		return all
	}
	return all.Namespace("default")
}

func (c cluster) try(format string, args ...any) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj); err != nil {
		panic(err)
	}
	in := c.resource(obj.GetAPIVersion(), obj.GetKind())
	if obj.GetName() == "" {
		return in.Create(c.t.Context(), obj, metav1.CreateOptions{})
	}
	return in.Apply(c.t.Context(), obj.GetName(), obj, metav1.ApplyOptions{FieldManager: "test"})
}

func (c cluster) apply(format string, args ...any) *unstructured.Unstructured {
	c.t.Helper()
	obj, err := c.try(format, args...)
	if err != nil {
		c.t.Fatal(err)
	}
	return obj
}

const (
	admissionAPI = "admissionregistration.k8s.io/v1"
	anyConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: c-}}"
)

// validate sets the one validating webhook.
func (c cluster) validate(operation, resource, clientConfig, fields string) {
	c.t.Helper()
	c.apply(`{apiVersion: %s, kind: ValidatingWebhookConfiguration, metadata: {name: only}, webhooks: [{name: check.example.com,
		admissionReviewVersions: [v1], sideEffects: None, rules: [{apiGroups: ['*'], apiVersions: ['*'], operations: [%s], resources: [%s]}],
		clientConfig: {%s}, %s}]}`, admissionAPI, operation, resource, clientConfig, fields)
}

func (c cluster) defineWidgets(conversion string) {
	const version = `served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {
		size: {type: integer}, parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
		items: {type: object, required: [name], properties: {name: {type: string}, colour: {type: string, default: grey}}}}}}}}}`
	c.t.Helper()
	c.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, conversion: {%s},
		versions: [{name: v1, storage: true, %[2]s}, {name: v2, storage: false, %[2]s}]}}`, conversion, version)
}

// server is a webhook on loopback, whose certificate also holds for the Service default/hook.
type server struct {
	*httptest.Server
	caBundle string
}

func serve(t *testing.T, handler http.HandlerFunc) server {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"hook.default.svc"})
	if err != nil {
		t.Fatal(err)
	}
	s := httptest.NewUnstartedServer(handler)
	s.EnableHTTP2 = true // Hundreds of handshakes at once would time out on a busy machine.
	pair := clustertest.Must(tls.X509KeyPair(certificate, key))
	s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}, Certificates: []tls.Certificate{pair}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return server{s, base64.StdEncoding.EncodeToString(certificate)}
}

func (s server) byURL() string { return fmt.Sprintf("url: %q, caBundle: %s", s.URL, s.caBundle) }

func (s server) byService(name string, port int) string {
	return fmt.Sprintf("service: {namespace: default, name: %s, port: %d}, caBundle: %s", name, port, s.caBundle)
}

// judging answers each review with what judge says of it: "" allows.
func judging(judge func(*http.Request, *admissionv1.AdmissionRequest) string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var review admissionv1.AdmissionReview
		if body, err := io.ReadAll(req.Body); err != nil || json.Unmarshal(body, &review) != nil {
			return
		}
		refusal := judge(req, review.Request)
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: refusal == "", Result: &metav1.Status{Message: refusal},
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}
}

func refusing(message string) http.HandlerFunc {
	return judging(func(*http.Request, *admissionv1.AdmissionRequest) string { return message })
}

// expect checks that an error has the text in it, or for "" that there is none.
func expect(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("the error is %v, want %q", err, text)
	}
}

func (c cluster) expectOfConfigMap(text string) {
	c.t.Helper()
	_, err := c.try(anyConfigMap)
	expect(c.t, err, text)
}
