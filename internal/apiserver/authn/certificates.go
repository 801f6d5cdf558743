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
	// trusted holds the configured CAs, and the cluster's own CA once that exists.
	trusted atomic.Pointer[x509.CertPool]
	given   []byte
	own     func() (tls.Certificate, error)
	// verified caches results by leaf certificate, since verifying a chain costs more than most requests.
	verified *lru.Cache
}

type verifiedChain struct {
	chain    []*x509.Certificate
	response *authenticator.Response
}

// NewCertificates returns a Certificates that trusts the cluster's own CA, and the CAs in caBundle, which is PEM.
// own comes from NewClientCA. If it is empty, a CA is generated on first use.
func NewCertificates(caBundle, own []byte, clock clock.PassiveClock) (*Certificates, error) {
	trusted := x509.NewCertPool()
	if len(caBundle) > 0 {
		var err error
		if trusted, err = certutil.NewPoolFromBytes(caBundle); err != nil {
			return nil, fmt.Errorf("parse the client CA bundle: %w", err)
		}
	}
	c := &Certificates{clock: clock, given: caBundle, verified: lru.New(cacheSize)}
	c.trusted.Store(trusted)
	c.own = sync.OnceValues(func() (tls.Certificate, error) { return c.adopt(own) })
	if len(own) > 0 {
		if _, err := c.own(); err != nil {
			return nil, fmt.Errorf("load the cluster's client CA: %w", err)
		}
	}
	return c, nil
}

func (c *Certificates) adopt(text []byte) (own tls.Certificate, err error) {
	if len(text) == 0 {
		if text, err = NewClientCA(); err != nil {
			return own, err
		}
	}
	if own, err = tls.X509KeyPair(text, text); err != nil {
		return own, err
	}
	pool := c.trusted.Load().Clone()
	pool.AddCert(own.Leaf)
	c.trusted.Store(pool)
	return own, nil
}

// Bundle returns the PEM certificates of all trusted CAs. It generates the cluster's own, if that does not exist yet.
func (c *Certificates) Bundle() ([]byte, error) {
	own, err := c.own()
	if err != nil {
		return nil, fmt.Errorf("generate the client CA: %w", err)
	}
	given, _ := certutil.ParseCertsPEM(c.given) // NewCertificates has checked it, so this fails only if it is empty.
	return certutil.EncodeCertificates(append(given, own.Leaf)...)
}

// Sign issues a PEM certificate for a template and its PublicKey, signed by the cluster's client CA.
func (c *Certificates) Sign(template *x509.Certificate) ([]byte, error) {
	own, err := c.own()
	if err != nil {
		return nil, fmt.Errorf("generate the client CA: %w", err)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, own.Leaf, template.PublicKey, own.PrivateKey)
	if err != nil {
		return nil, err
	}
	return certutil.EncodeCertificates(&x509.Certificate{Raw: der})
}

// AuthenticateRequest uses the client certificate's common name as the user, and its organisations as the groups.
func (c *Certificates) AuthenticateRequest(req *http.Request) (*authenticator.Response, bool, error) {
	if req.TLS == nil || len(req.TLS.PeerCertificates) == 0 {
		return nil, false, nil
	}
	leaf, now := req.TLS.PeerCertificates[0], c.clock.Now()
	if known, ok := c.verified.Get(leaf); ok && isCurrent(known.(verifiedChain).chain, now) {
		return known.(verifiedChain).response, true, nil
	}
	options := x509request.DefaultVerifyOptions()
	options.Roots, options.CurrentTime = c.trusted.Load(), now
	return x509request.New(options, x509request.UserConversionFunc(func(chain []*x509.Certificate) (*authenticator.Response, bool, error) {
		response, ok, err := x509request.CommonNameUserConversion(chain)
		if ok {
			c.verified.Add(leaf, verifiedChain{chain, response})
		}
		return response, ok, err
	})).AuthenticateRequest(req)
}

func isCurrent(chain []*x509.Certificate, now time.Time) bool {
	return !slices.ContainsFunc(chain, func(link *x509.Certificate) bool { return now.Before(link.NotBefore) || now.After(link.NotAfter) })
}
