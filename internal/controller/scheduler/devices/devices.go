// Package devices is the scheduler's DynamicResources plugin. It allocates devices to the ResourceClaims of a Pod, with
// Kubernetes' own allocator, and reserves the claims for it.
//
// The scheduler's caches show one attempt's writes before the next attempt begins, so no allocation is ever only assumed.
package devices

import (
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/claimusers"
	"kinship.dev/kinship/internal/controller/shared/devicetaints"
	"kinship.dev/kinship/internal/reconcile"
)

type (
	claim = *resourcev1.ResourceClaim
	class = *resourcev1.DeviceClass
)

// cachedSelectors is how many compiled CEL expressions are kept.
const cachedSelectors = 100

// Plugin holds what all attempts share.
type Plugin struct {
	rt      *reconcile.Runtime
	client  client.Client
	events  *reconcile.Reporter
	claims  *reconcile.Cache[claim]
	classes classLister
	// byResource indexes the classes by their extendedResourceName. It is nil if the release has no such field.
	byResource *reconcile.Index[class]
	taints     devicetaints.Finder
	inUse      inUse
	features   structured.Features
	selectors  func() *cel.Cache
}

// Retries is how the plugin tells the scheduler that waiting Pods might now fit.
type Retries struct {
	// Pod is called when one of a Pod's own claims has changed.
	Pod func(reconcile.Key)
	// All is called when there may be more devices to allocate.
	All func()
}

// New returns the plugin. Call it before Run.
func New(rt *reconcile.Runtime, cluster client.Client, events *reconcile.Reporter, retry Retries) *Plugin {
	rel := rt.Release()
	p := &Plugin{
		rt: rt, client: cluster, events: events, taints: devicetaints.New(rt),
		claims: reconcile.CacheOf[claim](rt), classes: classLister{reconcile.CacheOf[class](rt)},
		features: structured.Features{
			AdminAccess:            rel.Enabled("DRAAdminAccess"),
			ConsumableCapacity:     rel.Enabled("DRAConsumableCapacity"),
			DeviceBindingAndStatus: rel.Enabled("DRADeviceBindingConditions") && rel.Enabled("DRAResourceClaimDeviceStatus"),
			DeviceTaints:           rel.Enabled("DRADeviceTaints"),
			PartitionableDevices:   rel.Enabled("DRAPartitionableDevices"),
			PrioritizedList:        rel.Enabled("DRAPrioritizedList"),
		},
	}
	p.selectors = sync.OnceValue(func() *cel.Cache {
		return cel.NewCache(cachedSelectors, cel.Features{EnableConsumableCapacity: p.features.ConsumableCapacity})
	})
	if rel.Enabled("DRAExtendedResource") {
		p.byResource = p.classes.cache.NewIndex(func(c class) string { return ptr.Deref(c.Spec.ExtendedResourceName, "") })
	}

	p.claims.OnChange(func(old, c claim) {
		if freed := p.inUse.update(old, c); freed {
			retry.All()
		}
	})
	claimusers.OnClaimChange(rt, retry.Pod)
	reconcile.CacheOf[*corev1.Pod](rt).OnChange(func(old, pod *corev1.Pod) {
		if old != nil && pod != nil && !slices.Equal(claimusers.Claims(old), claimusers.Claims(pod)) {
			retry.Pod(reconcile.KeyOf(pod))
		}
	})
	p.classes.cache.OnChange(func(_, _ class) { retry.All() })
	reconcile.CacheOf[*resourcev1.ResourceSlice](rt).OnChange(func(_, _ *resourcev1.ResourceSlice) { retry.All() })
	reconcile.CacheOf[*resourcev1.DeviceTaintRule](rt).OnChange(func(old, rule *resourcev1.DeviceTaintRule) {
		if old == nil || rule == nil || !equality.Semantic.DeepEqual(old.Spec, rule.Spec) {
			retry.All()
		}
	})
	return p
}

// HoldsBack reports whether a Pod has a claim that does not exist, is being deleted, or was made for another Pod.
func (p *Plugin) HoldsBack(pod *corev1.Pod) bool {
	_, err := p.claimsOf(pod)
	return err != nil
}

// claimsOf returns the claims in a Pod's spec, each once.
func (p *Plugin) claimsOf(pod *corev1.Pod) (claims []claim, _ error) {
	for i := range pod.Spec.ResourceClaims {
		name, generated, err := resourceclaim.Name(pod, &pod.Spec.ResourceClaims[i])
		if err != nil {
			return nil, err
		}
		if name == nil {
			continue
		}
		switch c := p.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: *name}); {
		case c == nil:
			return nil, fmt.Errorf("could not find ResourceClaim %q", pod.Namespace+"/"+*name)
		case c.DeletionTimestamp != nil:
			return nil, fmt.Errorf("resourceclaim %q is being deleted", *name)
		case generated && !metav1.IsControlledBy(c, pod):
			return nil, resourceclaim.IsForPod(pod, c, false)
		case !slices.Contains(claims, c):
			claims = append(claims, c)
		}
	}
	return claims, nil
}

// classLister shows the cache of classes to the allocator.
type classLister struct{ cache *reconcile.Cache[class] }

func (l classLister) List() ([]class, error) { return l.cache.All(), nil }

func (l classLister) Get(name string) (class, error) {
	if c := l.cache.Get(reconcile.Key{Name: name}); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("device class %s does not exist", name)
}
