package managedfields

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// differ finds the field paths at which the JSON forms of two values would differ. Both values have the same shape.
type differ struct {
	changes  tree
	declined bool
	// parts is a stack of the elements of the lists and maps that are being compared.
	parts []part
	key   []byte
}

type part struct {
	name  string
	value reflect.Value
}

// diff returns the changes, which are valid until the next call. It returns false if it meets something that it does not support.
func (d *differ) diff(s *shape, before, after reflect.Value) (tree, bool) {
	if s.form != record || !s.divisible {
		return nil, false
	}
	d.changes, d.declined = d.changes[:0], false
	d.compareParts(s, before, after)
	return d.changes, !d.declined
}

// compare records the changes at and below one path. A side that lacks the path is passed as the zero Value.
func (d *differ) compare(at step, s *shape, before, after reflect.Value) {
	mark := unmarked
	switch {
	case !before.IsValid():
		mark = set
	case !after.IsValid():
		mark = removed
	}
	before, after = content(before), content(after)
	if !s.divisible {
		if s.form == unsupported {
			d.declined = true
		} else if mark == unmarked && !d.equal(s, before, after) {
			mark = set
		}
		if mark != unmarked {
			d.changes = append(d.changes, node{step: at, mark: mark})
		}
		return
	}
	i := len(d.changes)
	d.changes = append(d.changes, node{step: at})
	d.compareParts(s, before, after)
	below := len(d.changes) - i - 1
	if mark == unmarked && below == 0 && before.IsValid() != after.IsValid() {
		mark = set // One is null, and the other empty.
	}
	d.changes[i].mark, d.changes[i].below = mark, below
	if mark == unmarked && below == 0 {
		d.changes = d.changes[:i]
	}
}

// content follows a pointer, and gives the zero Value for null.
func content(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil() {
		return reflect.Value{}
	}
	return v
}

func (d *differ) compareParts(s *shape, before, after reflect.Value) {
	if s.form == record {
		for i := range s.fields {
			f := &s.fields[i]
			if a, b := f.in(before), f.in(after); a.IsValid() || b.IsValid() {
				d.compare(step{byName, f.name}, f.shape(), a, b)
			}
		}
		return
	}
	if s.form == dictionary && areSameStrings(before, after) {
		return
	}
	base, by := len(d.parts), s.addressing()
	left, right := d.pushParts(s, before), d.pushParts(s, after)
	for len(left)+len(right) > 0 {
		order := firstOf(left, right, func(a, b *part) int { return by.compare(a.name, b.name) })
		var name string
		var a, b reflect.Value
		if order <= 0 {
			name, a, left = left[0].name, left[0].value, left[1:]
		}
		if order >= 0 {
			name, b, right = right[0].name, right[0].value, right[1:]
		}
		d.compare(step{by, name}, s.element, a, b)
	}
	clear(d.parts[base:])
	d.parts = d.parts[:base]
}

// areSameStrings is a fast path that compares labels and annotations without reflection.
func areSameStrings(a, b reflect.Value) bool {
	return a.IsValid() && b.IsValid() && a.Type() == reflect.TypeFor[map[string]string]() &&
		maps.Equal(a.Interface().(map[string]string), b.Interface().(map[string]string))
}

// pushParts pushes the elements of a list or a map onto d.parts, and returns them sorted.
func (d *differ) pushParts(s *shape, v reflect.Value) []part {
	if !v.IsValid() {
		return nil
	}
	base, by := len(d.parts), s.addressing()
	if s.form == dictionary {
		for entry := v.MapRange(); entry.Next(); {
			name := entry.Key().String()
			d.declined = d.declined || plainLength(name) != len(name)
			d.parts = append(d.parts, part{name, entry.Value()})
		}
	} else {
		for i := range v.Len() {
			var ok bool
			if d.key, ok = appendKey(d.key[:0], s, v.Index(i)); !ok {
				d.declined = true
				return nil
			}
			d.parts = append(d.parts, part{string(d.key), v.Index(i)})
		}
	}
	parts := d.parts[base:]
	slices.SortFunc(parts, func(a, b part) int { return by.compare(a.name, b.name) })
	for i := 1; i < len(parts); i++ {
		d.declined = d.declined || parts[i-1].name == parts[i].name
	}
	return parts
}

// equal compares two values atomically. The zero Value stands for null.
func (d *differ) equal(s *shape, a, b reflect.Value) bool {
	if s.form == formatted {
		if a.IsValid() && b.IsValid() && a.CanAddr() && b.CanAddr() && a.Type() == reflect.TypeFor[metav1.Time]() {
			x, y := a.Addr().Interface().(*metav1.Time), b.Addr().Interface().(*metav1.Time)
			return x.IsZero() == y.IsZero() && x.Unix() == y.Unix()
		}
		return a.Equal(b) || value.Equals(d.format(a), d.format(b))
	}
	if !a.IsValid() || !b.IsValid() {
		return a.IsValid() == b.IsValid()
	}
	switch s.form {
	case textual:
		return a.String() == b.String()
	case integer:
		return a.Int() == b.Int()
	case boolean:
		return a.Bool() == b.Bool()
	case binary:
		return bytes.Equal(a.Bytes(), b.Bytes())
	case record:
		for i := range s.fields {
			f := &s.fields[i]
			if x, y := f.in(a), f.in(b); (x.IsValid() || y.IsValid()) && !d.equalParts(f.shape(), x, y) {
				return false
			}
		}
		return true
	case dictionary:
		same := a.Len() == b.Len()
		for entry := a.MapRange(); same && entry.Next(); {
			same = d.equalParts(s.element, entry.Value(), b.MapIndex(entry.Key()))
		}
		return same
	case list:
		// Within a list, Kubernetes distinguishes values that have the same JSON, such as nil and empty.
		return reflect.DeepEqual(a.Interface(), b.Interface())
	}
	d.declined = true
	return false
}

// equalParts is like equal, for fields or map entries. It returns false if either is absent.
func (d *differ) equalParts(s *shape, a, b reflect.Value) bool {
	return a.IsValid() && b.IsValid() && d.equal(s, content(a), content(b))
}

func (d *differ) format(v reflect.Value) value.Value {
	if !v.IsValid() {
		return value.NewValueInterface(nil)
	}
	scalar, err := value.TypeReflectEntryOf(v.Type()).ToUnstructured(v)
	d.declined = d.declined || err != nil
	return value.NewValueInterface(scalar)
}
