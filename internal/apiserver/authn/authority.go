package authn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// NewClientAuthority returns, as PEM, a certificate that signs those of clients, and its key.
func NewClientAuthority() ([]byte, error) { return newAuthority("kinship-clients", time.Time{}) }

// NewServingAuthority returns, as PEM, a certificate that signs those of servers, and its key.
func NewServingAuthority() ([]byte, error) {
	// Not every client can read an earlier time.
	return newAuthority("kinship-servers", time.Unix(0, 0))
}

func newAuthority(name string, since time.Time) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name},
		// A test may set the cluster's clock to any time, and a stored authority is never renewed.
		NotBefore: since, NotAfter: time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageCertSign, IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificatePEM, certificateErr := certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return append(certificatePEM, keyPEM...), errors.Join(certificateErr, keyErr)
}
