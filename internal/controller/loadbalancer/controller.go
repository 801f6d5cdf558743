// Package loadbalancer simulates a cloud provider: it gives each LoadBalancer Service an address. Nothing listens
// there unless Pods run as processes.
package loadbalancer

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/reconcile"
)

const component = "service-controller"

type controller struct {
	cluster  client.Client
	events   *reconcile.Recorder
	services *reconcile.Cache[*corev1.Service]

	onLoopback bool
}

// Register adds the load balancer controller to a runtime. If onLoopback is set, it assigns loopback addresses.
func Register(rt *reconcile.Runtime, onLoopback bool) {
	c := &controller{
		onLoopback: onLoopback, cluster: rt.Client(client.Controller(component)), services: reconcile.CacheOf[*corev1.Service](rt),
	}
	c.events = rt.Recorder(c.cluster, component)
	c.services.Enqueue(reconcile.NewQueue(rt, "service", c.reconcile))
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	switch svc := c.services.Get(key); {
	case svc == nil:
		// A Service with a loadBalancerClass belongs to another implementation.
	case svc.Spec.Type == corev1.ServiceTypeLoadBalancer && svc.Spec.LoadBalancerClass == nil && svc.DeletionTimestamp == nil:
		return client.IgnoreNotFound(c.ensure(ctx, svc))
	case slices.Contains(svc.Finalizers, finalizers.LoadBalancer) && svc.Spec.LoadBalancerClass == nil:
		return client.IgnoreNotFound(c.release(ctx, svc))
	}
	return nil
}

func (c *controller) ensure(ctx context.Context, svc *corev1.Service) (err error) {
	protected, ingress := slices.Contains(svc.Finalizers, finalizers.LoadBalancer), c.ingressOf(svc)
	if ingress == nil {
		return nil
	}
	// An address that someone else has written stays, so that a test can act as the provider itself.
	if protected && len(svc.Status.LoadBalancer.Ingress) > 0 &&
		(svc.Spec.LoadBalancerIP == "" || equality.Semantic.DeepEqual(svc.Status.LoadBalancer.Ingress, ingress)) {
		return nil
	}
	c.events.Normal(ctx, svc, "EnsuringLoadBalancer", "Ensuring load balancer")
	svc = svc.DeepCopy()
	if !protected {
		svc.Finalizers = append(svc.Finalizers, finalizers.LoadBalancer)
		if svc, err = client.Update(ctx, c.cluster, svc); err != nil {
			return err
		}
	}
	if len(svc.Status.LoadBalancer.Ingress) == 0 || svc.Spec.LoadBalancerIP != "" {
		svc.Status.LoadBalancer.Ingress = ingress
		if _, err := client.UpdateStatus(ctx, c.cluster, svc); err != nil {
			return err
		}
	}
	c.events.Normal(ctx, svc, "EnsuredLoadBalancer", "Ensured load balancer")
	return nil
}

// ingressOf returns the address that a Service asks for, or else its cluster IP moved to the next /16, as
// from 10.96.0.7 to 10.97.0.7 or 127.97.0.7, which makes it unique. A Service from another cluster may have
// no IPv4 address, and then gets none.
func (c *controller) ingressOf(svc *corev1.Service) []corev1.LoadBalancerIngress {
	address, err := netip.ParseAddr(svc.Spec.LoadBalancerIP)
	if err != nil {
		address, _ = netip.ParseAddr(svc.Spec.ClusterIP)
		if !address.Is4() {
			return nil
		}
		octets := address.As4()
		octets[1]++
		if c.onLoopback {
			octets[0] = 127
		}
		address = netip.AddrFrom4(octets)
	}
	return []corev1.LoadBalancerIngress{{IP: address.String(), IPMode: ptr.To(corev1.LoadBalancerIPModeVIP)}}
}

func (c *controller) release(ctx context.Context, svc *corev1.Service) error {
	c.events.Normal(ctx, svc, "DeletingLoadBalancer", "Deleting load balancer")
	_, err := client.EditStatus(ctx, c.cluster, svc, func(live *corev1.Service) bool {
		had := len(live.Status.LoadBalancer.Ingress) > 0
		live.Status.LoadBalancer.Ingress = nil
		return had
	})
	if err == nil {
		err = client.RemoveFinalizer(ctx, c.cluster, client.RefTo(catalog.Of(svc), svc), finalizers.LoadBalancer)
	}
	if err == nil {
		c.events.Normal(ctx, svc, "DeletedLoadBalancer", "Deleted load balancer")
	}
	return err
}
