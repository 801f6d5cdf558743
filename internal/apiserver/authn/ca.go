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

// NewClientCA returns the PEM certificate and key of a new CA for client certificates.
func NewClientCA() ([]byte, error) { return newCA("kinship-clients", time.Time{}) }

// NewServingCA returns the PEM certificate and key of a new CA for serving certificates.
func NewServingCA() ([]byte, error) {
	// Some clients cannot parse a time before 1970.
	return newCA("kinship-servers", time.Unix(0, 0))
}

func newCA(name string, since time.Time) ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name},
		// A test may set the cluster's clock to any time, and a stored CA is never renewed.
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
