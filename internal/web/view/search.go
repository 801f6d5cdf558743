package view

import (
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// A term is one condition of a search.
type term func(*snapshot.Object) bool

// parseSearch reads terms that are separated by spaces or commas. Case makes no difference.
func (m *Moment) parseSearch(search string) (terms []term) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.ToLower(search), ",", " ")) {
		if key, value, negated := strings.Cut(word, "!="); negated {
			terms = append(terms, func(obj *snapshot.Object) bool { return !hasLabel(obj, key+"="+value, strings.EqualFold) })
		} else {
			terms = append(terms, m.termOf(strings.Replace(word, "==", "=", 1)))
		}
	}
	return terms
}

// termOf matches part of Kind/namespace/name, part of a label's key=value, the start of a UID, or kubectl's TYPE or TYPE/NAME.
func (m *Moment) termOf(word string) term {
	// A short word would match many UIDs by chance.
	const shortestUID = 6
	typ, name, _ := strings.Cut(word, "/")
	kinds, _ := m.ResolveType(typ) // Most words are not types.
	isLabel := strings.Contains(word, "=")
	return func(obj *snapshot.Object) bool {
		return strings.Contains(strings.ToLower(obj.String()), word) ||
			len(word) >= shortestUID && strings.HasPrefix(string(obj.UID), word) ||
			slices.Contains(kinds, obj.Type) && strings.Contains(strings.ToLower(obj.Name), name) ||
			isLabel && hasLabel(obj, word, strings.Contains)
	}
}

func hasLabel(obj *snapshot.Object, wanted string, fits func(label, wanted string) bool) bool {
	for key, value := range obj.Labels {
		if fits(strings.ToLower(key+"="+value), wanted) {
			return true
		}
	}
	return false
}

func matching(objects []*snapshot.Object, kind string, terms []term) (found []*snapshot.Object) {
	for _, obj := range objects {
		if (kind == "" || obj.Kind == kind) && !slices.ContainsFunc(terms, func(matches term) bool { return !matches(obj) }) {
			found = append(found, obj)
		}
	}
	return found
}
