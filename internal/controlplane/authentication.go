package controlplane

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/admission"
	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/authn"
	"kinship.dev/kinship/internal/catalog"
	"kinship.dev/kinship/internal/client"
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

func (c *Cluster) listen() (*apiserver.Server, error) {
	return apiserver.Listen(c.config.Listen, c.config.Authentication.ServingCertificate, c.config.Authentication.ServingKey)
}

// setUpAuthentication returns the function that opens the server to clients.
func (c *Cluster) setUpAuthentication(controllers *controller.Config) (serve func(), err error) {
	given, admin := c.config.Authentication, c.server.Config()
	certificates, err := authn.NewCertificates(given.ClientAuthority, c.config.Clock)
	if err != nil {
		return nil, err
	}
	tokens, err := authn.NewTokens(authn.TokenConfig{
		Administrator: admin.BearerToken, SigningKey: given.TokenSigningKey, VerifyingKeys: given.TokenKeys,
		Issuers: given.Issuers, Audiences: given.Audiences,
	}, c.registry.As(client.APIServer()), c.config.Clock)
	if err != nil {
		return nil, err
	}
	accounts := catalog.For[*corev1.ServiceAccount]()
	c.registry.BeforeAnswer(accounts, "token", tokens.CompleteRequest)
	c.registry.Answer(accounts, "token", tokens.AnswerRequest)
	c.registry.Answer(catalog.For[*authenticationv1.TokenReview](), "", tokens.AnswerTokenReview)
	c.registry.Answer(catalog.For[*authenticationv1.SelfSubjectReview](), "", tokens.AnswerSelfReview)
	controllers.Tokens.Issue, controllers.Tokens.Authority = tokens.ForSecret, controllers.Authority
	controllers.Signing.Sign = certificates.Sign

	// Where every user may do anything, a stranger must not count as one.
	var anonymousPaths []string
	if c.config.Authorization.AllowAll {
		anonymousPaths = apiserver.PublicPaths()
	}
	return func() {
		c.server.Serve(apiserver.Backend{
			Registry: c.registry, Settle: c.runtime.Settle, Log: c.config.Log, Documents: tokens.OpenID(admin.Host),
			Authenticator: authn.Requests(certificates, tokens, anonymousPaths), Authorizer: c.authorizer,
		})
	}, nil
}

func (c *Cluster) authenticationPlugins() admission.Plugins {
	return admission.Certificates(c.authorizer)
}
