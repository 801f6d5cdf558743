package authn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
)

// Certificates issues and checks a cluster's client certificates.
type Certificates struct {
	clock clock.PassiveClock
	// trusted holds the given authorities, and the cluster's own once that is made.
	trusted atomic.Pointer[x509.CertPool]
	own     func() (*authority, error)
	// verified is keyed by a connection's certificate, since a check costs more than most requests.
	verified *lru.Cache
}

type authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

type verdict struct {
	chain    []*x509.Certificate
	response *authenticator.Response
}

// NewCertificates returns what trusts its own certificates, and those of any authorities, given as PEM.
func NewCertificates(authorities []byte, clock clock.PassiveClock) (*Certificates, error) {
	trusted := x509.NewCertPool()
	if len(authorities) > 0 {
		var err error
		if trusted, err = certutil.NewPoolFromBytes(authorities); err != nil {
			return nil, fmt.Errorf("the authority of clients' certificates: %w", err)
		}
	}
	c := &Certificates{clock: clock, verified: lru.New(remembered)}
	c.trusted.Store(trusted)
	c.own = sync.OnceValues(func() (*authority, error) {
		own, err := newAuthority()
		if err == nil {
			wider := trusted.Clone()
			wider.AddCert(own.certificate)
			c.trusted.Store(wider)
		}
		return own, err
	})
	return c, nil
}

func newAuthority() (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kinship-clients"},
		// A test may set the cluster's clock to any time.
		NotBefore: time.Time{}, NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &authority{certificate, key}, err
}

// Sign returns, as PEM, the cluster's certificate for a template and its PublicKey.
func (c *Certificates) Sign(template *x509.Certificate) ([]byte, error) {
	own, err := c.own()
	if err != nil {
		return nil, fmt.Errorf("make the authority of clients' certificates: %w", err)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, own.certificate, template.PublicKey, own.key)
	if err != nil {
		return nil, err
	}
	return certutil.EncodeCertificates(&x509.Certificate{Raw: der})
}

// AuthenticateRequest takes a certificate's common name for the user, and its organisations for the groups.
func (c *Certificates) AuthenticateRequest(req *http.Request) (*authenticator.Response, bool, error) {
	if req.TLS == nil || len(req.TLS.PeerCertificates) == 0 {
		return nil, false, nil
	}
	leaf, now := req.TLS.PeerCertificates[0], c.clock.Now()
	if known, ok := c.verified.Get(leaf); ok && isCurrent(known.(verdict).chain, now) {
		return known.(verdict).response, true, nil
	}
	options := x509request.DefaultVerifyOptions()
	options.Roots, options.CurrentTime = c.trusted.Load(), now
	return x509request.New(options, x509request.UserConversionFunc(func(chain []*x509.Certificate) (*authenticator.Response, bool, error) {
		response, ok, err := x509request.CommonNameUserConversion(chain)
		if ok {
			c.verified.Add(leaf, verdict{chain, response})
		}
		return response, ok, err
	})).AuthenticateRequest(req)
}

func isCurrent(chain []*x509.Certificate, now time.Time) bool {
	return !slices.ContainsFunc(chain, func(link *x509.Certificate) bool { return now.Before(link.NotBefore) || now.After(link.NotAfter) })
}
