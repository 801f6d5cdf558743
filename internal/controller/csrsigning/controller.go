// Package csrsigning issues the certificates of approved requests to kubernetes.io/kube-apiserver-client.
package csrsigning

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/certificates"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	longestLife = 365 * 24 * time.Hour
	// A certificate is backdated to allow for clock skew. Unless it is short-lived, its expiry moves back too.
	backdate  = 5 * time.Minute
	shortLife = 8 * time.Hour
)

// Config is what the controller needs of its cluster.
type Config struct {
	// Sign returns, as PEM, a certificate for a template and its PublicKey. Without it, nothing is signed.
	Sign func(template *x509.Certificate) ([]byte, error)
}

type request = *v1.CertificateSigningRequest

// Register adds the signer to a runtime.
func Register(rt *reconcile.Runtime, config Config) {
	if config.Sign == nil {
		return
	}
	cluster, requests := rt.Client(client.Controller("certificate-controller")), reconcile.CacheOf[request](rt)
	requests.Enqueue(reconcile.NewQueue(rt, "csrsigning", func(ctx context.Context, key reconcile.Key) error {
		csr := requests.Get(key)
		if csr == nil || !isDue(csr) {
			return nil
		}
		csr = csr.DeepCopy()
		if template, refusal := templateFor(csr.Spec, rt.Clock().Now()); refusal != nil {
			csr.Status.Conditions = append(csr.Status.Conditions, v1.CertificateSigningRequestCondition{
				Type: v1.CertificateFailed, Status: corev1.ConditionTrue, Reason: "SignerValidationFailure", Message: refusal.Error(),
			})
		} else {
			var err error
			if csr.Status.Certificate, err = config.Sign(template); err != nil {
				return fmt.Errorf("sign: %w", err)
			}
		}
		_, err := client.UpdateStatus(ctx, cluster, csr)
		return client.IgnoreNotFound(err)
	}))
}

func isDue(csr request) bool {
	return csr.Spec.SignerName == v1.KubeAPIServerClientSignerName && len(csr.Status.Certificate) == 0 &&
		certificates.Has(csr, v1.CertificateApproved) && !certificates.Has(csr, v1.CertificateFailed)
}

func templateFor(spec v1.CertificateSigningRequestSpec, now time.Time) (*x509.Certificate, error) {
	asked, err := certificates.ParseRequest(spec.Request)
	if err != nil {
		return nil, err
	}
	var usage x509.KeyUsage
	for _, wanted := range spec.Usages {
		switch wanted {
		case v1.UsageClientAuth:
		case v1.UsageDigitalSignature:
			usage |= x509.KeyUsageDigitalSignature
		case v1.UsageKeyEncipherment:
			usage |= x509.KeyUsageKeyEncipherment
		default:
			return nil, fmt.Errorf("invalid usage for client certificate: %s", wanted)
		}
	}
	if !slices.Contains(spec.Usages, v1.UsageClientAuth) {
		return nil, fmt.Errorf("missing required usage for client certificate: %s", v1.UsageClientAuth)
	}
	life := longestLife
	if seconds := spec.ExpirationSeconds; seconds != nil {
		life = min(life, time.Duration(*seconds)*time.Second)
	}
	if life >= shortLife {
		life -= backdate
	}
	return &x509.Certificate{
		Subject: asked.Subject, PublicKey: asked.PublicKey,
		DNSNames: asked.DNSNames, IPAddresses: asked.IPAddresses, EmailAddresses: asked.EmailAddresses, URIs: asked.URIs,
		NotBefore: now.Add(-backdate), NotAfter: now.Add(life),
		KeyUsage: usage, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, BasicConstraintsValid: true,
	}, nil
}
