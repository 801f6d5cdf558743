package aggregator

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// As returns a client that sends each request to the registry or to the kind's aggregated API.
func (v *View) As(identity client.Identity) client.Client {
	return &routingClient{v.Registry.As(identity), v, identity}
}

type routingClient struct {
	client.Client
	view     *View
	identity client.Identity
}

func (c *routingClient) Kinds() *catalog.Catalog {
	cluster := c.view.remote.Load()
	if cluster == nil {
		return c.Client.Kinds()
	}
	return c.view.merge(c.Client.Kinds(), cluster.As(c.identity).Kinds())
}

func (c *routingClient) route(ctx context.Context, kind *catalog.Kind) (context.Context, client.Client) {
	cluster := c.view.remote.Load()
	if cluster == nil || !kind.Custom {
		return ctx, c.Client
	}
	if c.Client.Kinds().ByResource(kind.GVR()) != nil || c.view.aggregator.all()[kind.GroupVersion()] == nil {
		return ctx, c.Client
	}
	return request.WithUser(ctx, userOf(c.identity)), cluster.As(c.identity)
}

func (c *routingClient) Get(ctx context.Context, kind *catalog.Kind, namespace, name string) (catalog.Object, error) {
	ctx, to := c.route(ctx, kind)
	return to.Get(ctx, kind, namespace, name)
}

func (c *routingClient) List(ctx context.Context, kind *catalog.Kind, namespace string) ([]catalog.Object, error) {
	ctx, to := c.route(ctx, kind)
	return to.List(ctx, kind, namespace)
}

func (c *routingClient) Create(ctx context.Context, kind *catalog.Kind, obj catalog.Object) (catalog.Object, error) {
	ctx, to := c.route(ctx, kind)
	return to.Create(ctx, kind, obj)
}

func (c *routingClient) Edit(ctx context.Context, target client.Ref, subresource string,
	change func(catalog.Object) (bool, error),
) (catalog.Object, error) {
	ctx, to := c.route(ctx, target.Kind)
	return to.Edit(ctx, target, subresource, change)
}

func (c *routingClient) Delete(ctx context.Context, target client.Ref, options metav1.DeleteOptions) error {
	ctx, to := c.route(ctx, target.Kind)
	return to.Delete(ctx, target, options)
}

func (c *routingClient) DeleteCollection(ctx context.Context, kind *catalog.Kind, namespace string, pending []catalog.Object,
	options metav1.DeleteOptions,
) error {
	ctx, to := c.route(ctx, kind)
	return to.DeleteCollection(ctx, kind, namespace, pending, options)
}
