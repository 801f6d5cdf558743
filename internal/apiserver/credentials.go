package apiserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

const certificateLife = 10 * 365 * 24 * time.Hour

// credentials are one server's, and never stored.
type credentials struct {
	serving tls.Certificate
	// authority is the serving certificate with its chain, as PEM. Clients trust it as it is.
	authority []byte
	// serverName is set if the certificate does not name the server's address.
	serverName string
	token      string
}

func newCredentials(listening net.IP, certificate, key []byte) (*credentials, error) {
	c := &credentials{token: rand.Text()}
	var err error
	if len(certificate)+len(key) == 0 {
		c.serving, err = SelfSigned(listening)
	} else if c.serving, err = tls.X509KeyPair(certificate, key); err == nil {
		c.serverName, err = nameInPlaceOf(listening, c.serving.Leaf)
	}
	if err != nil {
		return nil, fmt.Errorf("serving certificate: %w", err)
	}
	for _, der := range c.serving.Certificate {
		c.authority = append(c.authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return c, nil
}

func nameInPlaceOf(address net.IP, certificate *x509.Certificate) (string, error) {
	switch {
	case certificate.VerifyHostname(address.String()) == nil:
		return "", nil
	case len(certificate.DNSNames) > 0:
		return strings.Replace(certificate.DNSNames[0], "*", "kinship", 1), nil
	case len(certificate.IPAddresses) > 0:
		return certificate.IPAddresses[0].String(), nil
	}
	return "", errors.New("it names no host or address, so no client could trust it")
}

// SelfSigned returns a serving certificate for an address and for loopback. It uses ECDSA, since an RSA key
// takes longer to make than all the rest of a start.
func SelfSigned(listening net.IP) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	// Clients check these times against the wall clock, whatever the cluster's says.
	now := time.Now()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "kinship"},
		NotBefore: now.Add(-time.Hour), NotAfter: now.Add(certificateLife),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:        true, BasicConstraintsValid: true,
		DNSNames:    []string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback, listening},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
