package registry

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

var quotaKind = catalog.For[*corev1.ResourceQuota]()

// A quotaHold keeps all other writes from the status of one namespace's ResourceQuotas.
//
// Admission charges a quota before the object is stored. In Kubernetes, a recount that falls between
// the two wipes out the charge, and the quota can be overshot. Here the write keeps its hold from the
// charge to the commit, and each update of a quota's status takes one before it reads.
type quotaHold struct{ lock *sync.Mutex }

type quotaHoldKey struct{}

// allowQuotaHold returns the context of a write that may call HoldQuotas, and the end of its hold.
// A write that is nested in one with a hold shares that.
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

// HoldQuotas lets only the write that is being validated in ctx change the status of its namespace's
// quotas, until it ends. It returns false if the write began before the cluster had any quota, or its
// namespace has gone.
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
