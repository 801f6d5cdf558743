// Package resourcequota keeps the limits and the usage in each ResourceQuota's status current.
package resourcequota

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	amounts "k8s.io/apiserver/pkg/quota/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/quotausage"
	"kinship.dev/kinship/internal/reconcile"
)

type controller struct {
	rt     *reconcile.Runtime
	client client.Client
	quotas *reconcile.Cache[*corev1.ResourceQuota]
	queue  *reconcile.Queue[reconcile.Key]
	lookup quotausage.Lookup

	// mu guards accounts, each account's map of ledgers, and each ledger's pending changes. Only the quota's own
	// reconcile uses the rest of an account.
	mu sync.Mutex
	// accounts is by namespace, then by the quota's name.
	accounts map[string]map[string]*account
}

// An account has a ledger for each kind that one quota limits.
type account struct {
	// spec and kinds are what the ledgers were chosen for. kinds is nil while a ledger is missing.
	spec    *corev1.ResourceQuotaSpec
	kinds   *catalog.Catalog
	ledgers map[schema.GroupResource]*ledger
}

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		rt: rt, client: rt.Client(client.Controller("resourcequota-controller")),
		quotas: reconcile.CacheOf[*corev1.ResourceQuota](rt), accounts: map[string]map[string]*account{},
	}
	c.queue = reconcile.NewQueue(rt, "resourcequota", c.reconcile)
	c.quotas.Enqueue(c.queue)
	// The usage of these kinds depends on more than metadata. Caching them makes the feed deliver their full objects.
	reconcile.CacheOf[*corev1.Pod](rt)
	reconcile.CacheOf[*corev1.Service](rt)
	reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt)
	reconcile.CacheOf[*resourcev1.ResourceClaim](rt)
	if rt.Release().Enabled("DRAExtendedResource") {
		c.followDeviceClasses()
	}
	rt.OnMetadata(c.note)
	rt.OnKinds(func(*catalog.Catalog) {
		for _, q := range c.quotas.All() {
			c.queue.Add(reconcile.KeyOf(q))
		}
	})
}

func (c *controller) note(change client.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	namespace := change.Object.GetNamespace()
	for name, a := range c.accounts[namespace] {
		if l := a.ledgers[change.Kind.GroupResource()]; l != nil {
			l.note(change)
			c.queue.Add(reconcile.Key{Namespace: namespace, Name: name})
		}
	}
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	q := c.quotas.Get(key)
	if q == nil {
		c.close(key)
		return nil
	}
	a := c.open(key)
	// A kind that cannot be listed does not keep the others from being counted.
	listErr := c.chooseLedgers(ctx, a, q)
	_, differs, err := c.status(a, q)
	if differs {
		_, err = c.client.Edit(ctx, client.RefTo(catalog.Of(q), q), "status", func(obj catalog.Object) (changed bool, err error) {
			// Every write that admission has charged has finished by now, so this count misses none of them.
			c.rt.Sync()
			live := obj.(*corev1.ResourceQuota)
			if !sameScopes(a.spec, &live.Spec) || !amounts.Equals(a.spec.Hard, live.Spec.Hard) {
				return false, nil // That change triggers another reconcile.
			}
			live.Status, changed, err = c.status(a, live)
			return changed, err
		})
	}
	if err = errors.Join(listErr, client.IgnoreNotFound(err)); err != nil {
		return fmt.Errorf("count the usage of %s: %w", key, err)
	}
	return nil
}

func (c *controller) open(key reconcile.Key) *account {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accounts[key.Namespace] == nil {
		c.accounts[key.Namespace] = map[string]*account{}
	}
	a := c.accounts[key.Namespace][key.Name]
	if a == nil {
		a = &account{spec: &corev1.ResourceQuotaSpec{}, ledgers: map[schema.GroupResource]*ledger{}}
		c.accounts[key.Namespace][key.Name] = a
	}
	return a
}

func (c *controller) close(key reconcile.Key) {
	c.queue.CancelTimer(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.accounts[key.Namespace], key.Name)
	if len(c.accounts[key.Namespace]) == 0 {
		delete(c.accounts, key.Namespace)
	}
}

func sameScopes(a, b *corev1.ResourceQuotaSpec) bool {
	return reflect.DeepEqual(a.Scopes, b.Scopes) && reflect.DeepEqual(a.ScopeSelector, b.ScopeSelector)
}

// chooseLedgers gives the account a ledger for each kind that the quota limits, and no others.
func (c *controller) chooseLedgers(ctx context.Context, a *account, q *corev1.ResourceQuota) error {
	kinds, keep := c.client.Kinds(), sameScopes(a.spec, &q.Spec)
	limited := amounts.ResourceNames(q.Spec.Hard)
	isLimited := func(kind *catalog.Kind) bool {
		evaluator := quotausage.For(kind, c.rt.Clock(), c.lookup)
		return evaluator != nil && len(evaluator.MatchingResources(limited)) > 0
	}
	if keep && a.kinds != nil && amounts.Equals(a.spec.Hard, q.Spec.Hard) &&
		(a.kinds == kinds || !slices.ContainsFunc(kinds.Changed(a.kinds), isLimited)) {
		a.kinds = kinds
		return nil
	}
	a.spec, a.kinds = &q.Spec, kinds
	ledgers, unfilled := map[schema.GroupResource]*ledger{}, map[*catalog.Kind]*ledger{}
	for _, kind := range kinds.Resources() {
		if !isLimited(kind) {
			continue
		}
		l := a.ledgers[kind.GroupResource()]
		if l == nil || !keep {
			l = newLedger(quotausage.For(kind, c.rt.Clock(), c.lookup), a.spec)
			unfilled[kind] = l
		}
		ledgers[kind.GroupResource()] = l
	}
	// A ledger starts receiving changes before its kind is listed, so that no change is missed in between.
	c.mu.Lock()
	a.ledgers = ledgers
	c.mu.Unlock()
	var errs []error
	for kind, l := range unfilled {
		if err := l.fill(ctx, c.client, kind, q.Namespace); err != nil {
			errs, a.kinds = append(errs, err), nil
			c.mu.Lock()
			delete(a.ledgers, kind.GroupResource())
			c.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}

// status computes the quota's status, and reports whether it differs from the stored one. As in Kubernetes, a
// resource with no evaluator keeps its current usage, which is initially unset.
func (c *controller) status(a *account, q *corev1.ResourceQuota) (status corev1.ResourceQuotaStatus, differs bool, err error) {
	limited, measured := amounts.ResourceNames(q.Spec.Hard), corev1.ResourceList{}
	for _, l := range a.ledgers {
		c.mu.Lock()
		pending := l.pending
		l.pending = nil
		c.mu.Unlock()
		if err := l.update(pending, c.rt.Clock().Now()); err != nil {
			return status, false, err
		}
		if !l.nextLapse.IsZero() {
			c.queue.AddAt(reconcile.KeyOf(q), l.nextLapse)
		}
		l.addTotals(measured, limited)
	}
	status = corev1.ResourceQuotaStatus{Hard: q.Spec.Hard.DeepCopy(), Used: amounts.Mask(q.Status.Used, limited)}
	maps.Copy(status.Used, measured)
	return status, !amounts.Equals(status.Hard, q.Status.Hard) || !amounts.Equals(status.Used, q.Status.Used), nil
}
