package snapshot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxAlternatives is how many near matches an error names.
const maxAlternatives = 5

func (s *Snapshot) unknownType(typ, name string) error {
	near := nearest(s.kinds.all, func(kind *Kind) (int, bool) {
		plural, closeToPlural := distance(name, kind.Resource)
		singular, closeToSingular := distance(name, strings.ToLower(kind.Name))
		return min(plural, singular), closeToPlural || closeToSingular
	})
	message := fmt.Sprintf("there is no type %q", typ)
	for _, gap := range s.record.Gaps {
		if gap.Cause == DiscoveryFailed {
			message = fmt.Sprintf("the type %q was not seen (%s)", typ, gap)
		}
	}
	return fmt.Errorf("%s%s", message, suggest(near, (*Kind).String))
}

func (s *Snapshot) notFound(kind *Kind, namespace, name string) error {
	near := nearest(s.objects, func(obj *Object) (int, bool) {
		if obj.Type != kind {
			return 2, obj.Name == name && (namespace == "" || obj.Namespace == namespace || obj.Namespace == "")
		}
		edits, isClose := distance(name, obj.Name)
		if obj.Namespace != namespace {
			edits *= 2
		}
		return edits, isClose
	})
	gap, outcome := s.Unseen(kind.GroupKind(), namespace), " was not found"
	if gap != nil && gap.Cause != NotInDump {
		outcome = " could not be read"
	}
	message := kind.Argument() + "/" + name + outcome
	if kind.Namespaced && namespace != "" {
		message += " in namespace " + namespace
	}
	if gap != nil && (gap.Cause != NotInDump || len(s.byKind[kind]) == 0) {
		message += " (" + gap.String() + ")"
	}
	return fmt.Errorf("%s%s", message, suggest(near, func(obj *Object) string {
		if obj.Namespace == "" || obj.Namespace == namespace {
			return obj.Target()
		}
		return obj.Target() + " -n " + obj.Namespace
	}))
}

// Suggest returns a clause for the end of an error, such as "; did you mean shop?", or nothing if no candidate's name is
// near to what was typed. spell gives a candidate as the user would type it.
func Suggest[T comparable](typed string, candidates []T, name, spell func(T) string) string {
	return suggest(nearest(candidates, func(candidate T) (int, bool) { return distance(typed, name(candidate)) }), spell)
}

// distance measures how far what was typed is from a name, and says whether it may have been meant.
func distance(typed, name string) (int, bool) {
	allowed := min(1+len(typed)/3, 3)
	if extra := len(name) - len(typed); extra > allowed || -extra > allowed {
		return allowed + 1, len(typed) >= 2 && strings.HasPrefix(name, typed)
	}
	edits := levenshtein.ComputeDistance(strings.ToLower(typed), name)
	return edits, edits <= allowed
}

// nearest returns the candidates that measure accepts, the closest first.
func nearest[T comparable](candidates []T, measure func(T) (int, bool)) []T {
	var near []T
	distances := map[T]int{}
	for _, candidate := range candidates {
		if d, accepted := measure(candidate); accepted {
			near, distances[candidate] = append(near, candidate), d
		}
	}
	slices.SortStableFunc(near, func(a, b T) int { return cmp.Compare(distances[a], distances[b]) })
	return near
}

func suggest[T any](near []T, name func(T) string) string {
	if len(near) == 0 {
		return ""
	}
	return "; did you mean " + alternatives(near, name) + "?"
}

func alternatives[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), maxAlternatives)] {
		names = append(names, name(item))
	}
	if more := len(items) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
