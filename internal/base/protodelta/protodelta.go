// Package protodelta decodes a protobuf message from its differences to another that is already decoded. The two then share
// the memory of every part in which they agree.
//
// It is for messages whose generated code writes fields in order of number, and whose struct fields have protobuf tags.
package protodelta

import (
	"bytes"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// Message is a pointer to a generated struct. Unmarshal merges into what is there.
type Message interface{ Unmarshal([]byte) error }

// Patch takes a shallow copy of the message that before decodes to, and makes it the message that after decodes to. It never
// writes to the memory that the copy shares with its original.
func Patch(message Message, before, after []byte) error {
	value := reflect.ValueOf(message).Elem()
	return layoutOf(value.Type()).patch(value, before, after)
}

func (l *layout) patch(message reflect.Value, before, after []byte) error {
	whole := after
	was, is := NextRun(before), NextRun(after)
	for previous := protowire.Number(0); len(before)+len(after) > 0; {
		number := lowest(was, is)
		f := l.field(number)
		if number <= previous || f == nil || was.Count == 0 && len(before) > 0 || is.Count == 0 && len(after) > 0 {
			return l.replace(message, whole)
		}
		previous = number
		var from, to Run
		if was.Number == number {
			from, before = was, before[len(was.Bytes):]
			was = NextRun(before)
		}
		if is.Number == number {
			to, after = is, after[len(is.Bytes):]
			is = NextRun(after)
		}
		if !bytes.Equal(from.Bytes, to.Bytes) {
			if err := f.patch(message, from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// lowest returns the number of the run that comes first. A run that is absent comes last.
func lowest(a, b Run) protowire.Number {
	if a.Count == 0 || b.Count == 0 {
		return max(a.Number, b.Number)
	}
	return min(a.Number, b.Number)
}

// replace decodes in full, for an encoding that is out of order, malformed, or has fields that the Go type lacks.
func (l *layout) replace(message reflect.Value, data []byte) error {
	for _, f := range l.fields {
		if f != nil {
			message.Field(f.index).SetZero()
		}
	}
	return unmarshal(message, data)
}

func unmarshal(message reflect.Value, data []byte) error {
	return message.Addr().Interface().(Message).Unmarshal(data)
}

func (f *field) patch(message reflect.Value, from, to Run) error {
	value, inner := message.Field(f.index), f.inner()
	switch {
	case inner == nil || from.Count != to.Count || from.Type != protowire.BytesType || to.Type != protowire.BytesType:
	case value.Kind() == reflect.Slice:
		return inner.patchEach(value, from.Bytes, to.Bytes)
	case to.Count == 1:
		if value.Kind() == reflect.Pointer {
			own := reflect.New(value.Type().Elem())
			own.Elem().Set(value.Elem())
			value.Set(own)
			value = own.Elem()
		}
		before, _ := NextContent(from.Bytes)
		after, _ := NextContent(to.Bytes)
		return inner.patch(value, before, after)
	}
	value.SetZero()
	return unmarshal(message, to.Bytes)
}

// patchEach patches a copy of a list, whose length stays the same.
func (l *layout) patchEach(list reflect.Value, from, to []byte) error {
	own := reflect.MakeSlice(list.Type(), list.Len(), list.Len())
	reflect.Copy(own, list)
	list.Set(own)
	for i := range own.Len() {
		var before, after []byte
		before, from = NextContent(from)
		after, to = NextContent(to)
		if !bytes.Equal(before, after) {
			if err := l.patch(own.Index(i), before, after); err != nil {
				return err
			}
		}
	}
	return nil
}
