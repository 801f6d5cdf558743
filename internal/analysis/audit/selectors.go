package audit

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

var (
	deploymentKind  = snapshot.For[*appsv1.Deployment]()
	statefulSetKind = snapshot.For[*appsv1.StatefulSet]()
	jobKind         = snapshot.For[*batchv1.Job]()
	selectingKinds  = []schema.GroupKind{
		snapshot.For[*appsv1.DaemonSet](), deploymentKind, jobKind,
		snapshot.For[*appsv1.ReplicaSet](), snapshot.For[*corev1.ReplicationController](), statefulSetKind,
	}
)

// selection is the controllers of one kind that have the same selector.
type selection struct {
	selector    labels.Selector
	controllers []*snapshot.Object
}

// checkSelectors reports pairs of controllers where one selects the other's Pods.
func (a *auditor) checkSelectors() {
	templates := links.NewLabelIndex[*snapshot.Object]()
	byText := map[[3]string]*selection{}
	var selections []*selection
	for _, kind := range selectingKinds {
		for _, obj := range a.snap.OfKind(kind) {
			// Skip a Deployment's ReplicaSets: the Deployment is checked instead, and pod-template-hash keeps them apart.
			owner := obj.Controller()
			if obj.Terminating || owner != nil && snapshot.Current(snapshot.KindOf(*owner).GroupKind()) == deploymentKind {
				continue
			}
			selector, podLabels := links.ClaimedBy(obj)
			templates.Add(obj.Namespace, podLabels, obj)
			if selector == nil {
				continue
			}
			key := [3]string{obj.Kind, obj.Namespace, selector.String()}
			if byText[key] == nil {
				byText[key] = &selection{selector: selector}
				selections = append(selections, byText[key])
			}
			byText[key].controllers = append(byText[key].controllers, obj)
		}
	}
	reported := map[*snapshot.Object]bool{}
	pair := func(these, others []*snapshot.Object, reason string) {
		for _, obj := range these {
			i := slices.IndexFunc(others, func(other *snapshot.Object) bool { return other.Type != obj.Type || other.Name != obj.Name })
			if i >= 0 && !reported[obj] {
				reported[obj] = true
				a.report(obj, OverlappingSelectors, Warning, reason+", so deleting one with --cascade=orphan can lose Pods to the other",
					others[i].Kind, others[i].Name)
			}
		}
	}
	for _, s := range selections {
		first := s.controllers[0]
		matched := slices.DeleteFunc(templates.Select(first.Namespace, s.selector), func(other *snapshot.Object) bool {
			// Charts often give a Job their application's labels. Neither kind can adopt its Pods.
			return other.Is(jobKind) && (first.Is(deploymentKind) || first.Is(statefulSetKind))
		})
		pair(s.controllers, matched, "it selects the Pods of %s %s")
		pair(matched, s.controllers, "its Pods are selected by %s %s")
	}
}
