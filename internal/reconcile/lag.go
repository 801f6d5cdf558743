package reconcile

import (
	"context"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Wants reports whether any controller watches a kind, and whether one caches its full objects.
func (r *Runtime) Wants(kind *catalog.Kind) (watched, cached bool) {
	return len(r.onMetadata) > 0 || r.isCached(kind), r.isCached(kind)
}

// Lags reports whether other clients' writes may reach the caches late, and out of order across kinds. That is the
// case when the controllers run against a remote API server.
func (r *Runtime) Lags() bool {
	_, lags := r.cluster.(client.Lagging)
	return lags
}

// CatchUp is like Sync, but also waits for other clients' writes to the given kinds (default: all) in a namespace
// (empty: all). It is expensive if the runtime Lags, so call it only before an irreversible step that depends on an
// object being absent from the caches.
func (r *Runtime) CatchUp(ctx context.Context, namespace string, kinds ...*catalog.Kind) (err error) {
	if cluster, lags := r.cluster.(client.Lagging); lags {
		err = cluster.CatchUp(ctx, namespace, kinds...)
	}
	r.Sync()
	return err
}
