package links

import (
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

var (
	serviceKind = snapshot.For[*corev1.Service]()
	policyKind  = snapshot.For[*networkingv1.NetworkPolicy]()
	budgetKind  = snapshot.For[*policyv1.PodDisruptionBudget]()
)

// OfDeployments returns the links from Deployments to the Pods that they select. All leaves them out,
// since they mostly repeat the chain of owners.
func OfDeployments(snap *snapshot.Snapshot) []Link {
	f := &finder{snap: snap}
	f.selectors(snapshot.For[*appsv1.Deployment]())
	return f.links
}

func (f *finder) selectors(kinds ...schema.GroupKind) {
	pods := NewLabelIndex[*snapshot.Object]()
	for _, pod := range f.snap.OfKind(podKind) {
		pods.Add(pod.Namespace, pod.Labels, pod)
	}
	for _, kind := range kinds {
		for _, obj := range f.snap.OfKind(kind) {
			given := podSelectorOf(obj)
			if selector, err := metav1.LabelSelectorAsSelector(given); given != nil && err == nil {
				for _, pod := range pods.Select(obj.Namespace, selector) {
					f.add(obj, Selects, pod)
				}
			}
		}
	}
}

// podSelectorOf returns nil for an object that selects no Pod. An empty selector selects all.
func podSelectorOf(obj *snapshot.Object) *metav1.LabelSelector {
	if service, ok := snapshot.As[*corev1.Service](obj); ok {
		if len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
			return nil
		}
		return &metav1.LabelSelector{MatchLabels: service.Spec.Selector}
	}
	if policy, ok := snapshot.As[*networkingv1.NetworkPolicy](obj); ok {
		return &policy.Spec.PodSelector
	}
	var body struct {
		Spec struct{ Selector *metav1.LabelSelector }
	}
	obj.Decode(&body)
	return body.Spec.Selector
}

// ClaimedBy returns the selector by which a controller adopts, and the labels that it gives its own Pods.
// The selector is nil if it is missing or invalid.
func ClaimedBy(controller *snapshot.Object) (_ labels.Selector, podLabels map[string]string) {
	var body struct {
		Spec struct {
			Selector json.RawMessage
			Template struct {
				Metadata struct{ Labels map[string]string }
			}
		}
	}
	controller.Decode(&body)
	podLabels = body.Spec.Template.Metadata.Labels
	var given metav1.LabelSelector
	var err error
	switch {
	case !controller.Is(snapshot.For[*corev1.ReplicationController]()):
		err = json.Unmarshal(body.Spec.Selector, &given)
	case json.Unmarshal(body.Spec.Selector, &given.MatchLabels) != nil || len(given.MatchLabels) == 0:
		given.MatchLabels = podLabels
	}
	selector, invalid := metav1.LabelSelectorAsSelector(&given)
	if err != nil || invalid != nil || selector.Empty() {
		return nil, podLabels
	}
	return selector, podLabels
}
