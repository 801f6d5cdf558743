// Package client is all that a controller may do to a cluster. Its errors are Kubernetes' API
// errors.
package client

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Cluster gives controllers their clients and their news.
type Cluster interface {
	As(Identity) Client
	// Feed returns the cluster's changes, starting from nothing. It has one reader.
	Feed() Feed
}

// Client reads live objects and writes them, through defaults, admission and validation. It never
// changes or keeps an object that it is given, and those that it returns belong to the caller.
// A custom kind that the cluster no longer has gives a conflict.
type Client interface {
	// Kinds returns the kinds that the cluster has now.
	Kinds() *catalog.Catalog
	Get(ctx context.Context, kind *catalog.Kind, namespace, name string) (catalog.Object, error)
	// List returns the objects of one namespace, or of all if namespace is empty.
	List(ctx context.Context, kind *catalog.Kind, namespace string) ([]catalog.Object, error)
	Create(ctx context.Context, kind *catalog.Kind, obj catalog.Object) (catalog.Object, error)
	// Edit writes what change makes of the live object, to a subresource unless that is empty. change
	// gets its own copy, and runs again if another writer comes between. If it returns false, nothing
	// is written, and Edit returns the live object. A namesake with another UID counts as not found.
	Edit(ctx context.Context, target Ref, subresource string, change func(catalog.Object) (bool, error)) (catalog.Object, error)
	// Delete deletes the target, unless a namesake with another UID has replaced it: that is a
	// conflict.
	Delete(ctx context.Context, target Ref, options metav1.DeleteOptions) error
	// Bind assigns a Pod to a node.
	Bind(ctx context.Context, binding *corev1.Binding) error
}

// Ref identifies one object. With no UID, it means whichever has the name.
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
		guard.UID = &r.UID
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

// Feed is every change to a cluster, in the order of the writes. Of Events, it has only removals.
type Feed interface {
	// Ready receives a value when there may be changes to read.
	Ready() <-chan struct{}
	// Read passes to handle each change that is new since the last call, among them every write that
	// has returned. Objects of the built-in kinds that whole accepts come complete; others come as
	// *metav1.PartialObjectMetadata. So may any removal: the object is then as it was last passed. None
	// has managedFields. Calls must not overlap.
	Read(whole func(*catalog.Kind) bool, handle func(Change)) error
}

// Change is one write, or a new set of kinds.
type Change struct {
	// Kinds, if set, is the whole of the change.
	Kinds *catalog.Catalog

	Kind *catalog.Kind
	// Object is the new state, or the last one if Deleted.
	Object  catalog.Object
	Deleted bool
}

// Lagging is a Cluster whose feed follows each kind apart. It has every write of this Cluster's own
// clients that has returned, but those of others come late, and out of order across kinds.
type Lagging interface {
	// CatchUp returns once the feed has every write that was answered before the call, to the kinds
	// (all, if none is given) in a namespace (everywhere, if that is empty).
	CatchUp(ctx context.Context, namespace string, kinds ...*catalog.Kind) error
}
