package authn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/warning"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	// leeway is how long a token stays valid after its expiry, or after the deletionTimestamp of an object that still exists.
	leeway = time.Minute

	lastUsedLabel     = "kubernetes.io/legacy-token-last-used"
	invalidSinceLabel = "kubernetes.io/legacy-token-invalid-since"
)

// authenticateAccount authenticates a ServiceAccount token. It returns nil, nil for anything that is not a JWT from one of our issuers.
func (t *Tokens) authenticateAccount(ctx context.Context, token string, wanted authenticator.Audiences) (*authenticator.Response, error) {
	c, err := t.read(token)
	if c == nil {
		return nil, err
	}
	given := authenticator.Audiences(c.Audience)
	if len(given) == 0 {
		given = t.config.Audiences
	}
	audiences := given.Intersect(wanted)
	if len(audiences) == 0 {
		return nil, fmt.Errorf("token audiences %q is invalid for the target audiences %q", given, wanted)
	}
	var account *serviceaccount.ServiceAccountInfo
	if c.Issuer == secretIssuer {
		account, err = t.checkLegacy(ctx, token, c)
	} else {
		account, err = t.checkBound(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return &authenticator.Response{User: account.UserInfo(), Audiences: audiences}, nil
}

// read verifies a token's signature and returns its claims. The claims are cached, so do not change them.
func (t *Tokens) read(token string) (*claims, error) {
	if known, ok := t.verified.Get(token); ok {
		return known.(*claims), nil
	}
	c := &claims{}
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(c) != nil {
		return nil, nil // It is not a JWT, so another authenticator may accept it.
	}
	if c.Issuer != secretIssuer && !slices.Contains(t.config.Issuers, c.Issuer) {
		return nil, nil
	}
	keys, err := t.keys()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(keys.public, func(key jose.JSONWebKey) bool { return parsed.Claims(key.Key) == nil }) {
		return nil, jose.ErrCryptoFailure
	}
	t.verified.Add(token, c)
	return c, nil
}

var errInvalidated = errors.New("service account token has been invalidated")

// checkBound checks a token from a TokenRequest against the clock and the objects that it names.
func (t *Tokens) checkBound(ctx context.Context, c *claims) (*serviceaccount.ServiceAccountInfo, error) {
	now, bound := t.clock.Now(), c.Bound
	switch {
	case bound == nil:
		return nil, errors.New("the token names no service account")
	case c.NotBefore != nil && now.Add(leeway).Before(c.NotBefore.Time()):
		return nil, errors.New("service account token is not valid yet")
	case c.Expiry != nil && isLongPast(c.Expiry.Time(), now):
		return nil, errors.New("service account token has expired")
	}
	switch account, err := t.cluster.Get(ctx, accountKind, bound.Namespace, bound.Account.Name); {
	case err != nil:
		return nil, err
	case account.GetUID() != bound.Account.UID:
		return nil, fmt.Errorf("service account UID (%s) does not match claim (%s)", account.GetUID(), bound.Account.UID)
	case isLongDeleted(account, now):
		return nil, fmt.Errorf("service account %s/%s has been deleted", bound.Namespace, bound.Account.Name)
	}
	if kind, ref := bound.boundObject(); ref != nil {
		switch obj, err := t.cluster.Get(ctx, kind, bound.Namespace, ref.Name); {
		case err != nil:
			return nil, errInvalidated
		case obj.GetUID() != ref.UID:
			return nil, fmt.Errorf("%[1]s UID (%[2]s) does not match service account %[1]s ref claim (%[3]s)",
				strings.ToLower(kind.Name), obj.GetUID(), ref.UID)
		case isLongDeleted(obj, now):
			return nil, errInvalidated
		}
	}
	info := &serviceaccount.ServiceAccountInfo{Namespace: bound.Namespace, Name: bound.Account.Name, UID: string(bound.Account.UID)}
	if c.ID != "" {
		info.CredentialID = "JTI=" + c.ID
	}
	if pod := bound.Pod; pod != nil {
		info.PodName, info.PodUID = pod.Name, string(pod.UID)
	}
	if node := bound.Node; node != nil {
		info.NodeName, info.NodeUID = node.Name, string(node.UID)
	}
	return info, nil
}

// boundObject returns the object that the token is bound to, if any. In a Pod's token, the Node claim is only informational.
func (b *boundClaims) boundObject() (*catalog.Kind, *reference) {
	switch {
	case b.Pod != nil:
		return podKind, b.Pod
	case b.Secret != nil:
		return secretKind, b.Secret
	}
	return nodeKind, b.Node
}

func isLongPast(moment, now time.Time) bool { return now.Sub(moment) >= leeway }

func isLongDeleted(obj metav1.Object, now time.Time) bool {
	return obj.GetDeletionTimestamp() != nil && isLongPast(obj.GetDeletionTimestamp().Time, now)
}

// checkLegacy checks a legacy token against the Secret that should hold it.
//
//nolint:staticcheck // The messages are Kubernetes'.
func (t *Tokens) checkLegacy(ctx context.Context, token string, c *claims) (*serviceaccount.ServiceAccountInfo, error) {
	secret, err := client.Get[*corev1.Secret](ctx, t.cluster, c.Namespace, c.SecretName)
	switch {
	case err != nil || secret.DeletionTimestamp != nil:
		return nil, errors.New("Token has been invalidated")
	case string(secret.Data[corev1.ServiceAccountTokenKey]) != token:
		return nil, errors.New("Token does not match server's copy")
	}
	account, err := client.Get[*corev1.ServiceAccount](ctx, t.cluster, c.Namespace, c.AccountName)
	switch {
	case err != nil:
		return nil, err
	case account.DeletionTimestamp != nil:
		return nil, fmt.Errorf("ServiceAccount %s/%s has been deleted", c.Namespace, c.AccountName)
	case account.UID != c.AccountUID:
		return nil, fmt.Errorf("ServiceAccount UID (%s) does not match claim (%s)", account.UID, c.AccountUID)
	}
	t.noteUse(ctx, secret)
	if secret.Labels[invalidSinceLabel] != "" {
		return nil, fmt.Errorf("the token in secret %s/%s for service account %s/%s has been marked invalid. "+
			"Use tokens from the TokenRequest API or manually created secret-based tokens, "+
			"or remove the '%s' label from the secret to temporarily allow use of this token",
			c.Namespace, c.SecretName, c.Namespace, c.AccountName, invalidSinceLabel)
	}
	if slices.ContainsFunc(account.Secrets, func(ref corev1.ObjectReference) bool { return ref.Name == secret.Name }) {
		const advice = "Use tokens from the TokenRequest API or manually created secret-based tokens " +
			"instead of auto-generated secret-based tokens."
		warning.AddWarning(ctx, "", advice)
	}
	return &serviceaccount.ServiceAccountInfo{Namespace: c.Namespace, Name: c.AccountName, UID: string(c.AccountUID)}, nil
}

// noteUse labels a Secret with the day on which its token was last used.
func (t *Tokens) noteUse(ctx context.Context, secret *corev1.Secret) {
	today := t.clock.Now().UTC().Format(time.DateOnly)
	if secret.Labels[lastUsedLabel] == today {
		return
	}
	// The token is good even if the label cannot be written.
	_, _ = client.Edit(ctx, t.cluster, secret, func(live *corev1.Secret) bool {
		metav1.SetMetaDataLabel(&live.ObjectMeta, lastUsedLabel, today)
		return true
	})
}
