package availability

import (
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/kube/podscript"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/ownership"
)

// Actor is who makes a request. A controller of kube-controller-manager is named by its ServiceAccount in kube-system.
// The zero value is someone unknown, such as an operator.
type Actor string

// The actors.
const (
	Kubelet   Actor = "(kubelet)"
	APIServer Actor = "(apiserver)"

	GarbageCollector     Actor = "generic-garbage-collector"
	NamespaceController  Actor = "namespace-controller"
	JobController        Actor = "job-controller"
	ReplicaSetController Actor = "replicaset-controller"
	ReplicationManager   Actor = "replication-controller"
	DaemonSetController  Actor = "daemon-set-controller"
	EndpointsController  Actor = "endpoint-controller"
	PodCollector         Actor = "pod-garbage-collector"
	VolumeController     Actor = "persistent-volume-binder"
)

// Request is a write that goes through admission.
type Request struct {
	Object    *snapshot.Object
	Operation admission.Operation
	// Subresource is empty, or such as "status".
	Subresource string
	// Finalizer is the one that an update removes, if any.
	Finalizer string
	// Unblocks means that an update clears blockOwnerDeletion. Any other update of the object itself that
	// names no finalizer removes the references to deleted owners.
	Unblocks bool
	// Collection means that the object is deleted along with its whole collection, by a request that has no name.
	Collection bool
	// Policy is a delete's propagation policy, if that is known.
	Policy metav1.DeletionPropagation
	// Actor makes the request, unless User, who is a person, is set.
	Actor Actor
	User  *authenticationv1.UserInfo
}

// Deletion is a request that deletes an object. By says whose it is.
func Deletion(obj *snapshot.Object) Request { return Request{Object: obj, Operation: admission.Delete} }

// DeletionWithNamespace is the request by which the namespace controller deletes an object.
func DeletionWithNamespace(obj *snapshot.Object) Request {
	return Request{
		Object: obj, Operation: admission.Delete, Collection: obj.Type.Allows("deletecollection"),
		Policy: metav1.DeletePropagationBackground, Actor: NamespaceController,
	}
}

// Update is the request by which a finalizer's controller removes it. With no finalizer, it is the garbage collector's
// change to the object's owner references.
func Update(obj *snapshot.Object, finalizer string) Request {
	request := Request{Object: obj, Operation: admission.Update, Finalizer: finalizer}
	switch finalizer {
	case "", metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents:
		request.Actor = GarbageCollector
	case volumes.ClaimFinalizer:
		request.Actor = "pvc-protection-controller"
	case volumes.VolumeFinalizer:
		request.Actor = "pv-protection-controller"
	case volumes.AttributesClassFinalizer:
		request.Actor = "volumeattributesclass-protection-controller"
	case batchv1.JobTrackingFinalizer:
		request.Actor = JobController
	case resourcev1.Finalizer:
		request.Actor = "resource-claim-controller"
	case clusterips.Finalizer:
		request.Actor = "service-cidrs-controller"
	case apiextensionsv1.CustomResourceCleanupFinalizer:
		request.Actor, request.Subresource = APIServer, "status"
	}
	return request
}

// On returns the request for a subresource, made by the controller that writes it.
func (r Request) On(subresource string) Request {
	r.Subresource = subresource
	return r.By(map[string]Actor{
		"Namespace": NamespaceController, "Pod": Kubelet, "Job": JobController, "PersistentVolume": VolumeController,
		"CustomResourceDefinition": APIServer,
	}[r.Object.Kind])
}

// By returns the request as an actor makes it.
func (r Request) By(actor Actor) Request {
	r.Actor = actor
	return r
}

// namespace is the one in the request's URL. For a Namespace, that is its own name.
func (r Request) namespace() string {
	if r.Object.Is(snapshot.Namespace) {
		return r.Object.Name
	}
	return r.Object.Namespace
}

func (r Request) attributes(version string) admission.Attributes {
	obj, name := r.Object, r.Object.Name
	if r.Collection {
		name = ""
	}
	return admission.NewAttributesRecord(nil, nil, obj.Type.GroupKind().WithVersion(version), r.namespace(), name,
		obj.Type.GVR().GroupResource().WithVersion(version), r.Subresource, r.Operation, nil, false, nil)
}

// Moment gives an object's metadata at the time of a request, or nil if the object is gone by then.
type Moment func(*snapshot.Object) *ownership.Object

// Moment returns the snapshot's own moment, but with what the request implies: an object loses a finalizer only once it is
// terminating, unless it is a Job's Pod, and a namespace is emptied only once it is terminating.
func (r Request) Moment() Moment {
	return func(obj *snapshot.Object) *ownership.Object {
		finalized := obj == r.Object && (r.Finalizer != "" && r.Finalizer != batchv1.JobTrackingFinalizer || r.Subresource == "finalize")
		emptied := r.Actor == NamespaceController && obj.IsNamespace() && obj.Name == r.Object.Namespace
		now := obj.Object
		now.Terminating = now.Terminating || finalized || emptied
		return &now
	}
}

// userInfo returns as much of request.userInfo as is known.
func (a *Admission) userInfo(request Request) map[string]any {
	if request.User != nil {
		return toTree(request.User)
	}
	switch request.Actor {
	case "":
		return nil
	case APIServer:
		return map[string]any{"username": user.APIServerUser, "groups": []any{user.AllAuthenticated, user.SystemPrivilegedGroup}}
	case Kubelet:
		var pod struct{ Spec struct{ NodeName string } }
		request.Object.Decode(&pod)
		return map[string]any{"username": "system:node:" + pod.Spec.NodeName, "groups": []any{user.NodesGroup, user.AllAuthenticated}}
	}
	if !a.usesAccounts() {
		return nil
	}
	var groups []any
	for _, group := range append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), user.AllAuthenticated) {
		groups = append(groups, group)
	}
	return map[string]any{"username": serviceaccount.MakeUsername(metav1.NamespaceSystem, string(request.Actor)), "groups": groups}
}

// controllersUseAccounts reports whether each controller acts as its own ServiceAccount, as it does unless kube-system
// shows otherwise. Kinship's controllers do so without creating the accounts.
func controllersUseAccounts(snap *snapshot.Snapshot) bool {
	has := func(name string) bool {
		return snap.Find(snapshot.For[*corev1.ServiceAccount](), metav1.NamespaceSystem, name) != nil
	}
	return !has("default") || has(string(GarbageCollector)) ||
		slices.ContainsFunc(snap.OfKind(snapshot.For[*corev1.Node]()), func(node *snapshot.Object) bool {
			return node.Annotations[podscript.NodeAnnotation] != ""
		})
}
