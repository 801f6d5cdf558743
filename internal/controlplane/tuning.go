package controlplane

import "kinship.dev/kinship/internal/controller"

// Tuning holds the settings in which a stand-in for kube-apiserver differs from a usual cluster.
type Tuning struct{}

func (c *Cluster) tune(*controller.Config) error { return nil }
