// Package unknownfields hides from an older release the fields that only newer ones have. Kinship's Go types are those of the
// newest release, so its decoders would otherwise accept them.
package unknownfields

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"kinship.dev/kinship/internal/kube/release"
)

// A Set says where in one Go type the unknown fields are. It is nil if the type has none.
type Set struct {
	// fields is for a struct. It has those that are unknown, or that lead to one.
	fields []field
	// items is for a slice or a map.
	items *Set
	// encoded means that an unknown field shows in JSON even when it is empty.
	encoded bool
}

type field struct {
	index int
	// name is the JSON name, which is empty for an inlined struct.
	name string
	// below is nil if the field itself is unknown.
	below *Set
}

type cacheKey struct {
	minor  int
	goType reflect.Type
}

// cache holds the results of In, which never change.
var cache sync.Map

// In returns the fields of obj's type that the release does not know.
func In(rel release.Release, obj any) *Set {
	if rel.IsNewest() || obj == nil {
		return nil
	}
	key := cacheKey{rel.Minor(), reflect.TypeOf(obj)}
	set, known := cache.Load(key)
	if !known {
		set = finder{rel.MissingFields(), map[reflect.Type]*Set{}}.find(key.goType)
		cache.Store(key, set)
	}
	return set.(*Set)
}

type finder struct {
	missing []release.Field
	seen    map[reflect.Type]*Set
}

func (f finder) find(t reflect.Type) *Set {
	switch t.Kind() {
	case reflect.Pointer:
		return f.find(t.Elem())
	case reflect.Slice, reflect.Map:
		if items := f.find(t.Elem()); items != nil {
			return &Set{items: items, encoded: items.encoded}
		}
	case reflect.Struct:
		if _, seen := f.seen[t]; !seen {
			f.seen[t] = nil // A schema contains itself.
			f.seen[t] = f.findInStruct(t)
		}
		return f.seen[t]
	}
	return nil
}

func (f finder) findInStruct(t reflect.Type) *Set {
	set := &Set{}
	for i := range t.NumField() {
		member := t.Field(i)
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if slices.ContainsFunc(f.missing, func(m release.Field) bool {
			return m.Name == name && m.Type == t.Name() && strings.HasSuffix(t.PkgPath(), "/"+m.Package)
		}) {
			set.fields = append(set.fields, field{i, name, nil})
			set.encoded = set.encoded || member.Type.Kind() == reflect.Struct
		} else if below := f.find(member.Type); below != nil {
			set.fields = append(set.fields, field{i, name, below})
			set.encoded = set.encoded || below.encoded
		}
	}
	if len(set.fields) == 0 {
		return nil
	}
	return set
}

// Encoded reports whether the JSON of a cleared object still has an unknown field, as an empty object.
func (s *Set) Encoded() bool { return s != nil && s.encoded }

// Clear zeroes the unknown fields of the object that obj points to.
func (s *Set) Clear(obj any) {
	if s != nil {
		s.clear(reflect.ValueOf(obj))
	}
}

func (s *Set) clear(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		s.clear(value.Elem())
	case reflect.Slice:
		for i := range value.Len() {
			s.items.clear(value.Index(i))
		}
	case reflect.Map:
		for key, item := range value.Seq2() {
			settable := reflect.New(item.Type()).Elem()
			settable.Set(item)
			s.items.clear(settable)
			value.SetMapIndex(key, settable)
		}
	case reflect.Struct:
		for _, f := range s.fields {
			if member := value.Field(f.index); f.below != nil {
				f.below.clear(member)
			} else if !member.IsZero() {
				member.SetZero()
			}
		}
	}
}

// A Removed is an unknown field that Remove found.
type Removed struct {
	Path string
	Null bool
}

// Error has the wording of Kubernetes' strict decoder.
func (r Removed) Error() string { return fmt.Sprintf("unknown field %q", r.Path) }

// Remove deletes the unknown fields from decoded JSON, and returns them in order of path.
func (s *Set) Remove(object map[string]any) []Removed {
	if s == nil {
		return nil
	}
	removed := s.remove(object, "", nil)
	slices.SortStableFunc(removed, func(a, b Removed) int { return strings.Compare(a.Path, b.Path) })
	return removed
}

func (s *Set) remove(value any, path string, removed []Removed) []Removed {
	if list, ok := value.([]any); ok && s.items != nil {
		for i, item := range list {
			removed = s.items.remove(item, fmt.Sprintf("%s[%d]", path, i), removed)
		}
	}
	object, _ := value.(map[string]any)
	if s.items != nil {
		for key, item := range object {
			removed = s.items.remove(item, path+"."+key, removed)
		}
	}
	for _, f := range s.fields {
		member, present := object[f.name]
		switch {
		case f.name == "":
			removed = f.below.remove(value, path, removed)
		case !present:
		case f.below != nil:
			removed = f.below.remove(member, path+"."+f.name, removed)
		default:
			delete(object, f.name)
			removed = append(removed, Removed{strings.TrimPrefix(path+"."+f.name, "."), member == nil})
		}
	}
	return removed
}
