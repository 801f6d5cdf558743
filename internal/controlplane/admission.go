package controlplane

import (
	"maps"

	"kinship.dev/kinship/internal/apiserver/admission"
)

func (c *Cluster) setUpAdmission() error {
	plugins := admission.Builtin(c.registry, c.controllers["serviceaccount"])
	maps.Copy(plugins, c.authenticationPlugins())
	maps.Copy(plugins, c.authorizationPlugins())
	maps.Copy(plugins, c.limitPlugins())
	maps.Copy(plugins, c.extensionPlugins())

	choices := []string{"-OwnerReferencesPermissionEnforcement"}
	if !c.controllers["serviceaccount"] {
		choices = append(choices, "-ServiceAccount")
	}
	// Nothing would lift the taint from simulated nodes. Without those, it stays, as it does in envtest.
	if c.controllers["node"] && !c.controllers["nodelifecycle"] {
		choices = append(choices, "-TaintNodesByCondition")
	}
	chain, err := plugins.Chain(append(choices, c.config.AdmissionPlugins...))
	if err != nil {
		return err
	}
	c.registry.Admit(chain...)
	return nil
}
