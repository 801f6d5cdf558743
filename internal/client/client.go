// Package client defines how controllers read and write a cluster. Its errors are Kubernetes API errors.
package client

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Cluster gives controllers their clients and their feed of changes.
type Cluster interface {
	As(Identity) Client
	// Feed returns the cluster's changes, starting from nothing. It has one reader.
	Feed() Feed
}

// Client reads live objects, and writes them through defaulting, admission and validation. It never modifies or keeps
// an object that it is given. The objects that a read returns belong to the caller, unless its Identity says otherwise.
// The result of a write is borrowed: it may lack managedFields, and the caller may set its fields but must change nothing that
// they point to.
// A request for a custom kind whose CRD has been deleted returns a conflict.
type Client interface {
	// Kinds returns the kinds that the cluster has now.
	Kinds() *catalog.Catalog
	Get(ctx context.Context, kind *catalog.Kind, namespace, name string) (catalog.Object, error)
	// List returns the objects of one namespace, or of all if namespace is empty.
	List(ctx context.Context, kind *catalog.Kind, namespace string) ([]catalog.Object, error)
	Create(ctx context.Context, kind *catalog.Kind, obj catalog.Object) (catalog.Object, error)
	// Edit reads the live object, applies change and writes the result, to the subresource if one is named. change gets
	// its own copy, and runs again after a conflict. If it returns false, nothing is written and Edit returns the live
	// object. An object with the same name but another UID counts as not found.
	Edit(ctx context.Context, target Ref, subresource string, change func(catalog.Object) (bool, error)) (catalog.Object, error)
	// Delete deletes the target. It returns a conflict if an object with the same name but another UID has replaced it.
	Delete(ctx context.Context, target Ref, options metav1.DeleteOptions) error
	// DeleteCollection deletes all of a kind's objects in a namespace with one request, which has no name when admission
	// sees it. It goes in name order, and stops at the first failure. pending are the objects that the caller has just listed
	// and that a delete would change. If no admission plugin can tell, a client may delete only those, in the given order.
	DeleteCollection(ctx context.Context, kind *catalog.Kind, namespace string, pending []catalog.Object, options metav1.DeleteOptions) error
	// Bind assigns a Pod to a node.
	Bind(ctx context.Context, binding *corev1.Binding) error
}

// Ref identifies one object. With no UID, it matches any object of that name.
type Ref struct {
	Kind            *catalog.Kind
	Namespace, Name string
	UID             types.UID
}

// RefTo returns the Ref of an object of a kind.
func RefTo(kind *catalog.Kind, obj metav1.Object) Ref {
	return Ref{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
}

// Guard adds the UID, if there is one, to the preconditions of a delete.
func (r Ref) Guard(options *metav1.DeleteOptions) {
	if r.UID != "" {
		guard := ptr.Deref(options.Preconditions, metav1.Preconditions{})
		guard.UID = new(r.UID)
		options.Preconditions = &guard
	}
}

func (r Ref) String() string { return r.Kind.Name + "/" + r.Namespace + "/" + r.Name }

// Identity is who a client acts as. The names are Kubernetes' own, which users' webhooks exempt.
type Identity struct {
	User   string
	Groups []string
	// Manager is the name in managedFields.
	Manager string
	// SkipsAdmission is for the work that kube-apiserver does directly on its storage. Only an in-process client honours it.
	SkipsAdmission bool
	// Borrows lets reads return borrowed objects, as writes do.
	Borrows bool
	// NeedsOnlyMetadata lets Get return an object that is shared, and of which only the metadata may be read.
	NeedsOnlyMetadata bool
}

// Controller returns the identity of the controller that has this ServiceAccount in Kubernetes, such
// as "replicaset-controller".
func Controller(serviceAccount string) Identity {
	return Identity{
		User:    "system:serviceaccount:kube-system:" + serviceAccount,
		Groups:  []string{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
		Manager: "kube-controller-manager",
	}
}

// APIServer returns the identity under which the API server writes for itself.
func APIServer() Identity {
	return Identity{User: "system:apiserver", Groups: []string{"system:masters", "system:authenticated"}, Manager: "kube-apiserver"}
}

// Storage returns the identity of the API server when it writes straight to its storage, where admission does not see it.
func Storage() Identity {
	identity := APIServer()
	identity.SkipsAdmission = true
	return identity
}

// Feed delivers every change to a cluster, in the order of the writes. For Events, it delivers only deletions.
type Feed interface {
	// Ready receives a value when there may be changes to read.
	Ready() <-chan struct{}
	// Read calls handle for each change since the last call, including every write that has returned. Calls must not
	// overlap.
	//
	// Objects of the built-in kinds for which whole returns true are delivered in full. Of the others, only the metadata
	// may be read. A deletion of any kind may carry only metadata, in which case the object's last state is the one last
	// delivered. No object has managedFields, and nobody may change one.
	Read(whole func(*catalog.Kind) bool, handle func(Change)) error
}

// Change is one write, or a new set of kinds.
type Change struct {
	// Kinds is set if the set of kinds has changed. The other fields are then empty.
	Kinds *catalog.Catalog

	Kind *catalog.Kind
	// Object is the new state, or the last one if Deleted, which may have the resourceVersion of the last write.
	Object  catalog.Object
	Deleted bool
}

// Lagging is a Cluster whose feed watches each kind separately. The feed has every completed write of this Cluster's
// own clients, but other clients' writes arrive late, and out of order across kinds.
type Lagging interface {
	// CatchUp returns once the feed has every write that completed before the call, to the given kinds (default: all) in
	// a namespace (empty: all).
	CatchUp(ctx context.Context, namespace string, kinds ...*catalog.Kind) error
}
