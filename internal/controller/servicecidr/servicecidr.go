// Package servicecidr marks ServiceCIDRs ready, and protects those that are in use.
package servicecidr

import (
	"context"
	"net/netip"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/reconcile"
)

// deletionGrace is how long Kubernetes keeps an unused ServiceCIDR, so that every API server stops allocating from it first.
const deletionGrace = 10 * time.Second

type serviceCIDR = *networkingv1.ServiceCIDR

type controller struct {
	rt        *reconcile.Runtime
	client    client.Client
	cidrs     *reconcile.Cache[serviceCIDR]
	addresses *reconcile.Cache[*networkingv1.IPAddress]
	queue     *reconcile.Queue[reconcile.Key]
}

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		rt: rt, client: rt.Client(client.Controller("service-cidrs-controller")),
		cidrs: reconcile.CacheOf[serviceCIDR](rt), addresses: reconcile.CacheOf[*networkingv1.IPAddress](rt),
	}
	c.queue = reconcile.NewQueue(rt, "service-cidr", c.sync)
	terminating := map[reconcile.Key]bool{}
	recheck := func() {
		for key := range terminating {
			c.queue.Add(key)
		}
	}
	c.cidrs.OnChange(func(old, cidr serviceCIDR) {
		key := reconcile.KeyOf(reconcile.Latest(old, cidr))
		delete(terminating, key)
		if cidr != nil && cidr.DeletionTimestamp != nil {
			terminating[key] = true
		}
		c.queue.Add(key)
		recheck()
	})
	c.addresses.OnChange(func(_, _ *networkingv1.IPAddress) { recheck() })
}

func (c *controller) sync(ctx context.Context, key reconcile.Key) error {
	cidr := c.cidrs.Get(key)
	if cidr == nil {
		c.queue.CancelTimer(key)
		return nil
	}
	if cidr.DeletionTimestamp == nil {
		return client.IgnoreNotFound(c.protect(ctx, cidr))
	}
	if err := c.rt.CatchUp(ctx, "", catalog.For[*networkingv1.IPAddress]()); err != nil {
		return err
	}
	if c.isNeeded(cidr) {
		return client.IgnoreNotFound(c.setReady(ctx, cidr, metav1.ConditionFalse, networkingv1.ServiceCIDRReasonTerminating,
			"There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR"))
	}
	if due := cidr.DeletionTimestamp.Add(deletionGrace); c.rt.Clock().Now().Before(due) {
		c.queue.AddAt(key, due)
		return nil
	}
	return client.RemoveFinalizer(ctx, c.client, client.RefTo(catalog.Of(cidr), cidr), clusterips.Finalizer)
}

func (c *controller) protect(ctx context.Context, cidr serviceCIDR) error {
	_, err := client.Edit(ctx, c.client, cidr, func(live serviceCIDR) bool {
		if live.DeletionTimestamp != nil || slices.Contains(live.Finalizers, clusterips.Finalizer) {
			return false
		}
		live.Finalizers = append(live.Finalizers, clusterips.Finalizer)
		return true
	})
	if err != nil {
		return err
	}
	return c.setReady(ctx, cidr, metav1.ConditionTrue, "", clusterips.ReadyMessage)
}

func (c *controller) setReady(ctx context.Context, cidr serviceCIDR, status metav1.ConditionStatus, reason, message string) error {
	_, err := client.EditStatus(ctx, c.client, cidr, func(live serviceCIDR) bool {
		return meta.SetStatusCondition(&live.Status.Conditions, metav1.Condition{
			Type: networkingv1.ServiceCIDRConditionReady, Status: status, Reason: reason, Message: message,
			LastTransitionTime: metav1.NewTime(c.rt.Clock().Now()),
		})
	})
	return err
}

// isNeeded reports whether a terminating ServiceCIDR has a ClusterIP that is in no lasting one.
func (c *controller) isNeeded(cidr serviceCIDR) bool {
	var lasting []netip.Prefix
	for _, other := range c.cidrs.All() {
		if other.DeletionTimestamp == nil {
			lasting = append(lasting, networksOf(other)...)
		}
	}
	own := networksOf(cidr)
	return slices.ContainsFunc(c.addresses.All(), func(address *networkingv1.IPAddress) bool {
		ip, _ := netip.ParseAddr(address.Name) // No network contains an invalid address.
		contains := func(network netip.Prefix) bool { return network.Contains(ip) }
		return clusterips.IsRecord(address) && slices.ContainsFunc(own, contains) && !slices.ContainsFunc(lasting, contains)
	})
}

func networksOf(cidr serviceCIDR) (networks []netip.Prefix) {
	for _, text := range cidr.Spec.CIDRs {
		if network, err := netip.ParsePrefix(text); err == nil {
			networks = append(networks, network)
		}
	}
	return networks
}
