package authn

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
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
	own     func() (tls.Certificate, error)
	// verified is keyed by a connection's certificate, since a check costs more than most requests.
	verified *lru.Cache
}

type verdict struct {
	chain    []*x509.Certificate
	response *authenticator.Response
}

// NewCertificates returns what trusts its own certificates, and those of any authorities, given as PEM.
// own is from NewClientAuthority, or empty to make one when it is first needed.
func NewCertificates(authorities, own []byte, clock clock.PassiveClock) (*Certificates, error) {
	trusted := x509.NewCertPool()
	if len(authorities) > 0 {
		var err error
		if trusted, err = certutil.NewPoolFromBytes(authorities); err != nil {
			return nil, fmt.Errorf("the authority of clients' certificates: %w", err)
		}
	}
	c := &Certificates{clock: clock, verified: lru.New(remembered)}
	c.trusted.Store(trusted)
	c.own = sync.OnceValues(func() (tls.Certificate, error) { return c.adopt(own) })
	if len(own) > 0 {
		if _, err := c.own(); err != nil {
			return nil, fmt.Errorf("the cluster's authority of clients' certificates: %w", err)
		}
	}
	return c, nil
}

func (c *Certificates) adopt(text []byte) (own tls.Certificate, err error) {
	if len(text) == 0 {
		if text, err = NewClientAuthority(); err != nil {
			return own, err
		}
	}
	if own, err = tls.X509KeyPair(text, text); err == nil {
		wider := c.trusted.Load().Clone()
		wider.AddCert(own.Leaf)
		c.trusted.Store(wider)
	}
	return own, err
}

// Sign returns, as PEM, the cluster's certificate for a template and its PublicKey.
func (c *Certificates) Sign(template *x509.Certificate) ([]byte, error) {
	own, err := c.own()
	if err != nil {
		return nil, fmt.Errorf("make the authority of clients' certificates: %w", err)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, own.Leaf, template.PublicKey, own.PrivateKey)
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
