package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
)

// conversion is a CRD's conversion webhook.
type conversion struct {
	crd *snapshot.Object
	availability.Conversion
}

func readConversions(snap *snapshot.Snapshot) []conversion {
	var found []conversion
	for _, crd := range snap.OfKind(snapshot.CustomResourceDefinition) {
		if webhook, has := availability.ConversionOf(snap, crd); has && snap.DefinedBy(crd) != nil {
			found = append(found, conversion{crd, webhook})
		}
	}
	return found
}

// server is a Service and the Pods that it selects. The snapshot may lack either.
type server struct {
	service *snapshot.Object
	pods    []*snapshot.Object
}

func (f *facts) serverOf(backend availability.Backend) server {
	return f.servers.get(backend, func() server {
		found := server{service: f.Find(serviceKind, backend.Namespace, backend.Name)}
		service := typed[*corev1.Service](f, found.service)
		if service == nil || len(service.Spec.Selector) == 0 {
			return found
		}
		selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
		for _, obj := range f.In(podKind, backend.Namespace) {
			if !obj.Terminating && selector.Matches(labels.Set(obj.Labels)) && !pods.IsFinished(f.pod(obj)) {
				found.pods = append(found.pods, obj)
			}
		}
		return found
	})
}

func (r *run) isDown(backend availability.Backend) bool {
	return backend.Health == availability.Down || r.goesDown(backend)
}

// goesDown reports whether the run has deleted a working Service, or all of its Pods with nothing to replace them.
func (r *run) goesDown(backend availability.Backend) bool {
	behind := r.serverOf(backend)
	if behind.service == nil || backend.Health == availability.Down {
		return false
	}
	return !r.exists(behind.service) || len(behind.pods) > 0 && !slices.ContainsFunc(behind.pods, func(pod *snapshot.Object) bool {
		return r.lives(pod) || r.isReplaced(pod)
	})
}

// isReplaced reports whether a Pod's controller, or that controller's own, is still there to recreate it.
func (r *run) isReplaced(pod *snapshot.Object) bool {
	controller := r.controllerOf(pod)
	return controller != nil && r.mayCreateIn(pod) && (r.lives(controller) || r.lives(r.controllerOf(controller)))
}
