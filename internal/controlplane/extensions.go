package controlplane

import "kinship.dev/kinship/internal/admission"

// extensionPlugins returns the plugins that run users' webhooks and admission policies.
func (c *Cluster) extensionPlugins() admission.Plugins { return nil }
