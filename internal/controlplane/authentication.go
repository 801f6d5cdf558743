package controlplane

import (
	"kinship.dev/kinship/internal/admission"
	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/controller"
)

// Authentication says how the server and its clients prove who they are.
type Authentication struct {
	// ServingCertificate and ServingKey, as PEM, replace the generated pair.
	ServingCertificate, ServingKey []byte
	// ClientAuthority, as PEM, signs clients' certificates: the common name is the user, and the
	// organisations are the groups.
	ClientAuthority []byte
	// TokenSigningKey, as PEM, replaces the generated key that signs ServiceAccounts' tokens.
	TokenSigningKey []byte
	// TokenKeys, as PEM, also verify tokens.
	TokenKeys [][]byte
	// Issuers are those that tokens may name; new ones name the first.
	Issuers []string
	// Audiences are those for which the server accepts a token. The default is Issuers.
	Audiences []string
}

func (c *Cluster) listen() (*apiserver.Server, error) { return apiserver.Listen(c.config.Listen) }

// setUpAuthentication returns the function that opens the server to clients.
func (c *Cluster) setUpAuthentication(*controller.Config) (serve func(), err error) {
	return func() { c.server.Serve(c.registry, c.runtime.Settle, c.config.Log) }, nil
}

func (c *Cluster) authenticationPlugins() admission.Plugins { return nil }
