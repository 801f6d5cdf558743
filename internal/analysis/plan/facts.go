package plan

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
	"kinship.dev/kinship/internal/kube/catalog"
)

// The kinds that have rules of their own.
var (
	claimKind          = snapshot.For[*corev1.PersistentVolumeClaim]()
	clusterBindingKind = snapshot.For[*rbacv1.ClusterRoleBinding]()
	clusterRoleKind    = snapshot.For[*rbacv1.ClusterRole]()
	configMapKind      = snapshot.For[*corev1.ConfigMap]()
	daemonSetKind      = snapshot.For[*appsv1.DaemonSet]()
	deploymentKind     = snapshot.For[*appsv1.Deployment]()
	endpointsKind      = schema.GroupKind{Kind: "Endpoints"}
	addressKind        = schema.GroupKind{Group: "networking.k8s.io", Kind: "IPAddress"}
	jobKind            = snapshot.For[*batchv1.Job]()
	mutatingKind       = snapshot.For[*admissionv1.MutatingWebhookConfiguration]()
	nodeKind           = snapshot.For[*corev1.Node]()
	podKind            = snapshot.For[*corev1.Pod]()
	replicaSetKind     = snapshot.For[*appsv1.ReplicaSet]()
	replicationKind    = snapshot.For[*corev1.ReplicationController]()
	revisionKind       = snapshot.For[*appsv1.ControllerRevision]()
	roleBindingKind    = snapshot.For[*rbacv1.RoleBinding]()
	roleKind           = snapshot.For[*rbacv1.Role]()
	accountKind        = snapshot.For[*corev1.ServiceAccount]()
	serviceKind        = snapshot.For[*corev1.Service]()
	sliceKind          = snapshot.For[*discoveryv1.EndpointSlice]()
	statefulSetKind    = snapshot.For[*appsv1.StatefulSet]()
	validatingKind     = snapshot.For[*admissionv1.ValidatingWebhookConfiguration]()
	volumeKind         = snapshot.For[*corev1.PersistentVolume]()
	deviceClaimKind    = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	rangeKind          = schema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"}
	attributesKind     = schema.GroupKind{Group: "storage.k8s.io", Kind: "VolumeAttributesClass"}
)

// Needs returns what a plan must read from a live cluster. It asks for every namespace that the user can read,
// since webhooks and operators act across namespaces.
func Needs(targets []string) snapshot.Needs {
	return snapshot.Needs{Targets: targets, Releases: true, Bodies: func(kind *snapshot.Kind) bool {
		switch kind.GroupKind() {
		case podKind, claimKind, volumeKind, nodeKind, deviceClaimKind, rangeKind, snapshot.Namespace,
			deploymentKind, replicaSetKind, replicationKind, statefulSetKind, daemonSetKind, jobKind,
			roleKind, roleBindingKind, clusterRoleKind, clusterBindingKind:
			return true
		}
		return kind.Origin != snapshot.Builtin || availability.NeedsBody(kind) || usage.NeedsBody(kind) || tools.NeedsBody(kind)
	}}
}

// memo caches the results of a function.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) get(key K, compute func() V) V {
	value, known := (*m)[key]
	if !known {
		value = compute()
		if *m == nil {
			*m = memo[K, V]{}
		}
		(*m)[key] = value
	}
	return value
}

// groups indexes objects by a string key.
type groups map[string][]*snapshot.Object

func groupBy(objects []*snapshot.Object, names func(*snapshot.Object) []string) groups {
	filed := groups{}
	for _, obj := range objects {
		for _, name := range names(obj) {
			filed[name] = append(filed[name], obj)
		}
	}
	return filed
}

// facts is a snapshot plus the caches that all runs share. Each entry is computed on first use.
type facts struct {
	*snapshot.Snapshot
	typed          memo[*snapshot.Object, catalog.Object]
	pods           memo[*snapshot.Object, *corev1.Pod]
	rangeUsers     memo[*snapshot.Object, []links.RangeUser]
	workloads      memo[*snapshot.Object, *workload]
	tools          *tools.Set
	namespaceSpecs memo[*snapshot.Object, corev1.NamespaceSpec]
	selecting      memo[indexKey, []*snapshot.Object]
	indexes        memo[indexKey, groups]
	servers        memo[availability.Backend, server]
	uses           *usage.Index
	admission      *availability.Admission
	apis           []availability.API
	conversions    []conversion
}

type indexKey struct{ name, namespace string }

func newFacts(snap *snapshot.Snapshot) *facts {
	return &facts{
		Snapshot: snap, uses: usage.NewIndex(snap), tools: tools.New(snap),
		admission: availability.NewAdmission(snap), apis: availability.APIs(snap), conversions: readConversions(snap),
	}
}

// index groups the objects of a kind by the keys that names returns, and caches the result under name.
// An empty namespace means all namespaces.
func (f *facts) index(name string, kind schema.GroupKind, namespace string, names func(*snapshot.Object) []string) groups {
	return f.indexes.get(indexKey{name, namespace}, func() groups {
		if namespace == "" {
			return groupBy(f.OfKind(kind), names)
		}
		return groupBy(f.In(kind, namespace), names)
	})
}

// typed returns an object as T, or nil if it is nil or has no body. The result is shared.
func typed[T catalog.Object](f *facts, obj *snapshot.Object) (none T) {
	if obj == nil {
		return none
	}
	return f.typed.get(obj, func() catalog.Object {
		decoded, _ := snapshot.As[T](obj)
		return decoded
	}).(T)
}

func (f *facts) namespaceOf(obj *snapshot.Object) *snapshot.Object {
	if obj.Namespace == "" {
		return nil
	}
	return f.NamespaceNamed(obj.Namespace)
}

// controllerOf returns the object that controls obj, or nil.
func (f *facts) controllerOf(obj *snapshot.Object) *snapshot.Object {
	if ref := obj.Controller(); ref != nil {
		return f.Get(ref.UID)
	}
	return nil
}
