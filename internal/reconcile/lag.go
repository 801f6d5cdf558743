package reconcile

import (
	"context"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Wants says whether any controller follows a kind, and whether one caches it.
func (r *Runtime) Wants(kind *catalog.Kind) (fed, whole bool) {
	return len(r.onMetadata) > 0 || r.isCached(kind), r.isCached(kind)
}

// Lags reports whether other clients' writes may reach the caches late and out of order across kinds,
// as they do from another API server.
func (r *Runtime) Lags() bool {
	_, lags := r.cluster.(client.Lagging)
	return lags
}

// CatchUp is Sync for the writes of every client, to the kinds (all, if none is given) in a namespace
// (everywhere, if that is empty). If the runtime Lags it is costly: call it before a step that cannot
// be undone, and that rests on what the caches lack.
func (r *Runtime) CatchUp(ctx context.Context, namespace string, kinds ...*catalog.Kind) (err error) {
	if cluster, lags := r.cluster.(client.Lagging); lags {
		err = cluster.CatchUp(ctx, namespace, kinds...)
	}
	r.Sync()
	return err
}
