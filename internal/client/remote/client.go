package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// maxEditAttempts bounds the retries on conflict. After that, the work queue retries the whole reconcile.
const maxEditAttempts = 10

var namespaceKind = catalog.For[*corev1.Namespace]()

type caller struct {
	*Cluster
	manager string
}

func (c caller) Kinds() *catalog.Catalog {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.kinds.catalog
}

func (c caller) Get(ctx context.Context, kind *catalog.Kind, namespace, name string) (catalog.Object, error) {
	obj, _, err := c.read(ctx, client.Ref{Kind: kind, Namespace: namespace, Name: name}, "")
	return obj, err
}

// read returns the live object with the target's name, or its Scale, both decoded and as the server sent it.
func (c caller) read(ctx context.Context, target client.Ref, subresource string) (catalog.Object, []byte, error) {
	if target.Name == "" {
		return nil, nil, apierrors.NewNotFound(target.Kind.GroupResource(), "")
	}
	before := c.cached(target)
	raw, err := c.send(ctx, c.rest.Get(), target, subresource, nil)
	if apierrors.IsNotFound(err) {
		return nil, nil, cmp.Or(before.awaitResult(ctx, nil), err)
	}
	if err != nil {
		return nil, nil, err
	}
	obj, err := before.accept(ctx, target.Kind, subresource, raw)
	return obj, raw, err
}

// accept decodes a response, and waits until the feed has that object.
func (before cacheState) accept(ctx context.Context, kind *catalog.Kind, subresource string, raw []byte) (obj catalog.Object, err error) {
	if subresource == "scale" {
		obj = &autoscalingv1.Scale{}
		err = json.Unmarshal(raw, obj)
	} else {
		obj, err = decode(kind, true, raw)
	}
	if err == nil {
		err = before.awaitResult(ctx, obj)
	}
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// refresh brings the feed up to date with one object, for when a response does not say what became of it.
func (c caller) refresh(ctx context.Context, target client.Ref) error {
	if c.cached(target).stream == nil {
		return nil
	}
	_, _, err := c.read(ctx, target, "")
	return client.IgnoreNotFound(err)
}

func (c caller) List(ctx context.Context, kind *catalog.Kind, namespace string) ([]catalog.Object, error) {
	objects, _, err := c.list(ctx, kind, namespace, true)
	return objects, err
}

func (c caller) Create(ctx context.Context, kind *catalog.Kind, given catalog.Object) (catalog.Object, error) {
	obj := given.DeepCopyObject().(catalog.Object)
	obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
	obj.SetResourceVersion("")
	obj.SetUID("")
	target := client.RefTo(kind, obj)
	raw, err := c.send(ctx, c.rest.Post().Param("fieldManager", c.manager), client.Ref{Kind: kind, Namespace: target.Namespace}, "", obj)
	if apierrors.IsAlreadyExists(err) {
		return nil, cmp.Or(c.refresh(ctx, target), err)
	}
	if err != nil {
		return nil, err
	}
	return c.cached(target).accept(ctx, kind, "", raw)
}

func (c caller) Edit(
	ctx context.Context, target client.Ref, subresource string, change func(catalog.Object) (bool, error),
) (catalog.Object, error) {
	source := ""
	if subresource == "scale" {
		source = subresource
	}
	for range maxEditAttempts {
		live, raw, err := c.read(ctx, target, source)
		if err != nil {
			return nil, err
		}
		if target.UID != "" && live.GetUID() != target.UID {
			return nil, apierrors.NewNotFound(target.Kind.GroupResource(), target.Name)
		}
		edited := live.DeepCopyObject().(catalog.Object)
		changed, err := change(edited)
		if err != nil {
			return nil, err
		}
		if !changed {
			return live, nil
		}
		body, err := rewrite(raw, live, edited)
		if err != nil {
			return nil, err
		}
		raw, err = c.send(ctx, c.rest.Put().Param("fieldManager", c.manager), target, subresource, body)
		switch {
		case err == nil:
			return c.acceptEdit(ctx, target, subresource, raw)
		case apierrors.IsNotFound(err) && client.IsNamespaceClosed(err) && target.Kind != namespaceKind:
			// The object outlived its namespace, whose finalizers were removed by force, so it cannot be written.
			return nil, client.Stale(target)
		case !apierrors.IsConflict(err) && !apierrors.IsNotFound(err):
			return nil, err
		}
	}
	return nil, client.Stale(target)
}

func (c caller) acceptEdit(ctx context.Context, target client.Ref, subresource string, raw []byte) (catalog.Object, error) {
	obj, err := c.cached(target).accept(ctx, target.Kind, subresource, raw)
	// If an update removes the object, the response shows the state before it, finalizers included.
	if err == nil && obj.GetDeletionTimestamp() != nil {
		err = c.refresh(ctx, target)
	}
	return obj, err
}

func (c caller) Delete(ctx context.Context, target client.Ref, options metav1.DeleteOptions) error {
	options.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "DeleteOptions"})
	target.Guard(&options)
	before := c.cached(target)
	raw, err := c.send(ctx, c.rest.Delete(), target, "", &options)
	// The server responds with a Status, and not the object, only if the object is gone.
	var response metav1.TypeMeta
	gone := err == nil && json.Unmarshal(raw, &response) == nil && response.Kind == "Status"
	switch {
	case gone, apierrors.IsNotFound(err):
		return cmp.Or(before.awaitResult(ctx, nil), err)
	case err == nil, apierrors.IsConflict(err):
		return cmp.Or(c.refresh(ctx, target), err)
	}
	return err
}

