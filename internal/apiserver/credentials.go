package apiserver

import (
	"cmp"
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
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

const certificateLife = 10 * 365 * 24 * time.Hour

// Identity holds the server's TLS material and the administrator's bearer token. Empty fields are generated.
type Identity struct {
	// Certificate and Key, as PEM, are served as they are.
	Certificate, Key []byte
	// CA signs a generated certificate: its certificate and key, as PEM.
	CA    []byte
	Token string
}

type credentials struct {
	serving tls.Certificate
	// caBundle is the CA bundle that clients trust, as PEM.
	caBundle []byte
	// serverName is set if the certificate does not name the server's address.
	serverName string
	token      string
}

// newCredentials returns the credentials of a server that local clients reach at address, and other clients at hosts.
func newCredentials(identity Identity, address net.IP, hosts []string) (*credentials, error) {
	c := &credentials{token: cmp.Or(identity.Token, rand.Text())}
	var trusted tls.Certificate
	var err error
	switch {
	case len(identity.Certificate)+len(identity.Key) > 0:
		if c.serving, err = tls.X509KeyPair(identity.Certificate, identity.Key); err == nil {
			c.serverName, err = nameInPlaceOf(address, c.serving.Leaf)
		}
		trusted = c.serving
	case len(identity.CA) > 0:
		if trusted, err = tls.X509KeyPair(identity.CA, identity.CA); err == nil {
			c.serving, err = issue(&trusted, hosts)
		}
	default:
		c.serving, err = issue(nil, hosts)
		trusted = c.serving
	}
	if err != nil {
		return nil, fmt.Errorf("serving certificate: %w", err)
	}
	for _, der := range trusted.Certificate {
		c.caBundle = append(c.caBundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return c, nil
}

// nameInPlaceOf returns the TLS server name that clients must use if the certificate does not cover address, or else "".
func nameInPlaceOf(address net.IP, certificate *x509.Certificate) (string, error) {
	switch {
	case certificate.VerifyHostname(address.String()) == nil:
		return "", nil
	case len(certificate.DNSNames) > 0:
		return strings.Replace(certificate.DNSNames[0], "*", "kinship", 1), nil
	case len(certificate.IPAddresses) > 0:
		return certificate.IPAddresses[0].String(), nil
	}
	return "", errors.New("it has no DNS name or IP address, so no client could verify it")
}

// hostsOf returns the host names and IP addresses that reach a listener. requested is the address given to net.Listen.
func hostsOf(requested string, bound net.IP) ([]string, error) {
	if !bound.IsUnspecified() {
		host, _, err := net.SplitHostPort(requested)
		return []string{bound.String(), host}, err
	}
	name, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	hosts := []string{bound.String(), net.IPv4zero.String()}
	// A certificate's DNS names must be printable ASCII.
	if !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		hosts = append(hosts, name)
	}
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			hosts = append(hosts, network.IP.String())
		}
	}
	return hosts, nil
}

// SelfSigned returns a serving certificate for an address and for loopback.
func SelfSigned(listening net.IP) (tls.Certificate, error) {
	return issue(nil, []string{listening.String()})
}

// issue returns a serving certificate for hosts and for loopback. It is self-signed if no CA is given. It uses ECDSA, since
// generating an RSA key takes longer than all the rest of start-up.
func issue(ca *tls.Certificate, hosts []string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	// Clients check these times against the wall clock, not the cluster's clock.
	now := time.Now()
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "kinship"},
		NotBefore: now.Add(-time.Hour), NotAfter: now.Add(certificateLife),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	named := map[string]bool{}
	// Pods reach the server through the Service default/kubernetes.
	inCluster := []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local", "10.96.0.1"}
	for _, host := range slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, inCluster, hosts) {
		switch address, err := netip.ParseAddr(host); {
		case named[host]:
		case err == nil:
			template.IPAddresses = append(template.IPAddresses, address.AsSlice())
		default:
			template.DNSNames = append(template.DNSNames, strings.TrimSuffix(host, "."))
		}
		named[host] = true
	}
	if ca == nil {
		template.IsCA, template.KeyUsage = true, template.KeyUsage|x509.KeyUsageCertSign
		ca = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
