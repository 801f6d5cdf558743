package registry

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"kinship.dev/kinship/internal/base/persistent"
)

// A nameSpace is a set of names within which two CRDs of one group conflict.
type nameSpace string

const (
	resourceNames nameSpace = "resource"
	kindNames     nameSpace = "kind"
)

// crdNames indexes the CRDs by the names that they have and that they wait for. Each key is a nameKey followed by the CRD's own
// name, which is also the value.
type crdNames struct {
	accepted persistent.Map[string]
	// wanted has only the CRDs whose accepted names are not yet those of their spec.
	wanted persistent.Map[string]
}

func nameKey(group string, space nameSpace, name string) string {
	return group + "/" + string(space) + "/" + name + "/"
}

func nameKeys(group string, names apiextensionsv1.CustomResourceDefinitionNames) (keys []string) {
	add := func(space nameSpace, names ...string) {
		for _, name := range names {
			if name != "" {
				keys = append(keys, nameKey(group, space, name))
			}
		}
	}
	add(resourceNames, names.Plural, names.Singular)
	add(resourceNames, names.ShortNames...)
	add(kindNames, names.Kind, names.ListKind)
	return keys
}

// keysOf returns the nameKeys that a CRD has in each index. crd may be nil.
func keysOf(crd *apiextensionsv1.CustomResourceDefinition) (accepted, wanted []string) {
	if crd == nil {
		return nil, nil
	}
	if !sameNames(crd.Spec.Names, crd.Status.AcceptedNames) {
		wanted = nameKeys(crd.Spec.Group, crd.Spec.Names)
	}
	return nameKeys(crd.Spec.Group, crd.Status.AcceptedNames), wanted
}

// replace follows a change to one CRD. old is nil for a new one, and current for a deleted one. It returns the CRDs that wait for
// a name which this one took or released.
func (n *crdNames) replace(old, current *apiextensionsv1.CustomResourceDefinition) (affected []string) {
	had, waited := keysOf(old)
	has, waits := keysOf(current)
	if !slices.Equal(waited, waits) {
		n.wanted = rekey(n.wanted, old, waited, current, waits)
	}
	if !slices.Equal(had, has) {
		n.accepted = rekey(n.accepted, old, had, current, has)
		for _, key := range slices.Concat(had, has) {
			affected = slices.AppendSeq(affected, n.wanted.Prefixed(key))
		}
	}
	return affected
}

func rekey(index persistent.Map[string], old *apiextensionsv1.CustomResourceDefinition, oldKeys []string,
	current *apiextensionsv1.CustomResourceDefinition, keys []string,
) persistent.Map[string] {
	for _, key := range oldKeys {
		index = index.With(key+old.Name, "")
	}
	for _, key := range keys {
		index = index.With(key+current.Name, current.Name)
	}
	return index
}

// isTaken reports whether another CRD of crd's group has the name.
func (n *crdNames) isTaken(crd *apiextensionsv1.CustomResourceDefinition, space nameSpace, name string) bool {
	for holder := range n.accepted.Prefixed(nameKey(crd.Spec.Group, space, name)) {
		if holder != crd.Name {
			return true
		}
	}
	return false
}
