package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// Feed returns a stream of the existing objects and all later changes. For Events it has only the deletions.
func (r *Registry) Feed() client.Feed {
	f, _ := r.newFeed()
	return f
}

// Until returns a view of the registry whose feeds end with ctx. It is for controllers that stop before the cluster does.
func (r *Registry) Until(ctx context.Context) client.Cluster { return limited{r, ctx} }

type limited struct {
	*Registry
	life context.Context
}

func (l limited) Feed() client.Feed {
	f, stop := l.newFeed()
	context.AfterFunc(l.life, stop)
	return f
}

func (r *Registry) newFeed() (_ *feed, stop func()) {
	f := &feed{registry: r, ready: make(chan struct{}, 1)}
	lastKinds := catalog.Builtin()
	return f, r.db.Observe(func(commit memory.Commit) {
		if kinds := r.Kinds(); kinds != lastKinds {
			lastKinds = kinds
			f.append(pendingChange{kinds: kinds})
		}
		// No controller watches Events, but a terminating namespace may be waiting for one to be deleted.
		if kind := r.kindAt(commit.Prefix); kind != nil && (kind.Policy != catalog.Ignored || commit.Deleted) {
			f.append(pendingChange{kind: kind, record: commit.Record, decoded: commit.Decoded, deleted: commit.Deleted})
		}
	})
}

// feed queues changes as they are, so that a write costs only an append.
type feed struct {
	registry *Registry

	mu      sync.Mutex
	pending []pendingChange
	ready   chan struct{}
	// spare is the reader's previous batch, kept so that writers can reuse its memory.
	spare []pendingChange
}

// pendingChange is either a new catalog, if kinds is set, or a write to one object.
type pendingChange struct {
	kinds   *catalog.Catalog
	kind    *catalog.Kind
	record  *memory.Record
	decoded runtime.Object
	deleted bool
}

const maxSpareChanges = 1024

func (f *feed) append(change pendingChange) {
	f.mu.Lock()
	f.pending = append(f.pending, change)
	first := len(f.pending) == 1
	f.mu.Unlock()
	if first {
		wake.Up(f.ready)
	}
}

func (f *feed) Ready() <-chan struct{} { return f.ready }

func (f *feed) Read(whole func(*catalog.Kind) bool, handle func(client.Change)) error {
	f.mu.Lock()
	batch := f.pending
	f.pending, f.spare = f.spare, nil
	f.mu.Unlock()

	var errs []error
	for _, change := range batch {
		if change.kinds != nil {
			handle(client.Change{Kinds: change.kinds})
			continue
		}
		needWhole := !change.deleted && !change.kind.Custom && whole(change.kind)
		obj, err := f.registry.decoderOf(change.kind).read(change.record, change.decoded, needWhole)
		if err != nil {
			errs = append(errs, fmt.Errorf("decode %s at revision %d: %w", change.kind, change.record.Revision(), err))
			continue
		}
		handle(client.Change{Kind: change.kind, Object: obj, Deleted: change.deleted})
	}
	if cap(batch) <= maxSpareChanges {
		clear(batch)
		f.spare = batch[:0]
	}
	return errors.Join(errs...)
}