func (c caller) DeleteCollection(
	ctx context.Context, kind *catalog.Kind, namespace string, pending []catalog.Object, options metav1.DeleteOptions,
) error {
	options.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: "DeleteOptions"})
	_, err := c.send(ctx, c.rest.Delete(), client.Ref{Kind: kind, Namespace: namespace}, "", &options)
	if apierrors.IsForbidden(err) {
		// Attach does not require this verb. A refusal by admission, which is Forbidden too, must not be retried by name.
		access := authorizationv1.ResourceAttributes{Verb: "deletecollection", Group: kind.Group, Resource: kind.Resource, Namespace: namespace}
		if allowed, reviewErr := c.allows(ctx, access); reviewErr == nil && !allowed {
			return client.DeleteEach(ctx, c, kind, pending, options)
		}
	}
	// Even a request that failed may have deleted some objects.
	return cmp.Or(err, c.CatchUp(ctx, namespace, kind))
}

func (c caller) Bind(ctx context.Context, given *corev1.Binding) error {
	binding := given.DeepCopy()
	binding.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Binding"))
	target := client.RefTo(catalog.For[*corev1.Pod](), binding)
	_, err := c.send(ctx, c.rest.Post(), target, "binding", binding)
	return cmp.Or(c.refresh(ctx, target), err)
}

// Require returns an error if the server says that the user may not use one of the verbs on every resource.
func (c *Cluster) Require(ctx context.Context, verbs ...string) error {
	for _, verb := range verbs {
		allowed, err := c.allows(ctx, authorizationv1.ResourceAttributes{Verb: verb, Group: "*", Resource: "*"})
		if err != nil {
			return fmt.Errorf("ask what the user may do: %w", err)
		}
		if !allowed {
			return fmt.Errorf("the user may not %s every resource, as the garbage collector and the namespace controller must", verb)
		}
	}
	return nil
}

// allows asks the server whether the user has some access. A server that serves no access reviews is taken to allow it.
func (c *Cluster) allows(ctx context.Context, access authorizationv1.ResourceAttributes) (bool, error) {
	version := authorizationv1.SchemeGroupVersion
	reviews := caller{Cluster: c}.Kinds().ByResource(version.WithResource("selfsubjectaccessreviews"))
	if reviews == nil {
		return true, nil
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.SetGroupVersionKind(version.WithKind("SelfSubjectAccessReview"))
	review.Spec.ResourceAttributes = &access
	raw, err := c.send(ctx, c.rest.Post(), client.Ref{Kind: reviews}, "", review)
	if err == nil {
		err = json.Unmarshal(raw, review)
	}
	return review.Status.Allowed, err
}
