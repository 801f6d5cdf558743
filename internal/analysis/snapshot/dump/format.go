package dump

import (
	"encoding/json"
	"fmt"
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// formatVersion rises only when an older release would misread a file. Every release reads all
// versions up to its own, and ignores fields that it does not know. Version 2 marks the apiVersion
// of each object that lacks values.
const formatVersion = 2

// record is the field "kinship" of a snapshot file's List.
type record struct {
	Version  int  `json:"version"`
	Complete bool `json:"complete,omitempty"`
	// Objects is how many were saved. A file that holds fewer has been filtered since.
	Objects int `json:"objects,omitempty"`
	snapshot.Record
}

// takeRecord adds what a snapshot file says of itself.
func (c *collector) takeRecord(v *value) error {
	if v.list.Record == nil {
		return nil
	}
	var r record
	err := json.Unmarshal(v.list.Record, &r)
	switch {
	case r.Version > formatVersion:
		return fmt.Errorf("this snapshot has format version %d, and this release reads up to %d: upgrade Kinship", r.Version, formatVersion)
	case err != nil:
		return fmt.Errorf("read the List's field kinship: %w", err)
	case r.Version < 1 || slices.Contains(r.Kinds, nil):
		return fmt.Errorf("the List's field kinship is not that of a snapshot of version 1 to %d", formatVersion)
	}
	if r.Version == 1 {
		markEmptiedSecrets(v.items)
	}
	found := &c.found
	if r.Time.After(found.Time) {
		found.Time = r.Time
	}
	c.inSnapshot = r.Complete || len(r.Kinds) > 0
	c.selection = c.selection || !c.inSnapshot || len(v.items) < r.Objects
	found.Complete = found.Complete || r.Complete
	found.Kinds, found.Listed = append(found.Kinds, r.Kinds...), append(found.Listed, r.Listed...)
	found.Gaps, found.Unconfirmed = append(found.Gaps, r.Gaps...), append(found.Unconfirmed, r.Unconfirmed...)
	return nil
}

// markEmptiedSecrets finds the Secrets whose values a file of version 1 left out, which it does not mark.
func markEmptiedSecrets(items []*value) {
	for _, item := range items {
		if obj := item.object; obj != nil && obj.GroupVersionKind().GroupKind() == snapshot.Secret {
			var body struct{ Data, StringData json.RawMessage }
			obj.Decode(&body)
			obj.Redacted = obj.Redacted || body.Data == nil && body.StringData == nil
		}
	}
}
