package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// With returns a copy of the snapshot to which some objects have been written. One that exists gets the new labels,
// annotations and body, and keeps the rest of its metadata. Objects keep their UIDs, but are not shared with s.
func (s *Snapshot) With(written []*unstructured.Unstructured) (*Snapshot, error) {
	decoder, updates := NewDecoder(Keep{}), map[*Object]*Object{}
	in := Input{Record: s.record, Complete: s.complete}
	in.Listed, in.Gaps, in.Unconfirmed = slices.Clone(in.Listed), slices.Clone(in.Gaps), slices.Clone(in.Unconfirmed)
	for _, whole := range written {
		text, err := json.Marshal(whole.Object)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", whole.GetKind(), whole.GetName(), err)
		}
		obj, err := decoder.Decode(text)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", whole.GetKind(), whole.GetName(), err)
		}
		if old := s.Find(obj.GroupVersionKind().GroupKind(), obj.Namespace, obj.Name); old != nil {
			updates[old] = obj
		} else {
			obj.UID, obj.Owners = "", nil
			in.Objects = append(in.Objects, obj)
		}
	}
	for _, old := range s.objects {
		obj := *old
		obj.Owners = slices.Clone(old.Owners)
		if update := updates[old]; update != nil {
			obj.Labels, obj.Annotations, obj.body = update.Labels, update.Annotations, update.body
		}
		in.Objects = append(in.Objects, &obj)
	}
	next := New(in)
	for seen := range s.views {
		next.views[view{seen.uid, next.Kind(seen.kind.GroupKind())}] = true
	}
	return next, nil
}
