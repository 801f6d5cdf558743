package controlplane

import (
	"slices"

	"kinship.dev/kinship/internal/admission"
	"kinship.dev/kinship/internal/admission/extension"
	"kinship.dev/kinship/internal/controller/policystatus"
)

// extensionPlugins returns the plugins that run users' webhooks and admission policies.
func (c *Cluster) extensionPlugins() admission.Plugins {
	c.registry.Webhooks().OnStall(c.runtime.MakeRoom)
	if slices.Contains(c.config.Controllers, "*") {
		policystatus.Register(c.runtime)
	}
	return extension.Plugins(c.registry, c.authorizer, c.config.Log)
}
