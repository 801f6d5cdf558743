package rbac

import (
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

const (
	issuerDiscovery = "system:service-account-issuer-discovery"
	bundleDiscovery = "system:cluster-trust-bundle-discovery"
)

// followRelease adds to copies of the recorded defaults, which are 1.34's, the rights that later features need.
func followRelease(rel release.Release, objects []catalog.Object) []catalog.Object {
	for _, obj := range objects {
		if role, ok := obj.(*rbacv1.ClusterRole); ok {
			role.Rules = append(role.Rules, laterRules(rel, role.Name)...)
		}
		if obj.GetName() == issuerDiscovery && rel.Enabled("ClusterTrustBundle") {
			objects = append(objects, asBundleDiscovery(obj.DeepCopyObject().(catalog.Object)))
		}
	}
	return objects
}

// asBundleDiscovery turns the role or binding that lets every ServiceAccount discover the issuer into that for trust bundles.
func asBundleDiscovery(obj catalog.Object) catalog.Object {
	obj.SetName(bundleDiscovery)
	switch obj := obj.(type) {
	case *rbacv1.ClusterRole:
		obj.Rules = []rbacv1.PolicyRule{allow(certificatesv1.GroupName, "clustertrustbundles", "get", "list", "watch")}
	case *rbacv1.ClusterRoleBinding:
		obj.RoleRef.Name = bundleDiscovery
	}
	return obj
}

func laterRules(rel release.Release, role string) (rules []rbacv1.PolicyRule) {
	grant := func(gate string, rule rbacv1.PolicyRule, roles ...string) {
		if slices.Contains(roles, role) && rel.Enabled(gate) {
			rules = append(rules, rule)
		}
	}
	const scheduler = "system:kube-scheduler"
	grant("DRAResourceClaimGranularStatusAuthorization", allow(resourcev1.GroupName, "resourceclaims/binding", "patch", "update"),
		scheduler, "system:controller:resource-claim-controller")
	grant("DRADeviceTaintRules", allow(resourcev1.GroupName, "devicetaintrules", "get", "list", "watch"), scheduler)
	grant("ClusterTrustBundle", allow(certificatesv1.GroupName, "clustertrustbundles", "get", "list", "watch"), "system:node")
	return rules
}

func allow(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}
