package reconcile

import "k8s.io/apimachinery/pkg/types"

// Past describes objects that another cluster's controllers have already dealt with, by UID.
type Past struct {
	// Settled objects are cached, but trigger no reconcile until something about them changes.
	Settled map[types.UID]bool
	// Opaque objects lack fields that their controller needs. Only OnMetadata handlers see them.
	Opaque map[types.UID]bool
	// Presumed objects are not in the cluster, but must not be treated as deleted.
	Presumed map[types.UID]bool
}

// Inherit tells the runtime of the objects that the cluster starts with. Call it before Run.
func (r *Runtime) Inherit(past Past) { r.past = past }

// Presumes reports whether the object with that UID must be treated as existing, although it cannot be found.
func (r *Runtime) Presumes(uid types.UID) bool { return r.past.Presumed[uid] }
