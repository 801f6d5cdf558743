package aggregator

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"sync"

	certutil "k8s.io/client-go/util/cert"

	"kinship.dev/kinship/internal/apiserver/authn"
)

const frontProxyName = "front-proxy-client"

// FrontProxy is the identity under which the aggregator calls backends. Its keys are generated on first use.
type FrontProxy struct {
	ca func() (tls.Certificate, error)
	// Certificate returns the client certificate.
	Certificate func() (*tls.Certificate, error)
}

// NewFrontProxy returns an identity that a CA signs, given as its PEM certificate and key. If ca is empty, one is generated. It
// must not be a CA that signs users' certificates, since backends take the holder of this one to be any user that it names.
func NewFrontProxy(ca []byte) *FrontProxy {
	p := &FrontProxy{ca: sync.OnceValues(func() (none tls.Certificate, err error) {
		if len(ca) == 0 {
			if ca, err = authn.NewServingCA(); err != nil {
				return none, err
			}
		}
		return tls.X509KeyPair(ca, ca)
	})}
	p.Certificate = sync.OnceValues(p.issue)
	return p
}

func (p *FrontProxy) issue() (*tls.Certificate, error) {
	ca, err := p.ca()
	if err != nil {
		return nil, err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: frontProxyName}, NotBefore: ca.Leaf.NotBefore, NotAfter: ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// Settings returns what a backend needs to trust the proxy, as data of the ConfigMap extension-apiserver-authentication.
func (p *FrontProxy) Settings() (map[string]string, error) {
	ca, err := p.ca()
	if err != nil {
		return nil, fmt.Errorf("load the front proxy's CA: %w", err)
	}
	bundle, err := certutil.EncodeCertificates(ca.Leaf)
	return map[string]string{
		"requestheader-client-ca-file":       string(bundle),
		"requestheader-allowed-names":        `["` + frontProxyName + `"]`,
		"requestheader-username-headers":     `["X-Remote-User"]`,
		"requestheader-group-headers":        `["X-Remote-Group"]`,
		"requestheader-extra-headers-prefix": `["X-Remote-Extra-"]`,
	}, err
}
