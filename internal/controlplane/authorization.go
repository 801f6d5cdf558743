package controlplane

import (
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"

	"kinship.dev/kinship/internal/admission"
)

// Authorization says who may do what.
type Authorization struct {
	// AllowAll lets every authenticated user do anything, in place of RBAC.
	AllowAll bool
}

func (c *Cluster) setUpAuthorization() error {
	c.authorizer = authorizerfactory.NewAlwaysAllowAuthorizer()
	return nil
}

func (c *Cluster) authorizationPlugins() admission.Plugins { return nil }
