package authn

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"sync"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/keyutil"
)

var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512}

// keyring signs and verifies tokens.
type keyring struct {
	signer jose.Signer
	public []jose.JSONWebKey
}

// loadKeys parses any configured keys immediately, so that a bad key fails at startup. A missing signing key is generated on first use.
func loadKeys(signingPEM []byte, verifyingPEMs [][]byte) (func() (*keyring, error), error) {
	var others []jose.JSONWebKey
	for i, text := range verifyingPEMs {
		keys, err := parsePublicKeys(text)
		if err != nil {
			return nil, fmt.Errorf("parse token verification key %d: %w", i+1, err)
		}
		others = append(others, keys...)
	}
	load := sync.OnceValues(func() (*keyring, error) {
		ring, err := newKeyring(signingPEM, others)
		if err != nil {
			return nil, fmt.Errorf("load the token signing key: %w", err)
		}
		return ring, nil
	})
	var err error
	if len(signingPEM) > 0 {
		_, err = load()
	}
	return load, err
}

func parsePublicKeys(text []byte) ([]jose.JSONWebKey, error) {
	parsed, err := keyutil.ParsePublicKeysPEM(text)
	if err != nil {
		return nil, err
	}
	keys := make([]jose.JSONWebKey, len(parsed))
	for i, key := range parsed {
		if keys[i], err = describe(key); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

func newKeyring(signingPEM []byte, others []jose.JSONWebKey) (*keyring, error) {
	private, err := signingKey(signingPEM)
	if err != nil {
		return nil, err
	}
	own, err := describe(private.Public())
	if err != nil {
		return nil, err
	}
	ring := &keyring{public: []jose.JSONWebKey{own}}
	for _, key := range others {
		if !slices.ContainsFunc(ring.public, func(known jose.JSONWebKey) bool { return known.KeyID == key.KeyID }) {
			ring.public = append(ring.public, key)
		}
	}
	ring.signer, err = jose.NewSigner(jose.SigningKey{
		Algorithm: jose.SignatureAlgorithm(own.Algorithm), Key: jose.JSONWebKey{Key: private, KeyID: own.KeyID},
	}, nil)
	return ring, err
}

func signingKey(text []byte) (crypto.Signer, error) {
	if len(text) == 0 {
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	key, err := keyutil.ParsePrivateKeyPEM(text)
	if err != nil {
		return nil, err
	}
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("a %T cannot sign", key)
	}
	return signer, nil
}

// describe returns a public key as a JWK, with the key ID and algorithm that Kubernetes would give it.
func describe(public crypto.PublicKey) (jose.JSONWebKey, error) {
	var algorithm jose.SignatureAlgorithm
	switch key := public.(type) {
	case *rsa.PublicKey:
		algorithm = jose.RS256
	case *ecdsa.PublicKey:
		algorithm = map[int]jose.SignatureAlgorithm{256: jose.ES256, 384: jose.ES384, 521: jose.ES512}[key.Params().BitSize]
	}
	if algorithm == "" {
		return jose.JSONWebKey{}, fmt.Errorf("a %T is neither RSA nor ECDSA on P-256, P-384 or P-521", public)
	}
	der, err := x509.MarshalPKIXPublicKey(public)
	digest := sha256.Sum256(der)
	return jose.JSONWebKey{Key: public, KeyID: base64.RawURLEncoding.EncodeToString(digest[:]), Algorithm: string(algorithm), Use: "sig"}, err
}
