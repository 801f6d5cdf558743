package controlplane

import (
	"kinship.dev/kinship/internal/apiserver/admission"
	"kinship.dev/kinship/internal/apiserver/admission/limitrange"
	"kinship.dev/kinship/internal/apiserver/admission/podsecurity"
	"kinship.dev/kinship/internal/apiserver/admission/quota"
)

// limitPlugins returns the plugins by which a namespace bounds what is in it.
func (c *Cluster) limitPlugins() admission.Plugins {
	return admission.Plugins{
		"LimitRanger":   {limitrange.New(c.registry)},
		"PodSecurity":   podsecurity.New(c.registry),
		"ResourceQuota": {quota.New(c.registry, c.config.Clock)},
	}
}
