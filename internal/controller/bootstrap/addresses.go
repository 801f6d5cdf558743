package bootstrap

import (
	"context"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/reconcile"
)

// leakGrace is how long an IPAddress may be without its Service. The registry creates it just before the Service, and
// deletes it just after.
const leakGrace = time.Minute

// Addresses returns the default ServiceCIDR and the IPAddress of the API server's Service, ready to be stored. If protected
// is true, the ServiceCIDR is as its controller leaves it.
func Addresses(network netip.Prefix, started time.Time, protected bool) []catalog.Object {
	svc := apiService(network, 0)
	address := clusterips.Record(svc, svc.Spec.ClusterIP)
	cidr, apiServer := defaultCIDR(network), client.APIServer().Manager
	stamp(address, apiServer, started)
	stamp(cidr, apiServer, started)
	ready := metav1.Condition{
		Type: networkingv1.ServiceCIDRConditionReady, Status: metav1.ConditionTrue,
		Message: "Kubernetes default Service CIDR is ready", LastTransitionTime: metav1.NewTime(started),
	}
	owned := conditionFields
	if protected {
		ready.Message, owned = clusterips.ReadyMessage, `{".":{},"f:status":{},"f:type":{}}`
		cidr.Finalizers = []string{clusterips.Finalizer}
		cidr.ManagedFields = append(cidr.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: client.Controller("").Manager, Operation: metav1.ManagedFieldsOperationUpdate, Time: &ready.LastTransitionTime,
			APIVersion: catalog.Of(cidr).APIVersion(), FieldsType: "FieldsV1",
			FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:finalizers":{".":{},"v:\"` + clusterips.Finalizer + `\"":{}}}}`),
		})
		ownCondition(cidr, "service-cidr-controller", ready.Type, conditionFields)
	}
	cidr.Status.Conditions = []metav1.Condition{ready}
	ownCondition(cidr, "kubernetes-service-cidr-controller", ready.Type, owned)
	return []catalog.Object{address, cidr}
}

func defaultCIDR(network netip.Prefix) *networkingv1.ServiceCIDR {
	return &networkingv1.ServiceCIDR{
		ObjectMeta: metav1.ObjectMeta{Name: clusterips.DefaultName}, Spec: networkingv1.ServiceCIDRSpec{CIDRs: []string{network.String()}},
	}
}

// addressRepair keeps the IPAddresses in step with the Services, where the registry has not: after a crash, on data from
// before there were IPAddresses, or when a user has deleted one.
type addressRepair struct {
	rt        *reconcile.Runtime
	client    client.Client
	events    *reconcile.Recorder
	services  *reconcile.Cache[*corev1.Service]
	byAddress *reconcile.Index[*corev1.Service]
	addresses *reconcile.Cache[*networkingv1.IPAddress]
	queue     *reconcile.Queue[string]
}

// keepAddresses adds the controllers that repair IPAddresses, and restore the default ServiceCIDR for a network.
func keepAddresses(rt *reconcile.Runtime, network netip.Prefix) {
	cluster := rt.Client(client.APIServer())
	r := &addressRepair{
		rt: rt, client: cluster, events: rt.Recorder(cluster, "ipallocator-repair-controller"),
		services: reconcile.CacheOf[*corev1.Service](rt), addresses: reconcile.CacheOf[*networkingv1.IPAddress](rt),
	}
	r.byAddress = r.services.NewIndex(func(svc *corev1.Service) string { return append(clusterips.Of(svc), "")[0] })
	r.queue = reconcile.NewQueue(rt, "ipaddress-repair", r.sync)
	r.watch()

	restore := reconcile.NewQueue(rt, "default-service-cidr", func(ctx context.Context, _ struct{}) error {
		_, err := client.Create(ctx, cluster, defaultCIDR(network))
		return ignoreExists(err)
	})
	reconcile.CacheOf[*networkingv1.ServiceCIDR](rt).OnChange(func(old, cidr *networkingv1.ServiceCIDR) {
		if cidr == nil && old.Name == clusterips.DefaultName {
			restore.Add(struct{}{})
		}
	})
}

func (r *addressRepair) watch() {
	// The API server's own IPAddress is stored only when some IPAddress is first needed. It is not missing before then.
	inUse := false
	r.addresses.OnChange(func(old, address *networkingv1.IPAddress) {
		inUse = true
		switch {
		case address == nil:
			r.queue.Add(old.Name)
		case clusterips.IsRecord(address) && !r.isHeld(address):
			r.queue.AddAt(address.Name, address.CreationTimestamp.Add(leakGrace))
		}
	})
	r.services.OnChange(func(old, svc *corev1.Service) {
		was, is := clusterips.Of(old), clusterips.Of(svc)
		if slices.Equal(was, is) {
			return
		}
		for _, name := range was {
			r.queue.AddAfter(name, leakGrace)
		}
		for _, name := range is {
			if inUse || !clusterips.IsAPIServer(svc) {
				r.queue.Add(name)
			}
		}
	})
}

func (r *addressRepair) isHeld(address *networkingv1.IPAddress) bool {
	parent := address.Spec.ParentRef
	return slices.Contains(clusterips.Of(r.services.Get(reconcile.Key{Namespace: parent.Namespace, Name: parent.Name})), address.Name)
}

func (r *addressRepair) sync(ctx context.Context, name string) error {
	r.queue.CancelTimer(name)
	r.rt.Sync() // Any change that the cancelled timer stood for is now in the caches.
	address := r.addresses.Get(reconcile.Key{Name: name})
	if holders := r.byAddress.Get(name); address == nil && len(holders) > 0 {
		_, err := client.Create(ctx, r.client, clusterips.Record(holders[0], name))
		return ignoreExists(err)
	}
	if !clusterips.IsRecord(address) || address.DeletionTimestamp != nil || r.isHeld(address) {
		return nil
	}
	if due := address.CreationTimestamp.Add(leakGrace); r.rt.Clock().Now().Before(due) {
		r.queue.AddAt(name, due)
		return nil
	}
	if err := r.client.Delete(ctx, client.RefTo(catalog.Of(address), address), metav1.DeleteOptions{}); err != nil {
		return client.IgnoreNotFound(err)
	}
	parent := address.Spec.ParentRef
	r.events.Warning(ctx, address, "IPAddressNotAllocated",
		"IPAddress: %s for Service %s/%s appears to have leaked: cleaning up", name, parent.Namespace, parent.Name)
	return nil
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
