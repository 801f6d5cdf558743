package controlplane

import (
	"maps"

	kubeadmission "k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/apiserver/admission"
	"kinship.dev/kinship/internal/apiserver/admission/deviceclaims"
	"kinship.dev/kinship/internal/apiserver/admission/extension"
	"kinship.dev/kinship/internal/apiserver/admission/limitrange"
	"kinship.dev/kinship/internal/apiserver/admission/podsecurity"
	"kinship.dev/kinship/internal/apiserver/admission/quota"
	"kinship.dev/kinship/internal/apiserver/disarm"
	"kinship.dev/kinship/internal/apiserver/rbac"
	"kinship.dev/kinship/internal/apiserver/registry"
)

// admissionChain returns the enabled admission plugins, in the order in which they run.
func (c *Cluster) admissionChain(reg *registry.Registry, disarmed disarm.Set) ([]kubeadmission.Interface, error) {
	plugins := admission.Builtin(reg, c.controllers["serviceaccount"])
	maps.Copy(plugins, admission.Nodes(reg, c.config.Release))
	maps.Copy(plugins, admission.Certificates(c.authorizer))
	maps.Copy(plugins, extension.Plugins(reg, c.authorizer, disarmed, c.config.Log))
	maps.Copy(plugins, admission.Plugins{
		"OwnerReferencesPermissionEnforcement": {rbac.OwnerReferences{Authorizer: c.authorizer, Kinds: reg.Kinds}},

		"LimitRanger":   {limitrange.New(reg)},
		"PodSecurity":   podsecurity.New(reg),
		"ResourceQuota": {quota.New(reg, c.config.Clock)},
	})
	enabled, err := plugins.Chain(append(c.defaultPluginChoices(), c.config.AdmissionPlugins...))
	if err != nil {
		return nil, err
	}

	var chain []kubeadmission.Interface
	if warnings := c.config.Tuning.Warnings; len(warnings) > 0 {
		chain = append(chain, admission.Warnings(warnings))
	}
	if c.config.Tuning.RefusePrivileged {
		chain = append(chain, admission.NoPrivilege{})
	}
	chain = append(chain, deviceclaims.New(reg, c.authorizer))
	chain = append(chain, enabled...)
	chain = append(chain, &c.scripts)
	if len(disarmed) > 0 {
		chain = append(chain, disarmed.Warning())
	}
	return chain, nil
}

// defaultPluginChoices turns off the plugins that Kubernetes has off by default, or that need a controller that is off.
func (c *Cluster) defaultPluginChoices() []string {
	choices := []string{"-OwnerReferencesPermissionEnforcement"}
	if !c.controllers["serviceaccount"] {
		choices = append(choices, "-ServiceAccount")
	}
	// Without the node lifecycle controller, nothing would remove the not-ready taint from simulated nodes. If there are no
	// simulated nodes, the plugin stays on, as it does in envtest.
	if c.controllers["node"] && !c.controllers["nodelifecycle"] {
		choices = append(choices, "-TaintNodesByCondition")
	}
	return choices
}
