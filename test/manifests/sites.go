package main

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime"
)

// site is a place in a manifest that has a value, or that the schema lets have one.
type site struct {
	path string
	// field is the nearest one: the items of a list or a map share their container's.
	field *field
	shape *shape
	// value is nil if there is none.
	value any
	set   func(any)
	drop  func()
}

func clone[T any](value T) T {
	copied, _ := runtime.DeepCopyJSONValue(value).(T)
	return copied
}

// sitesOf lists a manifest's sites, parents first.
func sitesOf(manifest object, root *shape) []site {
	return site{shape: root, value: manifest}.appendChildren(nil)
}

func (s site) appendChildren(sites []site) []site {
	add := func(child site) { sites = child.appendChildren(append(sites, child)) }
	switch value := s.value.(type) {
	case object:
		member := func(path, key string, f *field, of *shape) {
			add(site{path, f, of, value[key], func(v any) { value[key] = v }, func() { delete(value, key) }})
		}
		for i := range s.shape.fields {
			f := &s.shape.fields[i]
			member(s.path+"."+f.name, f.name, f, f.shape)
		}
		if s.shape.form == "map" {
			for _, key := range slices.Sorted(maps.Keys(value)) {
				member(s.path+"["+key+"]", key, s.field, s.shape.elem)
			}
		}
	case []any:
		if s.shape.form == "array" {
			for i, item := range value {
				add(site{s.path + "[" + strconv.Itoa(i) + "]", s.field, s.shape.elem, item,
					func(v any) { value[i] = v }, func() { s.set(slices.Delete(slices.Clone(value), i, i+1)) }})
			}
		}
	}
	return sites
}
