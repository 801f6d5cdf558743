package endpointslice

import (
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/reconcile"
)

// managedSlices finds the slices that one controller keeps for a Service. Terminating ones do not count.
type managedSlices struct {
	manager string
	index   *reconcile.Index[*slice]
}

// watchSlices returns the slices of a manager, and adds a Service's key to the queue when one changes.
func watchSlices(rt *reconcile.Runtime, manager string, queue *reconcile.Queue[reconcile.Key]) managedSlices {
	serviceOf := func(s *slice) (reconcile.Key, bool) {
		if s == nil || s.DeletionTimestamp != nil {
			return reconcile.Key{}, false
		}
		return managedService(s, manager)
	}
	cache := reconcile.CacheOf[*slice](rt)
	cache.OnChange(func(old, s *slice) {
		// As in Kubernetes, a change of owners or finalizers alone goes unnoticed.
		if old != nil && s != nil && old.UID == s.UID && old.Generation == s.Generation {
			return
		}
		for _, version := range []*slice{old, s} {
			if key, managed := serviceOf(version); managed {
				queue.Add(key)
			}
		}
	})
	return managedSlices{manager, cache.NewIndex(func(s *slice) string {
		if key, managed := serviceOf(s); managed {
			return key.String()
		}
		return ""
	})}
}

// managedService returns the Service that a slice names, and whether the slice is that manager's.
func managedService(s *slice, manager string) (_ reconcile.Key, managed bool) {
	service := reconcile.Key{Namespace: s.Namespace, Name: s.Labels[discoveryv1.LabelServiceName]}
	return service, s.Labels[discoveryv1.LabelManagedBy] == manager
}

func (m managedSlices) of(service reconcile.Key) []*slice { return m.index.Get(service.String()) }

// template returns the metadata for a slice owned by a Service or its Endpoints. It modifies and keeps the map own.
func (m managedSlices) template(owner metav1.Object, kind string, own labels.Set) metav1.ObjectMeta {
	own[discoveryv1.LabelServiceName], own[discoveryv1.LabelManagedBy] = owner.GetName(), m.manager
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-", Labels: own,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind(kind))},
	}
}
