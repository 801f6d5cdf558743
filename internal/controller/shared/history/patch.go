package history

import (
	"bytes"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
)

// Encode returns the strategic merge patch that sets an owner's template. `kubectl rollout undo` compares it byte for
// byte with its own patch, so the keys must be sorted, which encoding a map does.
func Encode(template *corev1.PodTemplateSpec) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return nil, err
	}
	fields["$patch"] = "replace"
	return json.Marshal(map[string]any{"spec": map[string]any{"template": fields}})
}

// Template returns the template that a revision holds.
func Template(revision *appsv1.ControllerRevision) (*corev1.PodTemplateSpec, error) {
	var patch struct {
		Spec struct {
			Template corev1.PodTemplateSpec `json:"template"`
		} `json:"spec"`
	}
	if err := json.Unmarshal(revision.Data.Raw, &patch); err != nil {
		return nil, fmt.Errorf("read the template in revision %s: %w", revision.Name, err)
	}
	return &patch.Spec.Template, nil
}

// holding returns the revisions that hold a template, whose encoding is patch.
func holding(revisions []*appsv1.ControllerRevision, patch []byte, template *corev1.PodTemplateSpec) (found []*appsv1.ControllerRevision) {
	for _, revision := range revisions {
		if bytes.Equal(revision.Data.Raw, patch) {
			found = append(found, revision)
		}
	}
	if found != nil {
		return found
	}
	// Other Kubernetes versions encode the same template differently, and that must not start a rollout.
	for _, revision := range revisions {
		if holds(revision, template) {
			found = append(found, revision)
		}
	}
	return found
}

func holds(revision *appsv1.ControllerRevision, template *corev1.PodTemplateSpec) bool {
	held, err := Template(revision)
	return err == nil && equality.Semantic.DeepEqual(held, template)
}
