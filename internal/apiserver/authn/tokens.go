package authn

import (
	"github.com/go-jose/go-jose/v4/jwt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"kinship.dev/kinship/internal/client"
)

const (
	defaultIssuer = "https://kubernetes.default.svc"
	// secretIssuer is the issuer of legacy tokens, which are stored in Secrets.
	secretIssuer = "kubernetes/serviceaccount"
	// cacheSize is how many verified tokens, and how many verified certificates, are cached.
	cacheSize = 1024
)

// TokenConfig says which bearer tokens a cluster accepts. Only Administrator is required.
type TokenConfig struct {
	Administrator string
	// SigningKey and VerifyingKeys are PEM.
	SigningKey    []byte
	VerifyingKeys [][]byte
	// New tokens use the first of Issuers. Audiences are the audiences that the API server accepts.
	Issuers, Audiences []string
}

// Tokens issues and checks a cluster's bearer tokens.
type Tokens struct {
	config  TokenConfig
	cluster client.Client
	clock   clock.PassiveClock
	keys    func() (*keyring, error)
	// verified caches the claims of tokens whose signature has been verified.
	verified *lru.Cache
}

// NewTokens returns a Tokens that looks up ServiceAccounts and bound objects through cluster.
func NewTokens(config TokenConfig, cluster client.Client, clock clock.PassiveClock) (*Tokens, error) {
	if len(config.Issuers) == 0 {
		config.Issuers = []string{defaultIssuer}
	}
	if len(config.Audiences) == 0 {
		config.Audiences = config.Issuers
	}
	keys, err := loadKeys(config.SigningKey, config.VerifyingKeys)
	if err != nil {
		return nil, err
	}
	return &Tokens{config: config, cluster: cluster, clock: clock, keys: keys, verified: lru.New(cacheSize)}, nil
}

// claims holds the JWT claims of both bound tokens and legacy Secret tokens.
type claims struct {
	jwt.Claims
	Bound *boundClaims `json:"kubernetes.io,omitempty"`

	Namespace   string    `json:"kubernetes.io/serviceaccount/namespace,omitempty"`
	SecretName  string    `json:"kubernetes.io/serviceaccount/secret.name,omitempty"`
	AccountName string    `json:"kubernetes.io/serviceaccount/service-account.name,omitempty"`
	AccountUID  types.UID `json:"kubernetes.io/serviceaccount/service-account.uid,omitempty"`
}

// boundClaims holds the private claims of a token from a TokenRequest.
type boundClaims struct {
	Namespace string           `json:"namespace"`
	Account   reference        `json:"serviceaccount"`
	Pod       *reference       `json:"pod,omitempty"`
	Secret    *reference       `json:"secret,omitempty"`
	Node      *reference       `json:"node,omitempty"`
	WarnAfter *jwt.NumericDate `json:"warnafter,omitempty"`
}

type reference struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid,omitempty"`
}

func referTo(obj metav1.Object) *reference { return &reference{obj.GetName(), obj.GetUID()} }

func (t *Tokens) sign(c *claims) (string, error) {
	keys, err := t.keys()
	if err != nil {
		return "", err
	}
	token := jwt.Signed(keys.signer).Claims(c)
	if len(c.Audience) > 0 {
		// The library writes a single audience as a string, and Kubernetes as a list.
		token = token.Claims(map[string]any{"aud": []string(c.Audience)})
	}
	return token.Serialize()
}

// ForSecret returns a legacy token, which is valid for as long as the named Secret holds it.
func (t *Tokens) ForSecret(account *corev1.ServiceAccount, secret string) (string, error) {
	return t.sign(&claims{
		Claims:    jwt.Claims{Issuer: secretIssuer, Subject: serviceaccount.MakeUsername(account.Namespace, account.Name)},
		Namespace: account.Namespace, SecretName: secret, AccountName: account.Name, AccountUID: account.UID,
	})
}
