package controlplane

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/kube/release"
)

func TestInstancesOfACRDSurviveTheReleaseThatBuildsItIn(t *testing.T) {
	client, ctx := startEtcd(t), t.Context()
	before := startOn(t, client, false, func(c *Config) { c.Release = ok(release.Parse("1.34")) })
	create := func(resource, manifest string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		check(t, yaml.Unmarshal([]byte(manifest), obj))
		gvr, _ := schema.ParseResourceArg(resource)
		return ok(before.dynamic.Resource(*gvr).Create(ctx, obj, metav1.CreateOptions{}))
	}
	create("customresourcedefinitions.v1.apiextensions.k8s.io", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: clustertrustbundles.certificates.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
		spec: {group: certificates.k8s.io, scope: Cluster, names: {plural: clustertrustbundles, kind: ClusterTrustBundle},
		versions: [{name: v2, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	stored := create("clustertrustbundles.v2.certificates.k8s.io",
		`{apiVersion: certificates.k8s.io/v2, kind: ClusterTrustBundle, metadata: {name: a}, spec: {signerName: 7, trustBundle: pem}}`)
	check(t, before.Settle(ctx))
	check(t, before.Stop())

	bundles := startOn(t, client, false).CertificatesV1().ClusterTrustBundles()
	found := ok(bundles.List(ctx, metav1.ListOptions{})).Items
	if len(found) != 1 || found[0].UID != stored.GetUID() || found[0].Spec.TrustBundle != "pem" {
		t.Errorf("after the upgrade there is %v", found)
	}
	check(t, bundles.Delete(ctx, "a", metav1.DeleteOptions{}))
}
