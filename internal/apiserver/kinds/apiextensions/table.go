package apiextensions

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

func columns(rel release.Release) []rules.Column[*crdV1] {
	name := rules.NameColumn[*crdV1]()
	created := rules.Text("Created At", "When the CRD was created.", func(crd *crdV1) string {
		return crd.CreationTimestamp.UTC().Format(time.RFC3339)
	}).Typed("date")
	if !rel.AtLeast(37) {
		return []rules.Column[*crdV1]{name, created}
	}
	return []rules.Column[*crdV1]{
		name,
		rules.Text("Scope", "Whether its objects are in namespaces.", func(crd *crdV1) string { return string(crd.Spec.Scope) }),
		rules.Text("Versions", "The versions that are served.", servedVersions),
		created,
		rules.Text("Group", "The API group.", func(crd *crdV1) string { return crd.Spec.Group }).Wide(),
		rules.Text("Kind", "The kind that it defines.", func(crd *crdV1) string { return crd.Spec.Names.Kind }).Wide(),
		rules.Text("ShortNames", "The resource's short names.", func(crd *crdV1) string {
			return strings.Join(crd.Spec.Names.ShortNames, ",")
		}).Wide(),
		rules.Flag("Established", "Whether it is served.", func(crd *crdV1) bool {
			return apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established)
		}).Wide(),
	}
}

func servedVersions(crd *crdV1) string {
	var names []string
	for _, version := range crd.Spec.Versions {
		switch {
		case version.Served && version.Storage:
			names = append(names, version.Name+"(storage)")
		case version.Served:
			names = append(names, version.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}
