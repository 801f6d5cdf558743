package authn_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestATokenExpiresOnTheClustersClock(t *testing.T) {
	c := clustertest.Start(t)
	holder := withToken(c.Config(), tokenOf(t, c, authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(600))}))
	expectUser(t, "at first", holder, defaultAccount)
	c.Clock.Step(11*time.Minute - time.Second)
	expectUser(t, "in the minute after its expiry", holder, defaultAccount)
	c.Clock.Step(time.Second)
	expectUser(t, "after that minute", holder, nobody)
	c.Clock.Step(-time.Hour)
	expectUser(t, "before its issue", holder, nobody)
}

func TestATokenEndsWithItsAccountAtOnce(t *testing.T) {
	c := clustertest.Start(t)
	holder := withToken(c.Config(), tokenOf(t, c, authenticationv1.TokenRequestSpec{}))
	expectUser(t, "at first", holder, defaultAccount)
	if err := c.CoreV1().ServiceAccounts("default").Delete(t.Context(), "default", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	expectUser(t, "after the delete", holder, nobody)
	c.Settle()
	expectUser(t, "once the account is made again", holder, nobody)
	expectUser(t, "with a new token", withToken(c.Config(), tokenOf(t, c, authenticationv1.TokenRequestSpec{})), defaultAccount)
}

func TestATokenOutlastsALingeringObjectByAMinute(t *testing.T) {
	c := clustertest.Start(t)
	secrets := c.CoreV1().Secrets("default")
	anchor := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "anchor", Finalizers: []string{"example.com/hold"}}}
	must(secrets.Create(t.Context(), anchor, metav1.CreateOptions{}))
	holder := withToken(c.Config(), tokenOf(t, c, authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Secret", Name: "anchor"},
	}))
	if err := secrets.Delete(t.Context(), "anchor", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Clock.Step(59 * time.Second)
	expectUser(t, "within the minute", holder, defaultAccount)
	c.Clock.Step(time.Second)
	expectUser(t, "after it", holder, nobody)
}

func TestOnlyTheClustersOwnSignatureCounts(t *testing.T) {
	c, other := clustertest.Start(t), clustertest.Start(t)
	token := tokenOf(t, c, authenticationv1.TokenRequestSpec{})
	expectUser(t, "the token itself", withToken(c.Config(), token), defaultAccount)
	parts, encode := strings.Split(token, "."), base64.RawURLEncoding.EncodeToString
	edited := strings.Replace(string(must(base64.RawURLEncoding.DecodeString(parts[1]))), `"exp":1`, `"exp":2`, 1)
	for name, bad := range map[string]string{
		"another cluster's": tokenOf(t, other, authenticationv1.TokenRequestSpec{}),
		"edited":            parts[0] + "." + encode([]byte(edited)) + "." + parts[2],
		"unsigned":          encode([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		"cut short":         token[:len(token)-8],
		"dots alone":        "..",
	} {
		expectUser(t, name, withToken(c.Config(), bad), nobody)
	}
}

func TestThePublishedKeysVerifyTokens(t *testing.T) {
	c := clustertest.Start(t)
	var keys jose.JSONWebKeySet
	if err := json.Unmarshal(must(c.CoreV1().RESTClient().Get().AbsPath("/openid/v1/jwks").DoRaw(t.Context())), &keys); err != nil {
		t.Fatal(err)
	}
	if len(keys.Keys) != 1 || !keys.Keys[0].IsPublic() {
		t.Fatalf("the keys are %+v, want one public key", keys)
	}
	var claims jwt.Claims
	token := must(jwt.ParseSigned(tokenOf(t, c, authenticationv1.TokenRequestSpec{}), []jose.SignatureAlgorithm{jose.ES256}))
	if err := token.Claims(keys, &claims); err != nil || claims.Subject != defaultAccount {
		t.Errorf("got %+v, %v", claims, err)
	}
}

func TestTokenSecretsAreLeftAloneWithoutTheirController(t *testing.T) {
	for controllers, acts := range map[string]bool{"serviceaccount-token": true, "-serviceaccount-token": false} {
		c := clustertest.Start(t, kinship.WithControllers("serviceaccount", controllers))
		secrets := c.CoreV1().Secrets("default")
		for name, account := range map[string]string{"good": "default", "stray": "nobody", "unreadable": "a/b"} {
			must(secrets.Create(t.Context(), &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{corev1.ServiceAccountNameKey: account}},
				Type:       corev1.SecretTypeServiceAccountToken,
			}, metav1.CreateOptions{}))
		}
		c.Settle()
		left := must(secrets.List(t.Context(), metav1.ListOptions{})).Items
		if filled := len(left[0].Data) > 0; filled != acts || (len(left) == 1) != acts {
			t.Errorf("%s: %d Secrets are left, and the first has %d keys", controllers, len(left), len(left[0].Data))
		}
	}
}
