package garbagecollector

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/ownership"
)

// kindIndex is the catalog, with the look-ups that the garbage collector needs. It is immutable.
type kindIndex struct {
	*catalog.Catalog
	byGroupKind map[schema.GroupKind]*catalog.Kind
	apiVersions map[*catalog.Kind]string
	// spellings maps a kind's name in lower case to its real name.
	spellings map[schema.GroupKind]string
	// ofDeletedCRD has the kinds that were served until their CRDs were deleted.
	ofDeletedCRD map[schema.GroupVersionKind]bool
}

func newKindIndex(kinds *catalog.Catalog, before *kindIndex) *kindIndex {
	index := &kindIndex{
		Catalog:      kinds,
		byGroupKind:  map[schema.GroupKind]*catalog.Kind{},
		apiVersions:  map[*catalog.Kind]string{},
		spellings:    map[schema.GroupKind]string{},
		ofDeletedCRD: map[schema.GroupVersionKind]bool{},
	}
	for _, kind := range kinds.Resources() {
		index.apiVersions[kind] = kind.APIVersion()
		index.spellings[schema.GroupKind{Group: kind.Group, Kind: strings.ToLower(kind.Name)}] = kind.Name
		if groupKind := kind.GVK().GroupKind(); index.byGroupKind[groupKind] == nil && !kind.Unserved {
			index.byGroupKind[groupKind] = kind
		}
	}
	if before == nil {
		return index
	}
	for gvk := range before.ofDeletedCRD {
		if index.byGroupKind[gvk.GroupKind()] == nil {
			index.ofDeletedCRD[gvk] = true
		}
	}
	for _, kind := range before.Served() {
		if kind.Custom && kinds.Preferred(kind.GroupResource()) == nil {
			index.ofDeletedCRD[kind.GVK()] = true
		}
	}
	return index
}

// canonical returns the kind that an owner reference means. Kubernetes also accepts a kind's name in lower case.
func (k *kindIndex) canonical(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	if name, ok := k.spellings[gvk.GroupKind()]; ok && k.ByKind(gvk) == nil {
		gvk.Kind = name
	}
	return gvk
}

func (k *kindIndex) isList(gvk schema.GroupVersionKind) bool {
	item, ok := strings.CutSuffix(gvk.Kind, "List")
	return ok && k.ByKind(gvk.GroupVersion().WithKind(item)) != nil
}

// apiVersionOf lets all objects of a kind share one string.
func (k *kindIndex) apiVersionOf(kind *catalog.Kind) string {
	if known, ok := k.apiVersions[kind]; ok {
		return known
	}
	return kind.APIVersion()
}

var errKindNotServed = errors.New("its kind is not served")

func (k *kindIndex) refTo(obj *ownership.Object) (client.Ref, error) {
	kind := k.byGroupKind[groupKindOf(obj)]
	if kind == nil {
		return client.Ref{}, errKindNotServed
	}
	return client.Ref{Kind: kind, Namespace: obj.Namespace, Name: obj.Name, UID: obj.UID}, nil
}

func groupKindOf(obj *ownership.Object) schema.GroupKind {
	return schema.FromAPIVersionAndKind(obj.APIVersion, obj.Kind).GroupKind()
}
