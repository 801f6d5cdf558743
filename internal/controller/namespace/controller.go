// Package namespace deletes the contents of terminating namespaces, and then finalizes them.
package namespace

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/namespaces"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/ownership"
)

type controller struct {
	discover   func(context.Context) error
	rt         *reconcile.Runtime
	client     client.Client
	namespaces *reconcile.Cache[*corev1.Namespace]
}

// Config adjusts the controller.
type Config struct {
	// Discover, if set, refreshes the client's kinds. While it fails, no namespace is finalized.
	Discover func(context.Context) error
}

// Register adds the namespace controller to a runtime.
func Register(rt *reconcile.Runtime, config Config) {
	c := &controller{
		discover: config.Discover, rt: rt, client: rt.Client(client.Controller("namespace-controller")),
		namespaces: reconcile.CacheOf[*corev1.Namespace](rt),
	}
	watchDeletions(rt, reconcile.NewQueue(rt, "namespace", c.reconcile))
}

func awaitsEmptying(namespace *corev1.Namespace) bool {
	return namespace != nil && namespace.DeletionTimestamp != nil && namespaces.IsEmptiedFirst(namespace.Spec)
}

func (c *controller) reconcile(ctx context.Context, name string) error {
	namespace := c.namespaces.Get(reconcile.Key{Name: name})
	if !awaitsEmptying(namespace) {
		return nil
	}
	// The cache may not show yet that the namespace was force-finalized and recreated under the same name.
	live, err := client.Get[*corev1.Namespace](ctx, c.client, "", name)
	if err != nil || !awaitsEmptying(live) {
		return client.IgnoreNotFound(err)
	}
	left := remainder{}
	if c.discover != nil {
		left.discoveryErr = c.discover(ctx)
	}
	pods := catalog.For[*corev1.Pod]()
	left.add(pods, c.empty(ctx, pods, name))
	podsRemain := len(left.objects) > 0
	if podsRemain {
		// Kubernetes deletes nothing else until the Pods are gone, and does not report them in the conditions.
		left = remainder{failures: left.failures, discoveryErr: left.discoveryErr}
	} else {
		for _, kind := range c.client.Kinds().Resources() {
			if kind != pods && kind.Namespaced && !kind.Unserved && kind.Allows("delete") && kind.Allows("list") {
				left.add(kind, c.empty(ctx, kind, name))
			}
		}
	}
	_, err = client.EditStatus(ctx, c.client, live, func(live *corev1.Namespace) bool { return left.report(live, c.rt.Clock().Now()) })
	err = errors.Join(append(left.failures, left.discoveryErr, client.IgnoreNotFound(err))...)
	if err != nil || podsRemain || len(left.objects) > 0 {
		return err
	}
	_, err = client.EditPart(ctx, c.client, live, "finalize", func(live *corev1.Namespace) bool {
		isOurs := func(f corev1.FinalizerName) bool { return f == corev1.FinalizerKubernetes }
		live.Spec.Finalizers = slices.DeleteFunc(live.Spec.Finalizers, isOurs)
		return true
	})
	return client.IgnoreNotFound(err)
}

// outcome is what is left of one kind after its objects were deleted.
type outcome struct {
	remaining []catalog.Object
	err       error
}

func (c *controller) empty(ctx context.Context, kind *catalog.Kind, namespace string) outcome {
	objects, err := c.client.List(ctx, kind, namespace)
	var pending []catalog.Object
	for _, obj := range objects {
		if namespaces.NeedsDelete(ownership.Of("", "", obj)) {
			pending = append(pending, obj)
		}
	}
	if len(pending) > 0 {
		if err = c.deleteAll(ctx, kind, namespace, pending); err == nil {
			objects, err = c.client.List(ctx, kind, namespace)
		}
	}
	if err = client.IgnoreNotFound(err); err != nil {
		return outcome{err: err}
	}
	return outcome{remaining: objects}
}

// deleteAll deletes a kind's collection or, if its API does not support that, each pending object.
func (c *controller) deleteAll(ctx context.Context, kind *catalog.Kind, namespace string, pending []catalog.Object) error {
	if kind == catalog.For[*corev1.Pod]() {
		// Delete Pods that have finalizers first. Our nodes remove a Pod at once, and the garbage collector would then edit
		// any of its dependents that have finalizers and are not terminating yet.
		slices.SortStableFunc(pending, func(a, b catalog.Object) int { return len(b.GetFinalizers()) - len(a.GetFinalizers()) })
	}
	options := metav1.DeleteOptions{PropagationPolicy: new(namespaces.Policy)}
	if kind.Allows("deletecollection") {
		err := c.client.DeleteCollection(ctx, kind, namespace, pending, options)
		if !apierrors.IsMethodNotSupported(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return client.DeleteEach(ctx, c.client, kind, pending, options)
}
