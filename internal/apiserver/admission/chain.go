package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiserver/pkg/admission"
)

// Plugins maps kube-apiserver's admission plugin names to their implementations. One plugin may have several parts.
type Plugins map[string][]admission.Interface

// order is the order in which Kubernetes runs the plugins. NamespaceLifecycle, which comes first, is part of the registry.
var order = []string{
	"LimitRanger", "ServiceAccount", "TaintNodesByCondition", "PodSecurity", "Priority", "DefaultTolerationSeconds",
	"DefaultStorageClass", "StorageObjectInUseProtection", "OwnerReferencesPermissionEnforcement",
	"PersistentVolumeClaimResize", "RuntimeClass", "CertificateApproval", "CertificateSigning", "ClusterTrustBundleAttest",
	"CertificateSubjectRestriction", "DefaultIngressClass", "PodTopologyLabels", "PodResizeValidator",
	"MutatingAdmissionPolicy", "MutatingAdmissionWebhook", "ValidatingAdmissionPolicy", "ValidatingAdmissionWebhook",
	"ResourceQuota",
}

// Names returns the plugins that can be enabled or disabled, in the order in which they run.
func Names() []string { return slices.Clone(order) }

// Chain returns the parts of the enabled plugins, in order. In choices, "Name" enables a plugin and "-Name" disables it.
// The last choice for each plugin wins, and plugins are enabled by default.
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
