package registry

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/diff"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// Follow calls handle for each existing object of some built-in kinds, and then for each write to one, before that write
// returns. handle may keep the objects, which have no managedFields or resourceVersion. It runs under the store's lock, so
// it must be quick and must not use the registry.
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
		obj, err := decodeStored(kinds[i], commit.Record.Value(), true)
		if err != nil {
			r.log.Error("cannot read a stored object", "key", commit.Key, "error", err)
			return
		}
		handle(obj, commit.Deleted)
	})
}

// A Write is one committed change to an object.
type Write struct {
	Kind    *catalog.Kind
	Deleted bool
	record  *memory.Record
	decoded runtime.Object
}

// Birth returns a number that all writes to the object have, and that is higher for an object that was stored later.
func (w Write) Birth() uint64 { return w.record.Birth() }

// Metadata returns the object's metadata, without managedFields. Nobody may change it.
func (w Write) Metadata() (catalog.Object, error) {
	switch {
	case w.decoded == nil:
		return decodeStored(w.Kind, w.record.Value(), false)
	case isWhole(w.decoded):
		return &metav1.PartialObjectMetadata{ObjectMeta: *metadataOf(w.decoded)}, nil
	}
	return w.decoded.(catalog.Object), nil
}

// JSON returns the whole object, without its resourceVersion.
func (w Write) JSON() ([]byte, error) {
	if w.Kind.Custom {
		return w.record.Value(), nil
	}
	obj, err := decodeStored(w.Kind, w.record.Value(), true)
	if err != nil {
		return nil, err
	}
	return json.Marshal(obj)
}

// CheckShared returns an error if the decoded object, which the store shares with the caches, no longer matches the stored bytes.
func (w Write) CheckShared() error {
	if w.decoded == nil {
		return nil
	}
	stored, err := decodeStored(w.Kind, w.record.Value(), isWhole(w.decoded))
	if err != nil {
		return err
	}
	stored.SetResourceVersion(strconv.FormatUint(w.record.Revision(), 10))
	if !equality.Semantic.DeepEqual(stored, w.decoded) {
		return fmt.Errorf("the shared copy of %s %s has been changed:\n%s", w.Kind.Name, stored.GetName(), diff.Diff(stored, w.decoded))
	}
	return nil
}

// ObserveWrites calls handle for each existing object of any kind, and then for each write before that write returns.
// handle runs under the store's lock, so it must be quick and must not use the registry.
func (r *Registry) ObserveWrites(handle func(Write)) {
	r.db.Observe(func(commit memory.Commit) {
		if kind := r.kindAt(commit.Prefix); kind != nil {
			handle(Write{Kind: kind, Deleted: commit.Deleted, record: commit.Record, decoded: commit.Decoded})
		}
	})
}
