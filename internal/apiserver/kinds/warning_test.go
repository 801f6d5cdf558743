package kinds_test

import (
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

func expectWarning[T catalog.Object](t *testing.T, want bool, obj T) {
	t.Helper()
	kind := catalog.For[T]()
	warnings := kinds.Rules(release.Release{}, kind).Warn(obj, nil)
	if got := slices.ContainsFunc(warnings, func(w string) bool { return strings.HasPrefix(w, "kinship:") }); got != want {
		t.Errorf("%s with labels %v: warnings are %q", kind, obj.GetLabels(), warnings)
	}
}

// The recordings leave out these warnings, since Kubernetes has none of them.
func TestWhatIsNotEnforcedSaysSo(t *testing.T) {
	expectWarning(t, true, &flowcontrolv1.FlowSchema{})
}

func TestWhatIsActedOnHasNoWarning(t *testing.T) {
	isDefault := map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"}
	expectWarning(t, false, &networkingv1.IngressClass{ObjectMeta: metav1.ObjectMeta{Annotations: isDefault}})
	expectWarning(t, false, &autoscalingv1.HorizontalPodAutoscaler{})
	expectWarning(t, false, &autoscalingv2.HorizontalPodAutoscaler{})
	expectWarning(t, false, &nodev1.RuntimeClass{})
	expectWarning(t, false, &corev1.ResourceQuota{})
	expectWarning(t, false, &corev1.LimitRange{})
}
