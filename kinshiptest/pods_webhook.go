package kinshiptest

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"kinship.dev/kinship/internal/kube/podscript"
)

const scriptsWebhook = "kinshiptest-pod-scripts"

// podScripts is a mutating webhook that applies a script to a Pod as it is created. Patching the Pod afterwards would be
// too late: a Job's Pod would already have succeeded. The webhook starts on first use.
type podScripts struct {
	once   sync.Once
	err    error
	server *httptest.Server

	mu    sync.Mutex
	rules []podRule
}

func (c *Cluster) startScriptWebhook(ctx context.Context) error {
	client, err := admissionclient.NewForConfigAndClient(c.Config(), c.http)
	if err != nil {
		return err
	}
	server := httptest.NewUnstartedServer(&c.scripts)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = slog.NewLogLogger(c.log.Handler(), slog.LevelDebug)
	server.StartTLS()
	c.scripts.server = server
	options := metav1.CreateOptions{FieldManager: fieldManager}
	_, err = client.MutatingWebhookConfigurations().Create(ctx, scriptWebhookConfiguration(server), options)
	return err
}

func scriptWebhookConfiguration(server *httptest.Server) *admissionregistrationv1.MutatingWebhookConfiguration {
	caBundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: scriptsWebhook},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name:         "pod-scripts.kinship.dev",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{URL: &server.URL, CABundle: caBundle},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			// The operator's own webhook may add the label or container that a rule matches on.
			ReinvocationPolicy:      new(admissionregistrationv1.IfNeededReinvocationPolicy),
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			TimeoutSeconds:          new(int32(30)),
		}},
	}
}

func (s *podScripts) close() {
	s.once.Do(func() { s.err = errors.New("the cluster has stopped") })
	if s.server != nil {
		s.server.Close()
	}
}

func (s *podScripts) add(rule podRule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(s.rules, rule)
}

// annotationsFor returns all the annotations that a new Pod should have, if a rule matches it.
func (s *podScripts) annotationsFor(pod *corev1.Pod) (annotations map[string]string, matched bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, rule := range slices.Backward(s.rules) {
		if rule.matches(pod) {
			annotations = maps.Clone(rule.annotations)
			for key, value := range pod.Annotations {
				if !strings.HasPrefix(key, podscript.Prefix) {
					annotations[key] = value
				}
			}
			return annotations, true
		}
	}
	return nil, false
}

func (s *podScripts) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var review admissionv1.AdmissionReview
	var pod corev1.Pod
	err := json.NewDecoder(req.Body).Decode(&review)
	if err != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
		http.Error(w, "expected an AdmissionReview of a Pod", http.StatusBadRequest)
		return
	}
	pod.Namespace = review.Request.Namespace
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	review.Request = nil
	if annotations, matched := s.annotationsFor(&pod); matched {
		text, _ := json.Marshal(annotations) // Strings always encode.
		review.Response.Patch = fmt.Appendf(nil, `[{"op":"add","path":"/metadata/annotations","value":%s}]`, text)
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // This fails only if the cluster has stopped.
}
