package podsecurity_test

import (
	"log/slog"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/admission/podsecurity"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/storage/memory"
)

func newRegistry(t *testing.T) (*registry.Registry, []admission.Interface) {
	db := memory.New(memory.Options{})
	t.Cleanup(db.Close)
	var parts []admission.Interface
	config := registry.Config{DB: db, Clock: clock.RealClock{}, Log: slog.New(slog.DiscardHandler)}
	config.Extend = func(r *registry.Registry) (registry.Extensions, error) {
		parts = podsecurity.New(r)
		return registry.Extensions{Admission: parts}, nil
	}
	r := clustertest.Must(registry.New(t.Context(), config))
	return r, parts
}

func namespace(name, level string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"pod-security.kubernetes.io/enforce": level}}}
}

func TestNothingValidatesUntilTheFirstLabel(t *testing.T) {
	r, parts := newRegistry(t)
	cluster := r.As(client.APIServer())
	clustertest.Must(client.Create(t.Context(), cluster, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "plain"}}))
	for _, part := range parts {
		if _, validates := part.(admission.ValidationInterface); validates && part.Handles(admission.Update) {
			t.Error("every update is copied for a plugin that nobody uses")
		}
	}
	if _, err := client.Create(t.Context(), cluster, namespace("first", "odd")); !apierrors.IsInvalid(err) {
		t.Errorf("create a namespace with an odd level: %v, want Invalid", err)
	}
}

func TestALabelThatPassedNoAdmissionIsEnforced(t *testing.T) {
	r, _ := newRegistry(t)
	cluster := r.As(client.APIServer())
	clustertest.Must(client.Create(t.Context(), r.Unadmitted(client.APIServer()), namespace("loaded", "baseline")))
	_, err := client.Create(t.Context(), cluster, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "loaded", Name: "web"},
		Spec:       corev1.PodSpec{HostPID: true, Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
	})
	if !apierrors.IsForbidden(err) {
		t.Errorf("create a Pod that shares the host's processes: %v, want Forbidden", err)
	}
}
