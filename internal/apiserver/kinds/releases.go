package kinds

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/deprecation"
	resourcev1beta1 "k8s.io/dynamic-resource-allocation/api/v1beta1"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/unknownfields"
)

// fitToRelease adds the rules of the beta versions, and makes defaulting clear the fields that the release does not have.
// That covers the writes that no strict decoder sees: protobuf, webhooks' patches and the controllers'.
func fitToRelease(rel release.Release, byKind map[*catalog.Kind]*rules.Bound) map[*catalog.Kind]*rules.Bound {
	if !rel.IsNewest() {
		for kind, bound := range byKind {
			fitted := *bound
			fitted.Default = func(obj catalog.Object) {
				unknownfields.In(rel, obj).Clear(obj)
				bound.Default(obj)
			}
			byKind[kind] = &fitted
		}
	}
	for _, kind := range catalog.Beta() {
		beta := byKind[kind.ViewOf].Through(kind, rules.View[catalog.Object]{
			ToStored:   func(obj catalog.Object) catalog.Object { return convert(obj, kind, kind.ViewOf) },
			FromStored: func(obj catalog.Object) catalog.Object { return convert(obj, kind, kind) },
		})
		if obj := kind.New(); rel.Serves(kind.GVR()) && deprecation.IsDeprecated(obj, 1, rel.Minor()) {
			obj.GetObjectKind().SetGroupVersionKind(kind.GVK())
			beta.Deprecation = deprecation.WarningMessage(obj)
		}
		byKind[kind] = beta
	}
	return byKind
}

// convert turns an object of the beta kind into its stored kind, or back. Only resource.k8s.io/v1beta1 differs from its
// stored version in more than the name.
func convert(obj catalog.Object, beta, to *catalog.Kind) catalog.Object {
	converted := to.New()
	// Neither way can fail between these types.
	if beta.APIVersion() == "resource.k8s.io/v1beta1" {
		utilruntime.Must(deviceConversions().Convert(obj.DeepCopyObject(), converted, nil))
	} else {
		text, err := json.Marshal(obj)
		utilruntime.Must(err)
		utilruntime.Must(json.Unmarshal(text, converted))
	}
	converted.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return converted
}

var deviceConversions = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(resourcev1beta1.RegisterConversions(scheme))
	return scheme
})
