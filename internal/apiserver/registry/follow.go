package registry

import (
	"slices"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// Follow gives handle each object of some built-in kinds, and each change to them before its write
// returns. The objects are the handler's own, and have no managedFields or resourceVersion. It runs
// under the store's lock, so it must be quick, and must not use the registry.
func (r *Registry) Follow(handle func(obj catalog.Object, deleted bool), kinds ...*catalog.Kind) {
	prefixes := make([]string, len(kinds))
	for i, kind := range kinds {
		prefixes[i] = prefixOf(kind)
	}
	r.db.Observe(func(commit memory.Commit) {
		i := slices.Index(prefixes, commit.Prefix)
		if i < 0 {
			return
		}
		obj, err := pendingChange{kind: kinds[i], value: commit.Value}.decode(true)
		if err != nil {
			r.log.Error("cannot read a stored object", "key", commit.Key, "error", err)
			return
		}
		handle(obj, commit.Deleted)
	})
}
