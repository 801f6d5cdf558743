package reconcile

import "k8s.io/apimachinery/pkg/types"

// Past describes objects that another cluster's controllers have already dealt with, by UID.
type Past struct {
	// Settled objects fill the caches, but give no controller a turn until something about them changes.
	Settled map[types.UID]bool
	// Opaque objects lack what their controller would need. Only handlers of metadata see them.
	Opaque map[types.UID]bool
	// Presumed objects are not in the cluster, and yet must not be taken for deleted.
	Presumed map[types.UID]bool
}

// Inherit tells the runtime of the objects that the cluster starts with. Call it before Run.
func (r *Runtime) Inherit(past Past) { r.past = past }

// Presumes reports whether the object with that UID is to be taken as live, though it cannot be found.
func (r *Runtime) Presumes(uid types.UID) bool { return r.past.Presumed[uid] }
