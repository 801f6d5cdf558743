package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Record says what a reader saw and what it could not see. A snapshot file stores it.
type Record struct {
	Time time.Time `json:"time,omitzero"`
	// Kinds are the result of the cluster's discovery. If it is set, Listed is everything that was seen. If not, Listed means
	// nothing, because any dump may be partial.
	Kinds  []*Kind `json:"kinds,omitempty"`
	Listed []Scope `json:"listed,omitempty"`
	Gaps   []Gap   `json:"gaps,omitempty"`
	// Unconfirmed are the owners that were in no list, and could not be read by name either.
	Unconfirmed []types.UID `json:"unconfirmed,omitempty"`
}

// Scope is a kind in one namespace, or in all if Namespace is empty.
type Scope struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// ScopeOf returns the scope of a kind in a namespace.
func ScopeOf(gk schema.GroupKind, namespace string) Scope {
	gk = Current(gk)
	return Scope{Group: gk.Group, Kind: gk.Kind, Namespace: namespace}
}

// GroupKind returns the scope's kind.
func (s Scope) GroupKind() schema.GroupKind { return schema.GroupKind{Group: s.Group, Kind: s.Kind} }

func (s Scope) compare(other Scope) int {
	return cmp.Or(cmp.Compare(s.Group, other.Group), cmp.Compare(s.Kind, other.Kind), cmp.Compare(s.Namespace, other.Namespace))
}

// Cause is why something was not seen.
type Cause string

// The causes.
const (
	// Forbidden: the user may not list the kind there.
	Forbidden Cause = "forbidden"
	// Failed: the list gave another error, as with a dead conversion webhook.
	Failed Cause = "failed"
	// DiscoveryFailed: a group did not say which kinds it has. The gap names no kind.
	DiscoveryFailed Cause = "discovery-failed"
	// NotRead: the read was kept to another namespace.
	NotRead Cause = "not-read"
	// NotInDump: a dump that may be partial is not known to hold all of the kind there.
	NotInDump Cause = "not-in-dump"
	// Unreadable: a file of the dump could not be read. If the gap names no kind, the file might have held any.
	Unreadable Cause = "unreadable"
)

// Gap is something that was not seen.
type Gap struct {
	Scope
	Cause Cause `json:"cause"`
	// Version is set when the Cause is DiscoveryFailed.
	Version string `json:"version,omitempty"`
	// Detail is the server's message, or the file's name and what is wrong with it.
	Detail string `json:"detail,omitempty"`
	// Some means that part of the scope was seen.
	Some bool `json:"-"`
}

// String says what was not seen and why, as a clause. It may hold text from the cluster.
func (g Gap) String() string {
	what := g.Kind + " objects"
	if g.Namespace != "" {
		what += " in namespace " + g.Namespace
	} else if g.Some && g.Cause != NotInDump {
		what += " in other namespaces"
	}
	switch g.Cause {
	case Forbidden:
		return "listing " + what + " is forbidden"
	case DiscoveryFailed:
		return "the API " + schema.GroupVersion{Group: g.Group, Version: g.Version}.String() + " did not say which kinds it has: " + g.Detail
	case Unreadable:
		return "could not read " + g.Detail
	case NotRead:
		return what + " were not read"
	case NotInDump:
		if g.Some {
			return "the dump may hold only some " + what
		}
		return "the dump holds no " + what
	default:
		return "listing " + what + " failed: " + g.Detail
	}
}

func (s *Snapshot) indexCoverage() {
	if !s.Discovered() {
		s.record.Listed = nil // A format 1 file that was converted from a dump records its empty lists.
	}
	slices.SortFunc(s.record.Listed, Scope.compare)
	slices.SortStableFunc(s.record.Gaps, func(a, b Gap) int { return cmp.Or(a.compare(b.Scope), cmp.Compare(a.Version, b.Version)) })
	slices.Sort(s.record.Unconfirmed)
	s.listed, s.listedSomewhere = map[Scope]bool{}, map[schema.GroupKind]bool{}
	for _, scope := range s.record.Listed {
		s.listed[scope], s.listedSomewhere[scope.GroupKind()] = true, true
	}
	s.gaps, s.unreadable = map[Scope]Gap{}, map[schema.GroupKind]Gap{}
	for _, gap := range s.record.Gaps {
		if gap.Cause == Unreadable && gap.Kind == "" {
			s.complete = false
			continue
		}
		s.gaps[gap.Scope] = gap
		if gap.Cause == Unreadable {
			s.unreadable[gap.GroupKind()] = gap
		}
	}
}

