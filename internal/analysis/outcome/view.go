package outcome

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// identityPattern matches a UID or an IPv4 address.
var identityPattern = regexp.MustCompile(uuidText + `|\d{1,3}(?:\.\d{1,3}){3}`)

// shortestRandomName keeps a short name, which may be any word, from being replaced inside other text.
const shortestRandomName = 5

// A view is a State in terms that are the same from run to run. Each object has an alias: its kind, namespace and name with
// their random parts left out.
type view struct {
	words  vocabulary
	ignore Ignore
	byUID  map[types.UID]*Object
	// ages has each object's place in the order of creation.
	ages map[*Object]int
	// aliases are in order of first creation.
	aliases []string
	groups  map[string]*group
	// meanings says which object a UID or an address stands for. nodes has their names.
	meanings map[string]string
	nodes    map[string]bool
	names    *strings.Replacer
}

// A group is the objects that have one alias.
type group struct {
	live, gone []*Object
	// fields returns the values of the live objects, by general path.
	fields func() map[string]field
}

type field struct {
	// path is as one object has it.
	path   string
	values []string
}

func newView(state State, words vocabulary, ignore Ignore) *view {
	v := &view{
		words: words, ignore: ignore, ages: map[*Object]int{},
		byUID: map[types.UID]*Object{}, groups: map[string]*group{}, meanings: map[string]string{}, nodes: map[string]bool{},
	}
	randomNames := map[string]string{}
	for age, obj := range state.Objects {
		name := v.generalName(obj)
		alias := obj.Kind.String() + "/" + words.generalize(obj.GetNamespace()) + "/" + name
		v.byUID[obj.GetUID()], v.ages[obj] = obj, age
		v.noteIdentities(obj, alias)
		if name != obj.GetName() && len(obj.GetName()) >= shortestRandomName && !obj.is("IPAddress.networking.k8s.io") {
			randomNames[obj.GetName()] = formerly(obj) + name
		}
		if !ignore.Skips(obj) {
			v.add(alias, obj)
		}
	}
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(randomNames), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, name, randomNames[name])
	}
	v.names = strings.NewReplacer(pairs...)
	return v
}

func formerly(obj *Object) string {
	if obj.Gone {
		return "a deleted "
	}
	return ""
}

// namesake returns the object whose UID is in obj's name, as a claim's is in its volume's, or nil.
func (v *view) namesake(obj *Object) *Object {
	return v.byUID[types.UID(uuidPattern.FindString(obj.GetName()))]
}

func (v *view) generalName(obj *Object) string {
	if prefix := generatedPrefix(obj); prefix != "" {
		return strings.TrimSuffix(v.words.generalize(prefix), "*") + "*"
	}
	name := v.words.generalize(obj.GetName())
	if other := v.namesake(obj); other != nil {
		name = strings.Replace(name, "*", v.meanings[string(other.GetUID())], 1)
	}
	return name
}

func (v *view) noteIdentities(obj *Object, alias string) {
	v.meanings[string(obj.GetUID())] = "<the UID of " + formerly(obj) + alias + ">"
	owner := formerly(obj) + alias
	switch {
	case obj.is("Node"):
		v.nodes[obj.GetName()], owner = true, "a node"
	case !obj.is("Pod") && !obj.is("Service"):
		return
	}
	for _, l := range Ignore(nil).leavesOf(obj) {
		isAddress := l.path == "status.podIP" || l.path == "spec.clusterIP" || l.path == "status.loadBalancer.ingress[].ip" ||
			l.path == "status.addresses[InternalIP].address"
		// An address may be used again, and a Pod may have its node's.
		if isAddress && (!obj.Gone || v.meanings[l.value] == "") && v.meanings[l.value] != "<the address of a node>" {
			v.meanings[l.value] = "<the address of " + owner + ">"
		}
	}
}

func (v *view) add(alias string, obj *Object) {
	g := v.groups[alias]
	if g == nil {
		g = &group{}
		g.fields = sync.OnceValue(func() map[string]field { return v.fieldsOf(g.live) })
		v.groups[alias], v.aliases = g, append(v.aliases, alias)
	}
	if obj.Gone {
		g.gone = append(g.gone, obj)
	} else {
		g.live = append(g.live, obj)
	}
}

// group returns an empty group for an alias that the run never had.
func (v *view) group(alias string) *group {
	if g := v.groups[alias]; g != nil {
		return g
	}
	return &group{fields: func() map[string]field { return nil }}
}

func (g *group) isUntouched() bool {
	return !slices.ContainsFunc(g.live, func(obj *Object) bool { return !obj.Untouched })
}

// deletions counts the objects whose removal has lost something.
func (g *group) deletions() (count int) {
	for _, obj := range g.gone {
		if !obj.Stillborn {
			count++
		}
	}
	return count
}

func (v *view) fieldsOf(objects []*Object) map[string]field {
	fields := map[string]field{}
	for _, obj := range objects {
		for _, l := range v.ignore.leavesOf(obj) {
			path := v.words.generalize(l.path)
			fields[path] = field{l.path, append(fields[path].values, v.generalValue(l.value))}
		}
	}
	for _, f := range fields {
		slices.Sort(f.values)
	}
	return fields
}

// generalValue replaces what a value says of other objects with their aliases.
func (v *view) generalValue(value string) string {
	if v.nodes[value] {
		return "<a node>"
	}
	value = v.names.Replace(value)
	if strings.Count(value, "-") < uuidDashes && strings.Count(value, ".") < 3 {
		return value
	}
	return identityPattern.ReplaceAllStringFunc(value, func(identity string) string {
		if meaning, known := v.meanings[identity]; known {
			return meaning
		}
		return identity
	})
}
