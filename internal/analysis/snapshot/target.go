package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

// Query is kubectl's way to name objects.
type Query struct {
	// Args are TYPE/NAME…, or TYPE[,TYPE…] NAME…, or TYPE[,TYPE…] with Selector or All.
	Args []string
	// Namespace may be empty. Selector and All then cover every namespace, and a name must be in
	// "default" or in only one.
	Namespace string
	Selector  string
	All       bool
}

// Named is one TYPE and NAME among kubectl's arguments.
type Named struct{ Type, Name string }

// ParseTargets reads arguments of the forms TYPE/NAME… and TYPE[,TYPE…] [NAME…]. Types that come
// without a name have an empty one.
func ParseTargets(args []string) ([]Named, error) {
	if len(args) == 0 {
		return nil, errors.New("name an object, as TYPE/NAME")
	}
	var targets []Named
	slashed := strings.Contains(args[0], "/")
	for _, arg := range args {
		typ, name, found := strings.Cut(arg, "/")
		switch {
		case found != slashed:
			return nil, fmt.Errorf("%q: write either TYPE/NAME… or TYPE NAME…, not both", arg)
		case arg == "", found && (typ == "" || name == "" || strings.Contains(name, "/")):
			return nil, fmt.Errorf("%q is not TYPE/NAME (give a namespace with -n)", arg)
		case found:
			targets = append(targets, Named{typ, name})
		}
	}
	if slashed {
		return targets, nil
	}
	for typ := range strings.SplitSeq(args[0], ",") {
		if len(args) == 1 {
			targets = append(targets, Named{Type: typ})
		}
		for _, name := range args[1:] {
			targets = append(targets, Named{typ, name})
		}
	}
	return targets, nil
}

// Resolve returns the objects that a query names, each once. A name that matches nothing is an
// error, which gives the near matches; a selector that matches nothing is not, unless its kind was
// not seen.
func (s *Snapshot) Resolve(q Query) ([]*Object, error) {
	targets, err := ParseTargets(q.Args)
	if err != nil {
		return nil, err
	}
	selector, err := labels.Parse(q.Selector)
	if err != nil {
		return nil, fmt.Errorf("read the selector: %w", err)
	}
	switch many := q.All || q.Selector != ""; {
	case q.All && q.Selector != "":
		return nil, errors.New("give either --all or a selector, not both")
	case many && targets[0].Name != "":
		return nil, errors.New("a name cannot be given with --all or a selector")
	case !many && targets[0].Name == "":
		return nil, fmt.Errorf("%q names no object: write TYPE/NAME", q.Args[0])
	}
	var found []*Object
	for _, target := range targets {
		objects, err := s.resolve(target, q.Namespace, selector)
		if err != nil {
			return nil, err
		}
		found = append(found, objects...)
	}
	seen := map[*Object]bool{}
	return slices.DeleteFunc(found, func(obj *Object) bool {
		repeated := seen[obj]
		seen[obj] = true
		return repeated
	}), nil
}

func (s *Snapshot) resolve(target Named, namespace string, selector labels.Selector) ([]*Object, error) {
	kinds, err := s.ResolveType(target.Type)
	if err != nil {
		return nil, err
	}
	if target.Name != "" {
		if len(kinds) > 1 {
			return nil, fmt.Errorf("%q stands for several types, so it takes no name", target.Type)
		}
		obj, err := s.resolveName(kinds[0], namespace, target.Name)
		return []*Object{obj}, err
	}
	var found []*Object
	for _, kind := range kinds {
		objects := s.byKind[kind]
		if kind.Namespaced && namespace != "" {
			objects = s.In(kind.GroupKind(), namespace)
		} else if kind.GroupKind() == Project {
			objects = s.Namespaces()
		}
		if gap := s.Unseen(kind.GroupKind(), namespace); gap != nil && len(objects) == 0 && (len(kinds) == 1 || gap.Cause != NotInDump) {
			return nil, fmt.Errorf("cannot tell which %s there are: %s", kind, gap)
		}
		for _, obj := range objects {
			if selector.Matches(labels.Set(obj.Labels)) {
				found = append(found, obj)
			}
		}
	}
	return found, nil
}

// ResolveType returns the kind that kubectl's TYPE names: a plural, singular, kind or short name,
// with or without [.version].group. A category such as "all" gives several.
func (s *Snapshot) ResolveType(typ string) ([]*Kind, error) {
	name, qualifier, _ := strings.Cut(strings.ToLower(typ), ".")
	var byName, byShortName, byCategory []*Kind
	for _, kind := range s.kinds.all {
		switch {
		case !kind.qualifiedBy(qualifier):
		case name == kind.Resource, name == strings.ToLower(kind.Name), name == kind.Singular && name != "":
			byName = append(byName, kind)
		case slices.Contains(kind.ShortNames, name):
			byShortName = append(byShortName, kind)
		case slices.Contains(kind.Categories, name):
			byCategory = append(byCategory, kind)
		}
	}
	if len(byName) == 0 {
		byName = byShortName
	}
	if i := slices.IndexFunc(byName, func(k *Kind) bool { return k.Group == qualifier }); i >= 0 {
		return byName[i : i+1], nil
	}
	switch {
	case len(byName) == 1, len(byName) > 1 && byName[0].Origin == Builtin:
		return byName[:1], nil
	case len(byName) > 1:
		return nil, fmt.Errorf("the type %q is ambiguous: write %s", typ, alternatives(byName, (*Kind).String))
	case len(byCategory) > 0:
		return byCategory, nil
	}
	return nil, s.unknownType(typ, name)
}

// qualifiedBy reports whether what follows the first dot of a TYPE fits the kind. As with kubectl,
// the start of the group is enough.
func (k *Kind) qualifiedBy(qualifier string) bool {
	version, group, _ := strings.Cut(qualifier, ".")
	return strings.HasPrefix(k.Group, qualifier) || group == k.Group && slices.Contains(k.Versions, version)
}

func (s *Snapshot) resolveName(kind *Kind, namespace, name string) (*Object, error) {
	if obj := s.Lookup(kind.GroupKind(), namespace, name); obj != nil {
		return obj, nil
	}
	if namespace != "" || !kind.Namespaced {
		return nil, s.notFound(kind, namespace, name)
	}
	if obj := s.Find(kind.GroupKind(), "default", name); obj != nil {
		return obj, nil
	}
	var named []*Object
	for _, obj := range s.byKind[kind] {
		if obj.Name == name && s.Find(kind.GroupKind(), obj.Namespace, name) == obj {
			named = append(named, obj)
		}
	}
	switch len(named) {
	case 0:
		return nil, s.notFound(kind, namespace, name)
	case 1:
		return named[0], nil
	}
	return nil, fmt.Errorf("%s is in several namespaces: add %s",
		named[0].Target(), alternatives(named, func(obj *Object) string { return "-n " + obj.Namespace }))
}
