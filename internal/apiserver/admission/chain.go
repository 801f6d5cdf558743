package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/admission"
)

// Plugins holds admission plugins under kube-apiserver's names for them. One may have several parts.
type Plugins map[string][]admission.Interface

// order is Kubernetes'. NamespaceLifecycle, which comes first, is part of the registry.
var order = []string{
	"LimitRanger", "ServiceAccount", "TaintNodesByCondition", "PodSecurity", "Priority", "DefaultTolerationSeconds",
	"DefaultStorageClass", "StorageObjectInUseProtection", "OwnerReferencesPermissionEnforcement",
	"PersistentVolumeClaimResize", "RuntimeClass", "CertificateApproval", "CertificateSigning", "ClusterTrustBundleAttest",
	"CertificateSubjectRestriction", "DefaultIngressClass",
	"MutatingAdmissionPolicy", "MutatingAdmissionWebhook", "ValidatingAdmissionPolicy", "ValidatingAdmissionWebhook",
	"ResourceQuota",
}

// Names returns the plugins that can be switched, in the order in which they run.
func Names() []string { return slices.Clone(order) }

// Chain returns the parts of the plugins that are on, in order. In choices, "Name" turns one on and
// "-Name" turns one off; the last word on each counts, and one that is not named is on.
func (p Plugins) Chain(choices []string) ([]admission.Interface, error) {
	chosen := maps.Clone(p)
	for _, choice := range choices {
		name, off := strings.CutPrefix(strings.TrimSpace(choice), "-")
		switch {
		case name == "":
		case !slices.Contains(order, name):
			return nil, fmt.Errorf("unknown admission plugin %q: the plugins are %s", name, strings.Join(order, ", "))
		case off:
			delete(chosen, name)
		default:
			chosen[name] = p[name]
		}
	}
	var chain []admission.Interface
	for _, name := range order {
		chain = append(chain, chosen[name]...)
	}
	return chain, nil
}
