package rehearsal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controller/shared/history"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/reconcile"
)

var nodeKind = catalog.For[*corev1.Node]()

// standIn adds a placeholder for an object that the dump refers to but lacks.
func (r *Rehearsal) standIn(obj catalog.Object) {
	kind := catalog.Of(obj)
	if r.served.Preferred(kind.GroupResource()) == nil {
		return
	}
	obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
	obj.SetUID(cmp.Or(obj.GetUID(), uuid.NewUUID()))
	obj.SetCreationTimestamp(metav1.NewTime(r.clock.Now()))
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{nodes.StandInAnnotation: "true"}))
	markPlaceholders(obj)
	kinds.Rules(r.release, kind).Default(obj)
	r.objects = append(r.objects, obj)
	r.past.Settled[obj.GetUID()] = true
	r.notes.add(topic{"stood in", kind.Name, "that the dump lacks"}, strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/"))
}

// mayStandIn reports whether an object may exist though the dump lacks it. In a terminating namespace it may well
// have gone, and a stand-in would be deleted at the start.
func mayStandIn[T catalog.Object](r *Rehearsal, key reconcile.Key) bool {
	for _, name := range []string{key.Namespace, key.Name} {
		if name == "" || len(content.IsPathSegmentName(name)) > 0 {
			return false
		}
	}
	namespace := r.snap.Find(snapshot.Namespace, "", key.Namespace)
	return !has[T](r, key.Namespace, key.Name) && mayLack[T](r, key.Namespace) && (namespace == nil || !namespace.Terminating)
}

func (r *Rehearsal) standInForNamespaces() {
	lacking := map[string]bool{}
	for _, obj := range r.objects {
		// The cluster creates the system namespaces itself.
		name := obj.GetNamespace()
		if name != "" && !has[*corev1.Namespace](r, "", name) && !slices.Contains(controlplane.SystemNamespaces(), name) {
			lacking[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		namespace := &corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
			Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		}
		r.standIn(namespace)
		r.past.Settled[namespace.UID] = false // It needs its ServiceAccount.
	}
}

// standInForNodes gives each Pod a healthy node, with the labels that it selected.
func (r *Rehearsal) standInForNodes() {
	lacking := map[string]labels.Set{}
	for _, pod := range all[*corev1.Pod](r) {
		if name := pod.Spec.NodeName; name != "" && !has[*corev1.Node](r, "", name) {
			lacking[name] = labels.Merge(lacking[name], pod.Spec.NodeSelector)
		}
	}
	for i, name := range slices.Sorted(maps.Keys(lacking)) {
		simulated := kubelet.New(r.release, name, i+1, metav1.NewTime(r.clock.Now()))
		maps.Copy(simulated.Labels, lacking[name])
		r.standIn(simulated)
	}
}

// standInForRevisions keeps a StatefulSet from replacing its Pods because a new revision of the same
// template has another name. A DaemonSet knows its Pods by their template's generation.
func (r *Rehearsal) standInForRevisions() {
	for _, set := range all[*appsv1.StatefulSet](r) {
		name := set.Status.UpdateRevision
		upToDate := name != "" && set.Status.ObservedGeneration == set.Generation
		if !upToDate || r.past.Opaque[set.UID] || has[*appsv1.ControllerRevision](r, set.Namespace, name) {
			continue
		}
		if data, err := history.Encode(&set.Spec.Template); err == nil {
			r.standIn(&appsv1.ControllerRevision{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: set.Namespace, Name: name, Labels: set.Spec.Template.Labels,
					OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(set)},
				},
				Data: runtime.RawExtension{Raw: data}, Revision: max(set.Generation, 1),
			})
		}
	}
}

// standInForAccounts adds the missing ServiceAccounts, so that Pods can be replaced and token Secrets are not deleted.
func (r *Rehearsal) standInForAccounts() {
	lacking := map[reconcile.Key]types.UID{}
	for _, pod := range all[*corev1.Pod](r) {
		if name := pod.Spec.ServiceAccountName; name != "default" {
			lacking[reconcile.Key{Namespace: pod.Namespace, Name: name}] = ""
		}
	}
	for _, secret := range all[*corev1.Secret](r) {
		if secret.Type == corev1.SecretTypeServiceAccountToken {
			key := reconcile.Key{Namespace: secret.Namespace, Name: secret.Annotations[corev1.ServiceAccountNameKey]}
			lacking[key] = types.UID(secret.Annotations[corev1.ServiceAccountUIDKey])
		}
	}
	for key, uid := range lacking {
		if key.Name != "" && !has[*corev1.ServiceAccount](r, key.Namespace, key.Name) && mayLack[*corev1.ServiceAccount](r, key.Namespace) {
			r.standIn(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid}})
		}
	}
}
