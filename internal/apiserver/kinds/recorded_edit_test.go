package kinds_test

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type object = map[string]any

var repetition = regexp.MustCompile(`<([^<>*]+)\*(\d+)>`)

// expand returns a copy of a JSON value, with each "<ab*3>" written out as "ababab".
func expand(value any) any {
	switch value := value.(type) {
	case string:
		return repetition.ReplaceAllStringFunc(value, func(match string) string {
			parts := repetition.FindStringSubmatch(match)
			count, _ := strconv.Atoi(parts[2])
			return strings.Repeat(parts[1], count)
		})
	case []any:
		out := make([]any, len(value))
		for i, item := range value {
			out[i] = expand(item)
		}
		return out
	case object:
		out := object{}
		for key, item := range value {
			out[expand(key).(string)] = expand(item)
		}
		return out
	}
	return value
}

// edited returns a copy of obj in which each value of edit is merged in at its dotted path.
func edited(obj, edit object) object {
	out := expand(obj)
	for _, path := range slices.Sorted(maps.Keys(edit)) {
		out = mergeAt(out, strings.Split(path, "."), expand(edit[path]))
	}
	return out.(object)
}

// mergeAt merges as a JSON merge patch does. A step of the path may be an index, up to the
// length of its list.
func mergeAt(target any, path []string, value any) any {
	if len(path) == 0 {
		fields, isObject := value.(object)
		if !isObject {
			return value
		}
		if _, isObject := target.(object); !isObject {
			target = object{}
		}
		for key, item := range fields {
			target = mergeField(target, key, nil, item)
		}
		return target
	}
	i, err := strconv.Atoi(path[0])
	if err != nil {
		return mergeField(target, path[0], path[1:], value)
	}
	list, _ := target.([]any)
	if i == len(list) {
		list = append(list, nil)
	}
	if list[i] = mergeAt(list[i], path[1:], value); list[i] == nil {
		return slices.Delete(list, i, i+1)
	}
	return list
}

func mergeField(target any, key string, path []string, value any) object {
	fields, isObject := target.(object)
	if !isObject {
		fields = object{}
	}
	if fields[key] = mergeAt(fields[key], path, value); fields[key] == nil {
		delete(fields, key)
	}
	return fields
}

// mergePatch returns the JSON merge patch that turns one object into the other.
func mergePatch(from, to object) object {
	patch := object{}
	for key := range from {
		if _, kept := to[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range to {
		if reflect.DeepEqual(from[key], value) {
			continue
		}
		patch[key] = value
		before, wasObject := from[key].(object)
		if after, isObject := value.(object); wasObject && isObject {
			patch[key] = mergePatch(before, after)
		}
	}
	return patch
}

// at returns the value at a dotted path of fields, or the zero T.
func at[T any](obj object, path string) T {
	var value any = obj
	for key := range strings.SplitSeq(path, ".") {
		fields, _ := value.(object)
		value = fields[key]
	}
	typed, _ := value.(T)
	return typed
}
