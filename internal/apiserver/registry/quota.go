package registry

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

var quotaKind = catalog.For[*corev1.ResourceQuota]()

// A quotaHold gives one write exclusive access to the status of a namespace's ResourceQuotas.
//
// Admission charges a quota before the object is stored. In Kubernetes, if the quota controller recounts between those two
// steps, the charge is lost and the quota can be exceeded. Here a write holds the lock from the charge to the commit, and
// every update of a quota's status takes the lock before it reads.
type quotaHold struct{ lock *sync.Mutex }

type quotaHoldKey struct{}

// allowQuotaHold returns a context in which a write may call HoldQuotas, and a function that releases the hold. A write
// nested inside one that has a hold shares it.
func allowQuotaHold(ctx context.Context) (_ context.Context, release func()) {
	if outer, ok := ctx.Value(quotaHoldKey{}).(*quotaHold); ok && outer.lock != nil {
		return ctx, func() {}
	}
	hold := &quotaHold{}
	return context.WithValue(ctx, quotaHoldKey{}, hold), func() {
		if hold.lock != nil {
			hold.lock.Unlock()
		}
	}
}

// HoldQuotas locks the status of a namespace's quotas for the write that ctx belongs to, until that write ends. It returns
// false if the write began before the cluster had any quota, or if the namespace no longer exists.
func (r *Registry) HoldQuotas(ctx context.Context, namespace string) bool {
	hold, ok := ctx.Value(quotaHoldKey{}).(*quotaHold)
	g := r.namespaces.get(namespace)
	if !ok || g == nil {
		return false
	}
	if hold.lock == nil {
		g.quotas.Lock()
		hold.lock = &g.quotas
	}
	return true
}
