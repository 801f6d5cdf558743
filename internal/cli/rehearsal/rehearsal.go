// Package rehearsal turns a dump into the contents of a cluster on which a delete can be tried.
//
// The dump's cluster is assumed to have been settled, so no controller reconciles an object until it changes, and the clock
// continues from the time of the dump. An object that the dump refers to but lacks either gets a stand-in, or is presumed to
// exist.
package rehearsal

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/offsetclock"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
)

// Rehearsal is one dump, for one cluster.
type Rehearsal struct {
	snap    *snapshot.Snapshot
	release release.Release
	// served has the release's built-in kinds.
	served *catalog.Catalog
	clock  clock.Clock
	notes  notes

	// loaded maps each of the dump's objects to its copy in the cluster, unless it was left out.
	loaded  map[*snapshot.Object]catalog.Object
	objects []catalog.Object
	past    reconcile.Past
	// newUIDs maps the made-up UIDs of manifests to the UIDs that they get in the cluster.
	newUIDs map[types.UID]types.UID
	// redacted counts the loaded objects that lack values.
	redacted int
}

// New prepares a rehearsal. The dump must have been read with Check, and with every option of snapshot.Keep set.
func New(snap *snapshot.Snapshot, rel release.Release) *Rehearsal {
	r := &Rehearsal{
		release: rel, served: catalog.BuiltinIn(rel),
		snap: snap, clock: offsetclock.New(0), loaded: map[*snapshot.Object]catalog.Object{}, newUIDs: map[types.UID]types.UID{},
		past: reconcile.Past{Settled: map[types.UID]bool{}, Opaque: map[types.UID]bool{}, Presumed: map[types.UID]bool{}},
	}
	if taken := snap.Time(); !taken.IsZero() {
		r.clock = offsetclock.New(time.Until(taken))
	}
	for _, kind := range snap.Kinds() {
		r.loadKind(kind)
	}
	for _, obj := range snap.Objects() {
		if live := r.loaded[obj]; live != nil {
			r.objects = append(r.objects, live)
			sound := r.link(obj, live)
			r.past.Settled[live.GetUID()] = sound && r.isAtRest(obj)
		}
	}
	r.restoreDisks()
	r.standInForClaims()
	r.standInForNamespaces()
	r.standInForNodes()
	r.standInForVolumes()
	r.standInForRevisions()
	r.standInForAccounts()
	r.standInForSettings()
	r.standInForDrivers()
	r.noteWebhooks()
	// Load the settled objects first, so that the informer caches have them before any reconcile starts.
	slices.SortStableFunc(r.objects, func(a, b catalog.Object) int { return r.rank(a) - r.rank(b) })
	return r
}

func (r *Rehearsal) rank(obj catalog.Object) int {
	if r.past.Settled[obj.GetUID()] {
		return 0
	}
	return 1
}

// Configure makes the cluster start with the dump.
func (r *Rehearsal) Configure(config *controlplane.Config) {
	config.Clock, config.Release = r.clock, r.release
	config.Contents = controlplane.Contents{Objects: r.objects, Past: r.past, Register: r.register}
}

// HasNodes reports whether the cluster will have Nodes from the dump, or stand-ins for them.
func (r *Rehearsal) HasNodes() bool {
	return slices.ContainsFunc(r.objects, func(obj catalog.Object) bool { return catalog.Of(obj) == nodeKind })
}

// uidOf returns the UID that an object of the dump has in the cluster.
func (r *Rehearsal) uidOf(obj *snapshot.Object) types.UID {
	if !obj.Manifest {
		return obj.UID
	}
	if r.newUIDs[obj.UID] == "" {
		r.newUIDs[obj.UID] = uuid.NewUUID()
	}
	return r.newUIDs[obj.UID]
}
