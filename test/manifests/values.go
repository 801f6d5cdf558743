package main

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed words.yaml
var wordsFile []byte

// vocabulary is where new values come from.
type vocabulary struct {
	// Forms has odd values for each form of shape.
	Forms map[string][]any `json:"forms"`
	// Topics have values and map entries that are relevant to certain fields.
	Topics []*topic `json:"topics"`
	// examples has the seeds' values, under the keys that exampleKeys gives.
	examples map[string][]any
}

type topic struct {
	// Fields matches "Type.field".
	Fields  string           `json:"fields"`
	Words   []any            `json:"words"`
	Entries map[string][]any `json:"entries"`
	fields  *regexp.Regexp
}

var repetition = regexp.MustCompile(`<([^<>*]+)\*(\d+)>`)

func newVocabulary(seeds []*seed) (*vocabulary, error) {
	text := repetition.ReplaceAllStringFunc(string(wordsFile), func(match string) string {
		parts := repetition.FindStringSubmatch(match)
		count, _ := strconv.Atoi(parts[2])
		return strings.Repeat(parts[1], count)
	})
	v := &vocabulary{examples: map[string][]any{}}
	converted, err := yaml.ToJSON([]byte(text))
	if err == nil {
		err = json.Unmarshal(converted, v)
	}
	if err != nil {
		return nil, fmt.Errorf("words.yaml: %w", err)
	}
	for _, t := range v.Topics {
		if t.fields, err = regexp.Compile("(" + t.Fields + ")$"); err != nil {
			return nil, fmt.Errorf("words.yaml: %w", err)
		}
	}
	for _, from := range seeds {
		for _, s := range sitesOf(from.manifest, from.kind.shape) {
			for _, key := range exampleKeys(s.field, s.shape) {
				if s.value != nil {
					v.examples[key] = append(v.examples[key], s.value)
				}
			}
		}
	}
	return v, nil
}

// exampleKeys names the values that could stand in a field, the likeliest first.
func exampleKeys(f *field, s *shape) []string {
	switch {
	case s.name != "":
		return []string{f.id + " " + s.form, s.name}
	case s.elem != nil:
		return []string{f.id + " " + s.form, f.name + " " + s.form + " of " + s.elem.name + s.elem.form}
	}
	return []string{f.id + " " + s.form, f.name + " " + s.form}
}

func (m *mutator) topic(f *field, wanted func(*topic) bool) *topic {
	var found []*topic
	for _, t := range m.words.Topics {
		if wanted(t) && t.fields.MatchString(f.id) {
			found = append(found, t)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return pick(m, found)
}

// value makes a value of a shape. Those nested in it are mostly valid, so that a rule deep inside is reached.
func (m *mutator) value(f *field, s *shape, depth int) any {
	scalar := s.elem == nil && s.fields == nil
	odd := scalar && (depth == 0 && m.chance(0.75) || m.chance(0.3/float64(depth+1)))
	if !odd && (scalar || m.chance(0.5)) && s.enum == nil {
		for _, key := range exampleKeys(f, s) {
			if examples := m.words.examples[key]; len(examples) > 0 && m.chance(0.85) {
				return clone(pick(m, examples))
			}
		}
	}
	switch s.form {
	case "object":
		made := object{}
		for i := range s.fields {
			if f := &s.fields[i]; f.required && m.chance(0.95) || depth < 5 && m.chance(min(0.5, 2/float64(len(s.fields)))) {
				made[f.name] = m.value(f, f.shape, depth+1)
			}
		}
		return made
	case "array":
		var made []any
		for range pick(m, []int{1, 1, 2}) {
			made = append(made, m.value(f, s.elem, depth+min(1, len(s.elem.fields))))
		}
		return made
	case "map":
		key, value := m.entry(f, s.elem, depth+1)
		return object{key: value}
	case "boolean":
		return m.chance(0.6)
	case "any":
		return clone(pick(m, anyValues))
	}
	return m.scalar(f, s, odd)
}

func (m *mutator) scalar(f *field, s *shape, odd bool) any {
	if s.enum != nil && (!odd || m.chance(0.75)) {
		return pick(m, s.enum)
	}
	forms := m.words.Forms[s.form]
	if s.form == "string" {
		if f.mentions != nil && m.chance(0.3) {
			return pick(m, f.mentions)
		}
		if t := m.topic(f, func(t *topic) bool { return t.Words != nil }); t != nil && m.chance(0.75) {
			return pick(m, t.Words)
		}
		if m.chance(0.2) {
			return pick(m, m.nearby)
		}
	}
	if !odd {
		return forms[0]
	}
	return pick(m, forms)
}

func (m *mutator) entry(f *field, elem *shape, depth int) (string, any) {
	t := m.topic(f, func(t *topic) bool { return t.Entries != nil })
	if t == nil || m.chance(0.15) {
		return dig[string](pick(m, m.words.Forms["string"])), m.value(f, elem, depth)
	}
	key := pick(m, slices.Sorted(maps.Keys(t.Entries)))
	if values := t.Entries[key]; len(values) > 0 && m.chance(0.85) {
		return key, pick(m, values)
	}
	return key, m.value(f, elem, 0)
}
