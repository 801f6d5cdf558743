package garbagecollector

import (
	"errors"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/base/persistent"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/ownership"
)

// kindIndex is the catalog, with the look-ups that the garbage collector needs. Its answers never change.
type kindIndex struct {
	*catalog.Catalog
	// apiVersions caches the apiVersion of each *catalog.Kind. Successive indexes share it.
	apiVersions *sync.Map
	// deleted has the kinds that were served until their CRDs were deleted, by deletedKey.
	deleted persistent.Map[schema.GroupVersionKind]
}

func deletedKey(gvk schema.GroupVersionKind) string {
	return gvk.Group + "/" + gvk.Kind + "/" + gvk.Version
}

func newKindIndex(kinds *catalog.Catalog, before *kindIndex) *kindIndex {
	if before == nil {
		return &kindIndex{Catalog: kinds, apiVersions: &sync.Map{}}
	}
	index := &kindIndex{Catalog: kinds, apiVersions: before.apiVersions, deleted: before.deleted}
	for _, kind := range kinds.Changed(before.Catalog) {
		index.apiVersions.Delete(kind)
		if groupKind := kind.GVK().GroupKind(); kinds.ByGroupKind(groupKind) != nil {
			for gvk := range before.deleted.Prefixed(deletedKey(groupKind.WithVersion(""))) {
				index.deleted = index.deleted.With(deletedKey(gvk), schema.GroupVersionKind{})
			}
		}
		if kind.Custom && !kind.Unserved && kinds.Preferred(kind.GroupResource()) == nil {
			index.deleted = index.deleted.With(deletedKey(kind.GVK()), kind.GVK())
		}
	}
	return index
}

// ofDeletedCRD reports whether a kind was served until its CRD was deleted.
func (k *kindIndex) ofDeletedCRD(gvk schema.GroupVersionKind) bool {
	return !gvk.Empty() && k.deleted.Get(deletedKey(gvk)) == gvk
}

func (k *kindIndex) isList(gvk schema.GroupVersionKind) bool {
	item, ok := strings.CutSuffix(gvk.Kind, "List")
	return ok && k.ByKind(gvk.GroupVersion().WithKind(item)) != nil
}

// apiVersionOf lets all objects of a kind share one string.
func (k *kindIndex) apiVersionOf(kind *catalog.Kind) string {
	known, ok := k.apiVersions.Load(kind)
	if !ok {
		known, _ = k.apiVersions.LoadOrStore(kind, kind.APIVersion())
	}
	return known.(string)
}

var errKindNotServed = errors.New("its kind is not served")

func (k *kindIndex) refTo(obj *ownership.Object) (client.Ref, error) {
	kind := k.ByGroupKind(groupKindOf(obj))
	if kind == nil {
		return client.Ref{}, errKindNotServed
	}
	return client.Ref{Kind: kind, Namespace: obj.Namespace, Name: obj.Name, UID: obj.UID}, nil
}

func groupKindOf(obj *ownership.Object) schema.GroupKind {
	return schema.FromAPIVersionAndKind(obj.APIVersion, obj.Kind).GroupKind()
}
