package registry

import (
	"sync"
	"sync/atomic"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Changes returns the number of writes to a built-in kind, including every write that has returned. It takes no lock, so an
// admission plugin can check on each request whether the kind that configures it has ever been used.
func (r *Registry) Changes(kind *catalog.Kind) uint64 { return r.changes[kind].Load() }

// Derive caches a value that build computes from the objects of some built-in kinds. The returned function calls build on
// first use, and again after one of those objects has changed or build has failed.
func Derive[V any](r *Registry, build func() (V, error), kinds ...*catalog.Kind) func() (V, error) {
	type result struct {
		value   V
		changes uint64
	}
	var last atomic.Pointer[result]
	var building sync.Mutex
	return func() (V, error) {
		var changes uint64
		for _, kind := range kinds {
			changes += r.Changes(kind)
		}
		if known := last.Load(); known != nil && known.changes >= changes {
			return known.value, nil
		}
		building.Lock()
		defer building.Unlock()
		if known := last.Load(); known != nil && known.changes >= changes {
			return known.value, nil
		}
		value, err := build()
		if err == nil {
			last.Store(&result{value, changes})
		}
		return value, err
	}
}
