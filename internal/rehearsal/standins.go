package rehearsal

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/catalog"
	"kinship.dev/kinship/internal/controller/adopt"
	"kinship.dev/kinship/internal/controller/history"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/kinds"
	"kinship.dev/kinship/internal/node"
	"kinship.dev/kinship/internal/nodestate"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/volumes"
)

var nodeKind = catalog.For[*corev1.Node]()

// standIn adds an object that the dump refers to and lacks.
func (r *Rehearsal) standIn(obj catalog.Object) {
	kind := catalog.Of(obj)
	obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
	obj.SetUID(cmp.Or(obj.GetUID(), uuid.NewUUID()))
	obj.SetCreationTimestamp(metav1.NewTime(r.clock.Now()))
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{nodestate.StandInAnnotation: "true"}))
	kinds.Rules(kind).Default(obj)
	r.objects, r.past.Settled[obj.GetUID()] = append(r.objects, obj), true
	r.notes.add(topic{"stood in", kind.Name, "that the dump lacks"}, strings.TrimPrefix(obj.GetNamespace()+"/"+obj.GetName(), "/"))
}

func (r *Rehearsal) standInForNamespaces() {
	lacking := map[string]bool{}
	for obj := range r.loaded {
		// The cluster makes the system's own.
		if name := obj.Namespace; name != "" && !has[*corev1.Namespace](r, "", name) && !slices.Contains(controlplane.SystemNamespaces(), name) {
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
		simulated := node.New(name, i+1, metav1.NewTime(r.clock.Now()))
		maps.Copy(simulated.Labels, lacking[name])
		r.standIn(simulated)
	}
}

// standInForVolumes keeps bound claims from being lost. Nothing says that their data would go with them.
func (r *Rehearsal) standInForVolumes() {
	made := map[string]bool{}
	for _, claim := range all[*corev1.PersistentVolumeClaim](r) {
		name := claim.Spec.VolumeName
		if name == "" || claim.Status.Phase != corev1.ClaimBound || made[name] || has[*corev1.PersistentVolume](r, "", name) {
			continue
		}
		made[name] = true
		r.standIn(&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{volumes.VolumeFinalizer}},
			Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "stand-in.kinship.dev", VolumeHandle: name}},
				Capacity:               claim.Status.Capacity, AccessModes: claim.Status.AccessModes, VolumeMode: claim.Spec.VolumeMode,
				ClaimRef: new(reconcile.Involved(claim)), StorageClassName: storagehelpers.GetPersistentVolumeClaimClass(claim),
				PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRetain,
			},
			Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
		})
	}
}

// standInForRevisions keeps a StatefulSet from replacing its Pods because a new revision of the same
// template has another name. A DaemonSet knows its Pods by their template's generation.
func (r *Rehearsal) standInForRevisions() {
	for _, set := range all[*appsv1.StatefulSet](r) {
		name := set.Status.UpdateRevision
		if name == "" || set.Status.ObservedGeneration != set.Generation || r.past.Opaque[set.UID] || has[*appsv1.ControllerRevision](r, set.Namespace, name) {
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

// standInForAccounts lets Pods be replaced, and keeps tokens from being deleted as their account's.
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
