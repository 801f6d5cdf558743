package controlplane

import (
	"context"
	"crypto/rand"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/apiserver/authn"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/etcd"
)

const restoreTimeout = 10 * time.Second

// Authentication configures the serving certificate, client certificates and ServiceAccount tokens.
type Authentication struct {
	// ServingCertificate and ServingKey, as PEM, replace the generated pair.
	ServingCertificate, ServingKey []byte
	// ClientCA is the CA bundle, as PEM, that verifies client certificates. A certificate's common name is the user, and
	// its organizations are the groups.
	ClientCA []byte
	// TokenSigningKey, as PEM, replaces the generated key that signs ServiceAccounts' tokens.
	TokenSigningKey []byte
	// TokenKeys are further PEM keys that verify tokens.
	TokenKeys [][]byte
	// Issuers lists the accepted token issuers. New tokens use the first.
	Issuers []string
	// Audiences lists the accepted token audiences. The default is Issuers.
	Audiences []string

	// These are stored in etcd. A cluster in memory generates them on first use.
	servingCA, signingCA, administratorToken []byte
}

func (c *Cluster) listen(ctx context.Context) (*apiserver.Server, error) {
	a := &c.config.Authentication
	if c.config.Etcd != nil {
		if err := a.restore(ctx, c.config.Etcd); err != nil {
			return nil, err
		}
	}
	return apiserver.Listen(c.config.Listen, apiserver.Identity{
		Certificate: a.ServingCertificate, Key: a.ServingKey, CA: a.servingCA, Token: string(a.administratorToken),
	})
}

// restore reads from etcd the credentials that were not configured. The first start generates and stores them.
func (a *Authentication) restore(ctx context.Context, location *etcd.Location) error {
	ctx, cancel := context.WithTimeout(ctx, restoreTimeout)
	defer cancel()
	for _, setting := range []struct {
		name   string
		value  *[]byte
		create func() ([]byte, error)
	}{
		{"serving-authority", &a.servingCA, authn.NewServingCA},
		{"client-authority", &a.signingCA, authn.NewClientCA},
		{"token-signing-key", &a.TokenSigningKey, keyutil.MakeEllipticPrivateKeyPEM},
		{"administrator-token", &a.administratorToken, func() ([]byte, error) { return []byte(rand.Text()), nil }},
	} {
		if len(*setting.value) > 0 {
			continue
		}
		var err error
		if *setting.value, err = location.Keep(ctx, setting.name, setting.create); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) newTokens(reg *registry.Registry) (*authn.Tokens, error) {
	given := c.config.Authentication
	return authn.NewTokens(authn.TokenConfig{
		Administrator: c.server.Config().BearerToken, SigningKey: given.TokenSigningKey, VerifyingKeys: given.TokenKeys,
		Issuers: given.Issuers, Audiences: given.Audiences,
	}, reg.As(client.APIServer()), c.config.Clock)
}

// addTokenResources adds the virtual resources that issue and review tokens.
func addTokenResources(virtual map[registry.Route]registry.Virtual, tokens *authn.Tokens) {
	tokenRequest := registry.Route{Kind: catalog.For[*corev1.ServiceAccount](), Subresource: "token"}
	virtual[tokenRequest] = registry.Virtual{Prepare: tokens.CompleteRequest, Answer: tokens.AnswerRequest}
	virtual[registry.Route{Kind: catalog.For[*authenticationv1.TokenReview]()}] = registry.Virtual{Answer: tokens.AnswerTokenReview}
	virtual[registry.Route{Kind: catalog.For[*authenticationv1.SelfSubjectReview]()}] = registry.Virtual{Answer: tokens.AnswerSelfReview}
}

// setUpAuthentication returns the API server's authenticator, and lets the controllers issue tokens and certificates.
func (c *Cluster) setUpAuthentication(controllers *controller.Config) (authenticator.Request, error) {
	given := c.config.Authentication
	certificates, err := authn.NewCertificates(given.ClientCA, given.signingCA, c.config.Clock)
	if err != nil {
		return nil, err
	}
	controllers.Tokens.Issue, controllers.Tokens.CABundle = c.tokens.ForSecret, controllers.CABundle
	controllers.Signing.Sign = certificates.Sign
	c.aggregation.clientCAs = certificates.Bundle

	// If every user may do anything, anonymous requests must be limited to the public paths.
	var anonymousPaths []string
	if c.config.Authorization.AllowAll {
		anonymousPaths = apiserver.PublicPaths()
	}
	return authn.Requests(certificates, c.tokens, anonymousPaths), nil
}
