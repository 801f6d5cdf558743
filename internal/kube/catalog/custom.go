package catalog

import (
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// customVerbs is in the order in which Kubernetes lists a custom resource's verbs.
var customVerbs = []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"}

// Defined returns the kinds that a CRD adds: its served versions and its storage version, under its accepted names.
// A CRD that is not yet established adds none.
func Defined(crd *apiextensionsv1.CustomResourceDefinition) []*Kind {
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return nil
	}
	names := crd.Status.AcceptedNames
	var kinds []*Kind
	for _, version := range crd.Spec.Versions {
		if !version.Served && !version.Storage {
			continue
		}
		kind := &Kind{
			Group: crd.Spec.Group, Version: version.Name, Name: names.Kind, ListName: names.ListKind,
			Resource: names.Plural, Singular: names.Singular, ShortNames: names.ShortNames, Categories: names.Categories,
			Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
			Verbs:      customVerbs, Custom: true, Storage: version.Storage, Unserved: !version.Served,
		}
		if subs := version.Subresources; subs != nil {
			if subs.Status != nil {
				kind.Subresources = append(kind.Subresources, status)
			}
			if subs.Scale != nil {
				kind.Subresources = append(kind.Subresources, scale)
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}
