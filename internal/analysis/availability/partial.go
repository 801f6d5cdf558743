package availability

import (
	"cmp"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// reading is one evaluation's view of objects that were seen only in part. A field that was not seen is CEL's unknown value,
// so that `true || unknown` is still true.
type reading struct {
	usage usage
	// missed names the last unknown value that was read.
	missed string
	// spoiled names a map that was used as a whole, though part of it is unknown. No result can be trusted after that.
	spoiled string
}

// unseen stands in a tree for a value that is not known, and names it.
type unseen string

func (r *reading) miss(what string) ref.Val {
	r.missed = what
	return types.NewUnknown(0, nil)
}

// sight says how much of a tree was seen.
type sight struct {
	// what names the parts that were not.
	what string
	// open means that this map may have more fields. The maps inside it are whole.
	open bool
	// redacted means that strings may be placeholders, and pruned that fields that no expression names were dropped.
	redacted, pruned bool
	// secret means that even the values that expressions name were left out.
	secret bool
	// annotations means that this is the map of annotations, where the placeholder is the empty string.
	annotations bool
}

// value converts part of a tree. key is the field that holds it.
func (r *reading) value(tree any, key string, s sight) ref.Val {
	switch tree := tree.(type) {
	case unseen:
		return r.miss(string(tree))
	case map[string]any:
		return &partialMap{types.NewStringInterfaceMap(types.DefaultTypeAdapter, tree), tree, r, s}
	case []any:
		items := make([]ref.Val, len(tree))
		for i, item := range tree {
			if items[i] = r.value(item, "", s); types.IsUnknown(items[i]) {
				return items[i]
			}
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case string:
		how := r.usage.fields[key]
		byBundle := strings.Contains(tree, snapshot.Redacted)
		replaced := s.redacted && (strings.Contains(tree, "redacted") || s.annotations && tree == "" && !snapshot.IsSafeAnnotation(key))
		harmless := key != "" && (how == tested || how == compared && !s.secret && !byBundle)
		if (replaced || byBundle) && !harmless {
			return r.miss(s.what)
		}
	}
	return types.DefaultTypeAdapter.NativeToValue(tree)
}

// partialMap is a map of which some fields, or some values, may not have been seen.
type partialMap struct {
	traits.Mapper
	fields  map[string]any
	reading *reading
	sight
}

// Find returns an unknown value for a field that may be there.
func (m *partialMap) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.Value().(string)
	field, found := m.fields[name]
	switch {
	case found:
		inner := m.sight
		inner.open, inner.annotations, inner.pruned = false, name == "annotations", m.pruned && name != "metadata"
		if _, isText := field.(string); isText {
			inner.annotations = m.annotations
		}
		return m.reading.value(field, name, inner), true
	case m.open, m.pruned && m.reading.usage.fields[name] == unnamed:
		return m.reading.miss(m.what), true
	}
	return nil, false
}

// Get is like Find, with an error for a missing field.
func (m *partialMap) Get(key ref.Val) ref.Val {
	if value, found := m.Find(key); found {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

// Contains implements the in operator.
func (m *partialMap) Contains(key ref.Val) ref.Val {
	name, _ := key.Value().(string)
	if _, has := m.fields[name]; has {
		return types.True
	}
	if value, found := m.Find(key); found {
		return value
	}
	return types.False
}

// Iterator visits the keys that were seen.
func (m *partialMap) Iterator() traits.Iterator {
	m.spoilIf(m.open || m.pruned)
	return m.Mapper.Iterator()
}

// Size counts the keys that were seen.
func (m *partialMap) Size() ref.Val {
	m.spoilIf(m.open || m.pruned)
	return m.Mapper.Size()
}

// Equal compares field by field, and is unknown if an unknown value could decide it.
func (m *partialMap) Equal(other ref.Val) ref.Val {
	that, isMap := other.(traits.Mapper)
	if !isMap || m.Size() != that.Size() {
		return types.False
	}
	doubtful := false
	for name := range m.fields {
		mine, _ := m.Find(types.String(name))
		theirs, found := that.Find(types.String(name))
		switch {
		case !found:
			return types.False
		case types.IsUnknown(mine) || types.IsUnknown(theirs):
			doubtful = true
		case types.Equal(mine, theirs) == types.False:
			return types.False
		}
	}
	m.spoilIf(doubtful) // A list that holds this map would take an unknown value for true.
	return types.True
}

func (m *partialMap) spoilIf(incomplete bool) {
	if incomplete {
		m.reading.spoiled = cmp.Or(m.reading.spoiled, m.what)
	}
}
