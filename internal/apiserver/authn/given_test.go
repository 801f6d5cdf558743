package authn_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/controlplane"
)

func start(t *testing.T, change func(*controlplane.Config)) (*rest.Config, kubernetes.Interface) {
	t.Helper()
	config := controlplane.DefaultConfig()
	change(&config)
	cluster := must(controlplane.Start(t.Context(), config))
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster.Config(), kubernetes.NewForConfigOrDie(cluster.Config())
}

// pair is a certificate and its key.
type pair struct {
	parsed           *x509.Certificate
	private          *ecdsa.PrivateKey
	certificate, key []byte
}

// newPair makes a CA if there is no parent.
func newPair(template x509.Certificate, parent *pair) *pair {
	p := &pair{parsed: &template, private: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	if parent == nil {
		parent, template.IsCA, template.BasicConstraintsValid = p, true, true
	}
	der := must(x509.CreateCertificate(rand.Reader, &template, parent.parsed, p.private.Public(), parent.private))
	p.parsed = must(x509.ParseCertificate(der))
	p.certificate, p.key = must(certutil.EncodeCertificates(p.parsed)), must(keyutil.MarshalPrivateKeyToPEM(p.private))
	return p
}

func named(name string, groups ...string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: name, Organization: groups}}
}

func TestAGivenCAVouchesForClients(t *testing.T) {
	ca := newPair(named("clients"), nil)
	admin, _ := start(t, func(c *controlplane.Config) {
		c.Authentication.ClientCA = bytes.ReplaceAll(ca.certificate, []byte("\n"), []byte("\r\n"))
	})
	forServers := named("ann")
	forServers.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	for name, test := range map[string]struct {
		*pair
		want string
	}{
		"its own":      {newPair(named("ann", "system:masters"), ca), "ann"},
		"another CA's": {newPair(named("ann"), newPair(named("clients"), nil)), nobody},
		"a server's":   {newPair(forServers, ca), nobody},
	} {
		expectUser(t, name, withCertificate(admin, test.certificate, test.key), test.want)
	}
}

func TestAGivenServingCertificateIsTrustedByTheClustersOwnClients(t *testing.T) {
	template := named("server")
	template.DNSNames = []string{"localhost"}
	serving := newPair(template, newPair(named("servers"), nil))
	_, admin := start(t, func(c *controlplane.Config) {
		c.Authentication.ServingCertificate, c.Authentication.ServingKey = slices.Concat(serving.certificate, serving.key), serving.key
	})
	published := must(admin.CoreV1().ConfigMaps("default").Get(t.Context(), "kube-root-ca.crt", metav1.GetOptions{})).Data["ca.crt"]
	if published != string(serving.certificate) {
		t.Errorf("the root ConfigMap holds %q, want the certificate alone", published)
	}
}

func TestGivenKeysSignAndVerifyTokens(t *testing.T) {
	earlier := newPair(named("earlier"), nil)
	for algorithm, key := range map[jose.SignatureAlgorithm]any{
		jose.RS256: must(rsa.GenerateKey(rand.Reader, 2048)),
		jose.ES384: must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
	} {
		config, admin := start(t, func(c *controlplane.Config) {
			c.Authentication = controlplane.Authentication{
				TokenSigningKey: must(keyutil.MarshalPrivateKeyToPEM(key)), TokenKeys: [][]byte{earlier.certificate},
				Issuers: []string{"new", "old"}, Audiences: []string{"api"},
			}
		})
		token := tokenOf(t, admin, authenticationv1.TokenRequestSpec{})
		expectUser(t, string(algorithm), withToken(config, token), defaultAccount)
		var claims map[string]any
		parsed := must(jwt.ParseSigned(token, []jose.SignatureAlgorithm{algorithm}))
		if err := parsed.UnsafeClaimsWithoutVerification(&claims); err != nil || claims["iss"] != "new" {
			t.Fatalf("%s: the claims are %v, %v", algorithm, claims, err)
		}
		signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: earlier.private}, nil))
		for issuer, want := range map[string]string{"old": defaultAccount, "other": nobody} {
			claims["iss"] = issuer
			expectUser(t, "the earlier key, as "+issuer, withToken(config, must(jwt.Signed(signer).Claims(claims).Serialize())), want)
		}
	}
}

func TestBadKeysFailTheStartAndSayWhich(t *testing.T) {
	bad, good := []byte("not PEM"), newPair(named("nameless"), nil)
	tooSmall := must(keyutil.MarshalPrivateKeyToPEM(must(ecdsa.GenerateKey(elliptic.P224(), rand.Reader))))
	for want, given := range map[string]controlplane.Authentication{
		"serving certificate: tls:":      {ServingCertificate: good.certificate},
		"has no DNS name or IP address":  {ServingCertificate: good.certificate, ServingKey: good.key},
		"parse the client CA bundle":     {ClientCA: bad},
		"load the token signing key":     {TokenSigningKey: bad},
		"neither RSA nor ECDSA on P-256": {TokenSigningKey: tooSmall},
		"parse token verification key 2": {TokenKeys: [][]byte{good.certificate, bad}},
	} {
		config := controlplane.DefaultConfig()
		config.Authentication = given
		if _, err := controlplane.Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhereAllIsAllowedStrangersGetOnlyHealthAndVersion(t *testing.T) {
	config, _ := start(t, func(c *controlplane.Config) { c.Authorization.AllowAll = true })
	stranger := withToken(config, "").CoreV1().RESTClient()
	for path, want := range map[string]int{
		"/healthz": http.StatusOK, "/version": http.StatusOK, "/api": http.StatusUnauthorized, "/api/v1/secrets": http.StatusUnauthorized,
	} {
		var got int
		if stranger.Get().AbsPath(path).Do(t.Context()).StatusCode(&got); got != want {
			t.Errorf("%s: got %d, want %d", path, got, want)
		}
	}
}
