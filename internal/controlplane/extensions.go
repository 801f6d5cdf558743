package controlplane

import (
	"kinship.dev/kinship/internal/apiserver/admission"
	"kinship.dev/kinship/internal/apiserver/admission/extension"
)

// extensionPlugins returns the plugins that run users' webhooks and admission policies.
func (c *Cluster) extensionPlugins() admission.Plugins {
	c.registry.Webhooks().OnStall(c.makeRoom)
	return extension.Plugins(c.registry, c.authorizer, c.config.Log)
}
