package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/podscript"
)

// Simulation says which Pods are simulated, and how to treat a call to them.
type Simulation struct {
	// Runs reports whether a container really runs. It is nil if none does.
	Runs func(*corev1.Container) bool
	// AssumePodsWork lets a request through if a ready simulated Pod should have answered the call.
	AssumePodsWork bool
}

// assumedDomain ends the host name of a Service whose calls a standIn answers. The name is never looked up.
const assumedDomain = ".assumed"

// IsSimulated reports whether a call to a Service would go to a ready Pod that is simulated.
func (w *Dialer) IsSimulated(svc *corev1.Service) bool {
	if _, served := svc.Annotations[podscript.ServedAtAnnotation]; served {
		return false
	}
	ctx := context.Background()
	//nolint:staticcheck // Unlike EndpointSlices, Endpoints can be read by the Service's name.
	endpoints, err := client.Get[*corev1.Endpoints](ctx, w.services, svc.Namespace, svc.Name)
	if err != nil {
		return false
	}
	for _, subset := range endpoints.Subsets {
		for _, address := range subset.Addresses {
			if ref := address.TargetRef; ref != nil && ref.Kind == "Pod" {
				return w.simulation.Runs == nil || w.runsNothing(ctx, ref)
			}
		}
	}
	return false
}

func (w *Dialer) runsNothing(ctx context.Context, ref *corev1.ObjectReference) bool {
	pod, err := client.Get[*corev1.Pod](ctx, w.services, ref.Namespace, ref.Name)
	return err == nil && !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return w.simulation.Runs(&c) })
}

// SkippedConversion returns a warning if a CRD's conversion webhook is assumed to work, and so is not called. Otherwise it
// returns "".
func (w *Dialer) SkippedConversion(crd *apiextensionsv1.CustomResourceDefinition) string {
	conversion := crd.Spec.Conversion
	if !w.simulation.AssumePodsWork || conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return ""
	}
	ref := conversion.Webhook.ClientConfig.Service
	if ref == nil || len(crd.Spec.Versions) < 2 {
		return ""
	}
	svc, err := client.Get[*corev1.Service](context.Background(), w.services, ref.Namespace, ref.Name)
	if err != nil || !w.IsSimulated(svc) {
		return ""
	}
	return fmt.Sprintf("kinship: %s are not converted between versions, since the Pods of the Service %s/%s are simulated",
		crd.Name, ref.Namespace, ref.Name)
}

// standIn answers for the webhooks that are assumed to work. It admits every request unchanged, with a warning, and
// converts an object by changing only its apiVersion.
type standIn struct {
	next    http.RoundTripper
	service types.NamespacedName
}

// review has the fields of an AdmissionReview or a ConversionReview, in any version, that a standIn needs.
type review struct {
	metav1.TypeMeta `json:",inline"`
	Request         struct {
		UID               types.UID                    `json:"uid"`
		DesiredAPIVersion string                       `json:"desiredAPIVersion"`
		Objects           []*unstructured.Unstructured `json:"objects"`
	} `json:"request"`
}

func (s standIn) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(req.URL.Hostname(), assumedDomain) {
		return s.next.RoundTrip(req)
	}
	defer req.Body.Close()
	var asked review
	if err := json.NewDecoder(req.Body).Decode(&asked); err != nil {
		return nil, err
	}
	answer := s.admit(asked, req.URL.Path)
	if asked.Kind == "ConversionReview" {
		answer = relabel(asked)
	}
	body, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusOK, Request: req,
		Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, nil
}

func (s standIn) admit(asked review, path string) runtime.Object {
	warning := fmt.Sprintf("kinship: the webhook at %s%s was not called, since that Service's Pods are simulated",
		s.service, strings.TrimSuffix(path, "/"))
	return &admissionv1.AdmissionReview{
		TypeMeta: asked.TypeMeta,
		Response: &admissionv1.AdmissionResponse{UID: asked.Request.UID, Allowed: true, Warnings: []string{warning}},
	}
}

func relabel(asked review) runtime.Object {
	response := &apiextensionsv1.ConversionResponse{UID: asked.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, obj := range asked.Request.Objects {
		obj.SetAPIVersion(asked.Request.DesiredAPIVersion)
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: obj})
	}
	return &apiextensionsv1.ConversionReview{TypeMeta: asked.TypeMeta, Response: response}
}