// Record returns what the reader recorded.
func (s *Snapshot) Record() Record { return s.record }

// Discovered reports whether the kinds come from the cluster's discovery, in a live read or as saved in a snapshot file.
func (s *Snapshot) Discovered() bool { return len(s.record.Kinds) > 0 }

// Partial reports whether this is a dump that may lack any object, with no record of which.
func (s *Snapshot) Partial() bool { return !s.complete && !s.Discovered() }

// Sees reports whether every object of the kind in the namespace is here. An empty namespace asks
// about the whole cluster.
func (s *Snapshot) Sees(gk schema.GroupKind, namespace string) bool {
	return s.Unseen(gk, namespace) == nil
}

// Unseen returns why objects of the kind in the namespace may be missing, or nil if none is.
func (s *Snapshot) Unseen(gk schema.GroupKind, namespace string) *Gap {
	kind := s.Kind(gk)
	if kind != nil && !kind.Namespaced {
		namespace = ""
	}
	scope, everywhere := ScopeOf(gk, namespace), ScopeOf(gk, "")
	if s.listed[scope] || s.listed[everywhere] {
		return nil
	}
	for _, wider := range []Scope{scope, everywhere, {Group: scope.Group}} {
		if gap, found := s.gaps[wider]; found {
			if gap.Kind != "" {
				gap.Scope, gap.Some = scope, namespace == "" && s.listedSomewhere[scope.GroupKind()]
			}
			return &gap
		}
	}
	if gap, found := s.unreadable[scope.GroupKind()]; found && namespace == "" {
		return &gap
	}
	switch {
	case s.complete:
		return nil
	case !s.Discovered():
		some := namespace == "" && len(s.byKind[kind]) > 0 || len(s.In(gk, namespace)) > 0
		return &Gap{Scope: scope, Cause: NotInDump, Some: some}
	case kind == nil || len(kind.Versions) == 0 && kind.Origin == Builtin:
		return nil // The cluster has no such kind.
	}
	return &Gap{Scope: scope, Cause: NotRead, Some: namespace == "" && s.listedSomewhere[scope.GroupKind()]}
}

// Gaps returns what may be missing from a namespace: its kinds that were not seen, the groups
// whose kinds are not known, and the files that could not be read. For "" it covers the whole
// cluster. Kinds that cannot be deleted, such as metrics, are left out. In a Partial dump the list is
// long, and cannot name unknown kinds.
func (s *Snapshot) Gaps(namespace string) []Gap {
	var gaps []Gap
	for _, gap := range s.record.Gaps {
		elsewhere := namespace != "" && gap.Namespace != "" && gap.Namespace != namespace
		if gap.Cause == DiscoveryFailed || gap.Cause == Unreadable && !elsewhere {
			gaps = append(gaps, gap)
		}
	}
	for _, kind := range s.kinds.all {
		if namespace != "" && !kind.Namespaced || !kind.Allows("delete") {
			continue
		}
		if gap := s.Unseen(kind.GroupKind(), namespace); gap != nil && gap.Cause != DiscoveryFailed && gap.Cause != Unreadable {
			gaps = append(gaps, *gap)
		}
	}
	return gaps
}

// DescribeGaps returns a few clauses for all the gaps that the reader recorded, with the kinds that
// were forbidden in the same place folded into one. They may hold text from the cluster.
func (s *Snapshot) DescribeGaps() []string {
	var clauses []string
	forbidden := map[string][]string{}
	for _, gap := range s.record.Gaps {
		kind, place := s.Kind(gap.GroupKind()), "across namespaces"
		switch {
		case gap.Cause != Forbidden || kind == nil:
			clauses = append(clauses, gap.String())
			continue
		case !kind.Namespaced:
			place = "at cluster scope"
		case gap.Namespace != "":
			place = "in namespace " + gap.Namespace
		}
		forbidden[place] = append(forbidden[place], kind.String())
	}
	for _, place := range slices.Sorted(maps.Keys(forbidden)) {
		clauses = append(clauses, "it is forbidden to list "+alternatives(forbidden[place], strings.Clone)+" "+place)
	}
	return clauses
}
