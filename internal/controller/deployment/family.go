package deployment

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

// family is a Deployment's ReplicaSets. Each is a shallow copy of the cached object, and is overwritten after a
// write.
type family struct {
	// current has the Deployment's template. It is nil until there is one.
	current *appsv1.ReplicaSet
	// old are the others, oldest first.
	old []*appsv1.ReplicaSet
}

func familyOf(d *appsv1.Deployment, sets []*appsv1.ReplicaSet) (f family) {
	slices.SortFunc(sets, byAge)
	for _, cached := range sets {
		rs := *cached
		if f.current == nil && hasTemplate(&rs, d) {
			f.current = &rs
		} else {
			f.old = append(f.old, &rs)
		}
	}
	return f
}

// all returns a new list, with the current ReplicaSet last.
func (f family) all() []*appsv1.ReplicaSet {
	if f.current == nil {
		return slices.Clone(f.old)
	}
	return append(slices.Clone(f.old), f.current)
}

// active returns the ReplicaSets that ask for Pods.
func (f family) active() []*appsv1.ReplicaSet {
	return slices.DeleteFunc(f.all(), func(rs *appsv1.ReplicaSet) bool { return wanted(rs) == 0 })
}

func (f family) sum(number func(*appsv1.ReplicaSet) int) (total int) {
	for _, rs := range f.all() {
		total += number(rs)
	}
	return total
}

// byAge sorts by creation time, and by revision among ReplicaSets created in the same second.
func byAge(a, b *appsv1.ReplicaSet) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), byRevision(a, b), cmp.Compare(a.Name, b.Name))
}

func wanted(rs *appsv1.ReplicaSet) int { return int(ptr.Deref(rs.Spec.Replicas, 1)) }

// serving counts a ReplicaSet's available Pods, except those that it is about to delete.
func serving(rs *appsv1.ReplicaSet) int { return min(int(rs.Status.AvailableReplicas), wanted(rs)) }

// isEmpty reports whether the ReplicaSet has no active Pods, and will make none.
func isEmpty(rs *appsv1.ReplicaSet) bool {
	return wanted(rs) == 0 && rs.Status.Replicas == 0 && rs.Status.ObservedGeneration >= rs.Generation
}

func hasTemplate(rs *appsv1.ReplicaSet, d *appsv1.Deployment) bool {
	return equality.Semantic.DeepEqual(withoutHash(rs.Spec.Template), withoutHash(d.Spec.Template))
}

func withoutHash(template corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return &template
}

// size holds a Deployment's bounds on its number of Pods. They are ints because a sum may overflow an int32.
type size struct{ replicas, maxTotal, minAvailable int }

func sizeOf(d *appsv1.Deployment) size {
	replicas := int(ptr.Deref(d.Spec.Replicas, 1))
	rolling := d.Spec.Strategy.RollingUpdate
	if d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType || rolling == nil {
		return size{replicas, replicas, replicas}
	}
	surge, unavailable := pods.RolloutLimits(rolling.MaxSurge, rolling.MaxUnavailable, replicas)
	return size{replicas, replicas + surge, max(replicas-unavailable, 0)}
}
