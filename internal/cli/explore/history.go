package explore

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/apiserver/registry"
)

// history follows every object of a run's cluster. Only the run's goroutine calls its methods.
type history struct {
	ignore outcome.Ignore

	mu      sync.Mutex
	pending []stepWrite

	// objects are in order of creation. A write replaces an element, so a copy of the slice stays as it was.
	objects      []*outcome.Object
	places       map[types.UID]int
	fingerprints map[types.UID]uint64
	// lastChanged is the object whose content changed last.
	lastChanged *outcome.Object
}

type stepWrite struct {
	registry.Write
	step int
}

func followHistory(reg *registry.Registry, t *traffic, ignore outcome.Ignore) (*history, error) {
	h := &history{ignore: ignore, places: map[types.UID]int{}, fingerprints: map[types.UID]uint64{}}
	reg.ObserveWrites(func(write registry.Write) {
		if faults.IsBackground(write.Kind.String()) {
			return
		}
		t.writes.Add(1)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.pending = append(h.pending, stepWrite{write, int(t.step.Load())})
	})
	var errs []error
	for _, write := range h.takePending() {
		obj, err := h.record(write)
		if errs = append(errs, err); err == nil {
			obj.Untouched = true
		}
	}
	return h, errors.Join(errs...)
}

func (h *history) takePending() []stepWrite {
	h.mu.Lock()
	defer h.mu.Unlock()
	pending := h.pending
	h.pending = nil
	return pending
}

// catchUp records the writes so far, and reports whether any has changed more than times and what is ignored.
func (h *history) catchUp() (changed bool, err error) {
	for _, write := range h.takePending() {
		obj, err := h.record(write)
		if err != nil {
			return false, err
		}
		if h.ignore.Skips(obj) {
			continue
		}
		if fingerprint := h.ignore.Fingerprint(obj); obj.Gone || fingerprint != h.fingerprints[obj.GetUID()] {
			h.fingerprints[obj.GetUID()], h.lastChanged, changed = fingerprint, obj, true
		}
	}
	return changed, nil
}

func (h *history) record(write stepWrite) (*outcome.Object, error) {
	metadata, err := write.Metadata()
	if err != nil {
		return nil, fmt.Errorf("decode a stored %s: %w", write.Kind, err)
	}
	obj := &outcome.Object{Kind: write.Kind.GVK().GroupKind(), Object: metadata, Born: write.step, Gone: write.Deleted, Died: write.step}
	obj.JSON = func() []byte {
		text, _ := write.JSON() // The store has decoded it before.
		return text
	}
	if place, known := h.places[obj.GetUID()]; known {
		obj.Born, obj.Stillborn = h.objects[place].Born, h.objects[place].Stillborn
		h.objects[place] = obj
		return obj, nil
	}
	owners := obj.GetOwnerReferences()
	obj.Stillborn = len(owners) > 0 && !slices.ContainsFunc(owners, h.isThriving)
	if write.Kind.String() == "persistentvolumes" {
		obj.Stillborn = h.isForStillbornClaim(obj)
	}
	h.places[obj.GetUID()], h.objects = len(h.objects), append(h.objects, obj)
	return obj, nil
}

func (h *history) isThriving(owner metav1.OwnerReference) bool {
	place, known := h.places[owner.UID]
	return known && !h.objects[place].Gone && !h.objects[place].Stillborn && h.objects[place].GetDeletionTimestamp() == nil
}

// isForStillbornClaim goes by the name of a provisioned volume, which has its claim's UID.
func (h *history) isForStillbornClaim(volume *outcome.Object) bool {
	place, known := h.places[types.UID(strings.TrimPrefix(volume.GetName(), "pvc-"))]
	return known && h.objects[place].Stillborn
}
