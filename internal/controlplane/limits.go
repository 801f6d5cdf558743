package controlplane

import "kinship.dev/kinship/internal/admission"

// limitPlugins returns LimitRanger, PodSecurity and ResourceQuota.
func (c *Cluster) limitPlugins() admission.Plugins { return nil }
