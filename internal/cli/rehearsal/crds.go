package rehearsal

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
	"kinship.dev/kinship/internal/kube/catalog"
)

// loadCRD loads a CRD, and fills in the fields that v1 requires and an older version may lack.
func (r *Rehearsal) loadCRD(obj *snapshot.Object) {
	kind := r.snap.DefinedBy(obj)
	if r.isSuperseded(obj) {
		return
	}
	var body struct{ Spec struct{ Group string } }
	obj.Decode(&body)
	if body.Spec.Group == "" {
		r.notes.add(unservedKind, obj.String()+" (it has no spec)")
		return
	}
	crd := r.loadBuiltin(obj, catalog.For[*apiextensionsv1.CustomResourceDefinition]()).(*apiextensionsv1.CustomResourceDefinition)
	if len(crd.Spec.Versions) == 0 && kind != nil {
		crd.Spec.Versions = servedVersions(kind.Versions)
	}
	crd.Spec.Scope = cmp.Or(crd.Spec.Scope, apiextensionsv1.NamespaceScoped)
	for i := range crd.Spec.Versions {
		v := &crd.Spec.Versions[i]
		if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil || crd.Spec.PreserveUnknownFields || obj.APIVersion != crd.APIVersion {
			v.Schema = apiextensions.OpenSchema()
		}
	}
	crd.Spec.PreserveUnknownFields = false
	if _, err := apihelpers.GetCRDStorageVersion(crd); err != nil && len(crd.Spec.Versions) > 0 {
		crd.Spec.Versions[0].Storage = true
	}
	apiextensions.NoteStorageVersion(crd)
}

func servedVersions(names []string) []apiextensionsv1.CustomResourceDefinitionVersion {
	versions := make([]apiextensionsv1.CustomResourceDefinitionVersion, len(names))
	for i, name := range names {
		versions[i] = apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: true, Storage: i == 0}
		versions[i].Schema = apiextensions.OpenSchema()
	}
	return versions
}

// ensureCRD returns the versions in which a custom kind's objects can be stored. If the dump has no CRD for the kind, it
// creates a stand-in, even if the kind came from Kubernetes itself or from an aggregated API.
func (r *Rehearsal) ensureCRD(kind *snapshot.Kind) []string {
	// CRDs are a built-in kind, so they were loaded before any custom kind.
	if crd, ok := r.loaded[r.snap.Definition(kind)].(*apiextensionsv1.CustomResourceDefinition); ok && len(crd.Spec.Versions) > 0 {
		stored, _ := apihelpers.GetCRDStorageVersion(crd)
		return append([]string{stored}, kind.Versions...)
	}
	versions := kind.Versions
	if len(versions) == 0 {
		versions = []string{r.snap.OfKind(kind.GroupKind())[0].GroupVersionKind().Version}
	}
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: kind.String()}}
	crd.Spec = apiextensionsv1.CustomResourceDefinitionSpec{
		Group: kind.Group, Scope: apiextensionsv1.ClusterScoped, Versions: servedVersions(versions),
		Names: apiextensionsv1.CustomResourceDefinitionNames{
			Kind: kind.Name, Plural: kind.Resource, Singular: strings.ToLower(kind.Name), ShortNames: kind.ShortNames, Categories: kind.Categories,
		},
	}
	if kind.Namespaced {
		crd.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	if apihelpers.IsProtectedCommunityGroup(kind.Group) {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, "unapproved, a stand-in")
	}
	r.standIn(crd)
	apiextensions.NoteStorageVersion(crd)
	return versions
}

// servedVersion returns an apiVersion under which the cluster serves a loaded object. It prefers the reference's own.
func (r *Rehearsal) servedVersion(obj *snapshot.Object, ref metav1.OwnerReference) string {
	live, named := r.loaded[obj], snapshot.KindOf(ref)
	if builtin := catalog.Of(live); builtin != nil {
		if catalog.Builtin().ByKind(named.GroupVersion().WithKind(builtin.Name)) != nil {
			return ref.APIVersion
		}
	} else if slices.Contains(obj.Type.Versions, named.Version) {
		return ref.APIVersion
	}
	return live.GetObjectKind().GroupVersionKind().GroupVersion().String()
}
