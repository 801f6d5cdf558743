package protodelta

import (
	"reflect"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// layout lists a struct's fields by their protobuf numbers.
type layout struct {
	fields []*field
	// opaque is set if the struct has state that no number describes, as a time or a quantity has.
	opaque bool
}

type field struct {
	index int
	// inner returns the layout of the message that the field holds, points to or lists. It returns nil for any other field.
	inner func() *layout
}

func (l *layout) field(number protowire.Number) *field {
	if int(number) >= len(l.fields) {
		return nil
	}
	return l.fields[number]
}

// layouts holds the layout of each struct type, which never changes.
var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	known, ok := layouts.Load(t)
	if !ok {
		known, _ = layouts.LoadOrStore(t, newLayout(t))
	}
	return known.(*layout)
}

func newLayout(t reflect.Type) *layout {
	l := &layout{opaque: !reflect.PointerTo(t).Implements(reflect.TypeFor[Message]())}
	for i := range t.NumField() {
		declared := t.Field(i)
		_, options, _ := strings.Cut(declared.Tag.Get("protobuf"), ",")
		digits, _, _ := strings.Cut(options, ",")
		number, err := strconv.Atoi(digits)
		if err != nil {
			l.opaque = true
			continue
		}
		l.fields = append(l.fields, make([]*field, max(number+1-len(l.fields), 0))...)
		l.fields[number] = &field{index: i, inner: sync.OnceValue(func() *layout { return innerLayout(declared.Type) })}
	}
	return l
}

func innerLayout(t reflect.Type) *layout {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || layoutOf(t).opaque {
		return nil
	}
	return layoutOf(t)
}
