package snapshot

import (
	"cmp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

type kindSet struct {
	all          []*Kind
	byName       map[schema.GroupKind]*Kind
	byDefinition map[string]*Kind
	// spelled holds each apiVersion and kind under which the cluster returned an object, or which it served although Kubernetes
	// has since removed it.
	spelled map[schema.GroupVersionKind]bool
}

func newKindSet(discovered []*Kind, objects []*Object) kindSet {
	set := kindSet{
		byName: map[schema.GroupKind]*Kind{}, byDefinition: map[string]*Kind{},
		spelled: map[schema.GroupVersionKind]bool{},
	}
	for _, kind := range builtinKinds() {
		if len(discovered) > 0 {
			kind.Versions = nil
		}
		set.add(kind)
	}
	for _, obj := range objects {
		if obj.GroupVersionKind().GroupKind() == CustomResourceDefinition {
			set.define(obj)
		}
	}
	for _, kind := range discovered {
		set.discover(*kind)
	}
	for _, obj := range objects {
		set.see(obj)
	}
	slices.SortStableFunc(set.all, func(a, b *Kind) int {
		if a.Origin == Builtin || b.Origin == Builtin {
			return cmp.Compare(b.Origin, a.Origin)
		}
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Name, b.Name))
	})
	return set
}

// spell returns the kind that a reference means. Like the garbage collector, it also accepts the name in lower case.
func (set *kindSet) spell(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	if set.byName[gvk.GroupKind()] != nil {
		return gvk
	}
	for _, kind := range set.all {
		if kind.Group == gvk.Group && strings.ToLower(kind.Name) == gvk.Kind {
			return gvk.GroupVersion().WithKind(kind.Name)
		}
	}
	return gvk
}

// add registers a kind unless its name is already known, and returns the registered kind.
func (set *kindSet) add(kind *Kind) *Kind {
	if known := set.byName[kind.GroupKind()]; known != nil {
		return known
	}
	set.byName[kind.GroupKind()] = kind
	set.all = append(set.all, kind)
	return kind
}

func (set *kindSet) define(obj *Object) {
	var crd struct {
		Spec struct {
			Group, Scope, Version string
			Names                 apiextensionsv1.CustomResourceDefinitionNames
			Versions              []struct {
				Name   string
				Served bool
			}
		}
	}
	if !obj.Decode(&crd) || crd.Spec.Names.Kind == "" {
		return
	}
	spec, names := crd.Spec, crd.Spec.Names
	kind := &Kind{
		Group: spec.Group, Name: names.Kind, Resource: names.Plural, Singular: names.Singular,
		ShortNames: names.ShortNames, Categories: names.Categories,
		Namespaced: spec.Scope != string(apiextensionsv1.ClusterScoped), Origin: Defined,
	}
	for _, v := range spec.Versions {
		if v.Served {
			kind.Versions = append(kind.Versions, v.Name)
		}
	}
	if len(spec.Versions) == 0 && spec.Version != "" {
		kind.Versions = []string{spec.Version}
	}
	slices.SortFunc(kind.Versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	if known := set.add(kind); known.Origin == Defined && known.Resource == kind.Resource {
		set.byDefinition[obj.Name] = known
	}
}

func (set *kindSet) discover(kind Kind) {
	if Current(kind.GroupKind()) != kind.GroupKind() {
		for _, v := range kind.Versions {
			set.spelled[kind.GroupKind().WithVersion(v)] = true
		}
		return
	}
	kind.Origin = Discovered
	known := set.add(&kind)
	kind.Origin, kind.Policy = known.Origin, known.Policy
	*known = kind
}

func (set *kindSet) see(obj *Object) {
	gvk := obj.GroupVersionKind()
	kind := set.byName[Current(gvk.GroupKind())]
	if kind == nil {
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		kind = set.add(&Kind{Group: gvk.Group, Name: gvk.Kind, Resource: plural.Resource})
	}
	if kind.Origin == Seen {
		kind.Namespaced = kind.Namespaced || obj.Namespace != "" || obj.UID == "" && !strings.HasPrefix(obj.Kind, "Cluster")
		if !slices.Contains(kind.Versions, gvk.Version) {
			kind.Versions = append(kind.Versions, gvk.Version)
		}
	}
	if obj.UID != "" {
		set.spelled[gvk] = true
	}
}

// serves reports whether the cluster answers for the kind under exactly this group and version.
func (set *kindSet) serves(kind *Kind, gvk schema.GroupVersionKind) bool {
	return kind.Origin == Seen || set.spelled[gvk] || kind.Group == gvk.Group && slices.Contains(kind.Versions, gvk.Version)
}
