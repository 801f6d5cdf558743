// Package authn authenticates requests by the administrator's token, a client certificate or a ServiceAccount token.
// It also issues client certificates and ServiceAccount tokens. Keys are generated on first use.
package authn

import (
	"context"
	"crypto/subtle"

	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/anonymous"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	"k8s.io/apiserver/pkg/authentication/request/websocket"
	"k8s.io/apiserver/pkg/authentication/user"
)

// Requests returns the request authenticator. A request without credentials is anonymous. If anonymousPaths is not empty,
// anonymous requests are accepted only on those paths.
func Requests(certificates *Certificates, tokens *Tokens, anonymousPaths []string) authenticator.Request {
	var conditions []apiserver.AnonymousAuthCondition
	for _, path := range anonymousPaths {
		conditions = append(conditions, apiserver.AnonymousAuthCondition{Path: path})
	}
	known := union.New(certificates, bearertoken.New(tokens), websocket.NewProtocolAuthenticator(tokens))
	return union.NewFailOnError(group.NewAuthenticatedGroupAdder(known), anonymous.NewAuthenticator(conditions))
}

var administrator = &user.DefaultInfo{Name: "admin", UID: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

// AuthenticateToken authenticates a bearer token whose audience is the API server.
func (t *Tokens) AuthenticateToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	if t.isAdminToken(token) {
		return &authenticator.Response{User: administrator}, true, nil
	}
	response, err := t.authenticateAccount(ctx, token, t.config.Audiences)
	return response, response != nil, err
}

func (t *Tokens) isAdminToken(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(t.config.Administrator)) == 1
}
