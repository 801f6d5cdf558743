package core

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// validateNodeAnnotations checks two old annotations that hold JSON. Nothing acts on them any more.
func validateNodeAnnotations(at check.At, annotations map[string]string) {
	var taints []corev1.Taint
	if decodeAnnotation(at, annotations, corev1.TaintsAnnotationKey, &taints) {
		validateTaints(at.Child(corev1.TaintsAnnotationKey), taints)
	}
	var avoided corev1.AvoidPods
	if !decodeAnnotation(at.Child("AvoidPods"), annotations, corev1.PreferAvoidPodsAnnotationKey, &avoided) {
		return
	}
	for i, entry := range avoided.PreferAvoidPods {
		at := at.Child(corev1.PreferAvoidPodsAnnotationKey).Index(i).Child("PodSignature")
		if owner := entry.PodSignature.PodController; owner == nil {
			at.Required("")
		} else if !ptr.Deref(owner.Controller, false) {
			at.Child("PodController", "Controller").Invalid(false, "must point to a controller")
		}
	}
}

// decodeAnnotation reports whether the annotation is set and holds valid JSON.
func decodeAnnotation[T any](at check.At, annotations map[string]string, key string, into *T) bool {
	if annotations[key] == "" {
		return false
	}
	err := json.Unmarshal([]byte(annotations[key]), into)
	if err != nil {
		at.Invalid(key, err.Error())
	}
	return err == nil
}
