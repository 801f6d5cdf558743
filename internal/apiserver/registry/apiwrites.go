package registry

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/kube/catalog"
)

// APIWrites implements client.APIWriteCounter.
func (r *Registry) APIWrites() uint64 { return r.apiWrites.Load() }

// apiWriteCounter returns the kind's memory.Resource.BeforeCommit. It is nil for Leases, Events and custom kinds,
// which operators write all the time without giving a workload controller anything to do.
func (r *Registry) apiWriteCounter(kind *catalog.Kind) func(context.Context) {
	if kind.Custom || kind.Group == coordinationv1.GroupName || kind.Policy == catalog.Ignored {
		return nil
	}
	return func(ctx context.Context) {
		if _, overHTTP := request.RequestInfoFrom(ctx); overHTTP {
			r.apiWrites.Add(1)
		}
	}
}
