package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// mutator makes the random changes to one manifest.
type mutator struct {
	*rand.Rand
	words *vocabulary
	// nearby has the manifest's own strings, which make references and clashes.
	nearby []any
}

func (m *mutator) chance(p float64) bool { return m.Float64() < p }

func pick[T any](m *mutator, from []T) T { return from[m.IntN(len(from))] }

// mutate makes one to three changes. Later ones tend to stay near the first, since rules tie neighbours.
func (m *mutator) mutate(t *trial, weight func(site) float64) {
	var last string
	for range pick(m, []int{1, 1, 1, 2, 2, 3}) {
		sites := sitesOf(t.manifest, t.seed.kind.shape)
		m.nearby = []any{"a"}
		for _, s := range sites {
			if text, ok := s.value.(string); ok && !uid.MatchString(`"`+text+`"`) {
				m.nearby = append(m.nearby, text)
			}
		}
		near := ""
		if m.chance(0.6) {
			near = last[:max(0, strings.LastIndexByte(last, '.'))]
		}
		s := m.choose(sites, func(s site) float64 {
			if !strings.HasPrefix(s.path, near) {
				return weight(s) / 1000
			}
			return weight(s)
		})
		if last = s.path; s.value != nil && m.chance(0.14) {
			s.drop()
			t.mutations = append(t.mutations, s.path+" dropped")
			continue
		}
		value := m.replacement(s)
		s.set(value)
		t.mutations = append(t.mutations, s.path+" = "+string(encode(value)))
	}
}

func (m *mutator) choose(sites []site, weight func(site) float64) site {
	totals := make([]float64, len(sites))
	var total float64
	for i, s := range sites {
		total += weight(s)
		totals[i] = total
	}
	i, _ := slices.BinarySearch(totals, m.Float64()*total)
	return sites[i]
}

var anyValues = []any{nil, "", "a", int64(1), 1.5, true, []any{}, []any{"a"}, []any{nil}, object{}, object{"a": "b"}}

func (m *mutator) replacement(s site) any {
	switch roll := m.Float64(); {
	case roll < 0.025:
		return clone(pick(m, anyValues))
	case roll < 0.12:
		return emptyOf(s.shape)
	}
	switch value := clone(s.value).(type) {
	case []any:
		if s.shape.form == "array" && len(value) > 0 {
			return m.grownList(s, value)
		}
	case object:
		if s.shape.form == "map" {
			return m.grownMap(s, value)
		}
		if m.chance(0.05) {
			value["unknown"] = "a"
			return value
		}
	case string:
		if s.shape.enum == nil && m.chance(0.25) {
			return m.bent(value)
		}
	case int64:
		if m.chance(0.25) {
			return pick(m, []int64{value - 1, value + 1, -value, value * 2})
		}
	case bool:
		return !value
	}
	return m.value(s.field, s.shape, 0)
}

func emptyOf(s *shape) any {
	switch s.form {
	case "object", "map", "any":
		return object{}
	case "array":
		return []any{}
	case "integer", "number", "int-or-string", "quantity":
		return int64(0)
	case "boolean":
		return false
	}
	return ""
}

func (m *mutator) grownList(s site, list []any) []any {
	switch roll := m.Float64(); {
	case roll < 0.3:
		return append(list, clone(pick(m, list)))
	case roll < 0.4:
		return append(list, numbered(pick(m, list), 1))
	case roll < 0.45:
		slices.Reverse(list)
	case roll < 0.55 && len(encode(list[0])) < 400:
		for length := pick(m, []int{3, 4, 8, 9, 20, 21, 32, 33, 64, 65, 100, 101, 256, 257}); len(list) < length; {
			list = append(list, numbered(list[0], len(list)))
		}
	default:
		return append(list, m.value(s.field, s.shape.elem, 1))
	}
	return list
}

// numbered returns a copy of an item that does not clash with it by name.
func numbered(item any, n int) any {
	switch item := clone(item).(type) {
	case string:
		return fmt.Sprint(item, n)
	case int64:
		return item + int64(n)
	case object:
		if name, ok := item["name"]; ok {
			item["name"] = numbered(name, n)
		}
		return item
	}
	return clone(item)
}

func (m *mutator) grownMap(s site, entries object) object {
	if len(entries) > 0 && m.chance(0.25) {
		key := pick(m, slices.Sorted(maps.Keys(entries)))
		value := entries[key]
		delete(entries, key)
		entries[m.bent(key)] = value
		return entries
	}
	key, value := m.entry(s.field, s.shape.elem, 1)
	entries[key] = value
	return entries
}

// bent returns a string that is close to a valid one.
func (m *mutator) bent(text string) string {
	marks := []string{"-", ".", "_", "/", " ", "*", "*.", ":", "%", "..", "/..", "../", "0", "A", "\n", "é", "=", ","}
	switch m.IntN(7) {
	case 0:
		return pick(m, []func(string) string{strings.ToUpper, strings.ToLower})(text)
	case 1:
		return pick(m, marks) + text
	case 2, 3:
		return text + pick(m, marks)
	case 4:
		runes := []rune(text)
		return string(runes[:len(runes)/2]) + pick(m, marks) + string(runes[len(runes)/2:])
	}
	length := pick(m, []int{15, 16, 52, 53, 61, 62, 63, 64, 65, 128, 129, 253, 254, 256, 257, 317, 1024, 1025, 4097})
	return text + strings.Repeat("a", max(1, length-len(text)))
}
