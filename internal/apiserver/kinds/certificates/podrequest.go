package certificates

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	certutil "k8s.io/client-go/util/cert"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type podRequest = *v1.PodCertificateRequest

const (
	issued = v1.PodCertificateRequestConditionTypeIssued
	denied = v1.PodCertificateRequestConditionTypeDenied
	failed = v1.PodCertificateRequestConditionTypeFailed

	defaultPodLifetime = 24 * 60 * 60
	refreshMargin      = 10 * time.Minute
	maxUIDLength       = 128
)

func podRequestRules() *rules.Bound {
	node := func(r podRequest) string { return string(r.Spec.NodeName) }
	pod := func(r podRequest) string { return r.Spec.PodName }
	signer := func(r podRequest) string { return r.Spec.SignerName }
	return rules.For[podRequest]{
		Default: func(r podRequest) {
			r.Spec.MaxExpirationSeconds = cmp.Or(r.Spec.MaxExpirationSeconds, new(int32(defaultPodLifetime)))
		},
		ValidateCreate: check.Object(validatePodRequest),
		ValidateUpdate: check.Change(func(at check.At, r, old podRequest) { check.Immutable(at.Child("spec"), r.Spec, old.Spec) }),
		RequireVersion: true,
		Parts: map[string]rules.Part[podRequest]{
			"status": {Prepare: rules.KeepMetadata[podRequest], Validate: check.Change(validatePodRequestStatus)},
		},
		Fields: map[string]func(podRequest) string{"spec.signerName": signer, "spec.podName": pod, "spec.nodeName": node},
		Columns: []rules.Column[podRequest]{
			rules.NameColumn[podRequest](),
			rules.Text("PodName", "The Pod that mounts the certificate.", pod),
			rules.Text("ServiceAccountName", "The Pod's ServiceAccount.", func(r podRequest) string { return r.Spec.ServiceAccountName }),
			rules.Text("NodeName", "The Pod's node.", node),
			rules.Text("SignerName", "The signer that is asked.", signer),
			rules.Text("State", "The signer's answer.", func(r podRequest) string { return cmp.Or(outcome(r), "Pending") }),
		},
	}.Bind()
}

// outcome returns the type of the signer's condition, or "" while there is none.
func outcome(r podRequest) string {
	if len(r.Status.Conditions) == 0 {
		return ""
	}
	return r.Status.Conditions[0].Type
}

func validatePodRequest(at check.At, r podRequest) {
	at, spec := at.Child("spec"), &r.Spec
	at.Child("signerName").SignerName(spec.SignerName)
	validateObject := func(kind, name string, uid types.UID) {
		at.Child(kind + "Name").DNSSubdomain(name)
		if uid == "" {
			at.Child(kind+"UID").Invalid(uid, "must not be empty")
		}
		at.Child(kind+"UID").MaxBytes(string(uid), maxUIDLength)
	}
	validateObject("pod", spec.PodName, spec.PodUID)
	validateObject("serviceAccount", spec.ServiceAccountName, spec.ServiceAccountUID)
	validateObject("node", string(spec.NodeName), spec.NodeUID)
	if shortest, longest := check.CertificateLifetimes(spec.SignerName); *spec.MaxExpirationSeconds < shortest ||
		*spec.MaxExpirationSeconds > longest {
		at.Child("maxExpirationSeconds").Invalid(*spec.MaxExpirationSeconds, fmt.Sprintf("must be in the range [%d, %d]", shortest, longest))
	}
	at.Child("unverifiedUserAnnotations").UserAnnotations(spec.UnverifiedUserAnnotations)
	switch stub, err := x509.ParseCertificateRequest(spec.StubPKCS10Request); {
	case err != nil:
		at.Child("stubPKCS10Request").Invalid(field.OmitValueType{}, "must be a valid PKCS#10 CSR")
	case !isSupportedKey(stub.PublicKey):
		at.Child("stubPKCS10Request").Invalid(field.OmitValueType{},
			"public key must be one of RSA3072, RSA4096, ECDSAP256, ECDSAP384, ECDSAP521, or ED25519")
	case stub.CheckSignature() != nil:
		at.Child("stubPKCS10Request").Invalid(field.OmitValueType{}, "invalid signature")
	}
}

func isSupportedKey(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() == 3072 || key.N.BitLen() == 4096
	case *ecdsa.PublicKey:
		return slices.Contains([]elliptic.Curve{elliptic.P256(), elliptic.P384(), elliptic.P521()}, key.Curve)
	case ed25519.PublicKey:
		return true
	}
	return false
}

func validatePodRequestStatus(at check.At, r, old podRequest) {
	at = at.Child("status")
	if equality.Semantic.DeepEqual(r.Status, old.Status) {
		return
	}
	if outcome(old) != "" {
		at.Invalid(field.OmitValueType{}, "immutable after PodCertificateRequest is issued, denied, or failed")
		return
	}
	before := at.ErrorCount()
	if validateOutcome(at.Child("conditions"), r.Status.Conditions); at.ErrorCount() > before {
		return
	}
	switch outcome(r) {
	case "":
		at.Invalid(field.OmitValueType{}, `status is immutable unless transitioning to "Issued", "Denied", or "Failed"`)
	case issued:
		validateIssued(at, r)
	default:
		if !equality.Semantic.DeepEqual(r.Status, v1.PodCertificateRequestStatus{Conditions: r.Status.Conditions}) {
			at.Invalid(field.OmitValueType{}, "non-condition status fields must be empty when denying or failing the PodCertificateRequest")
		}
	}
}

func validateOutcome(list check.At, conditions []metav1.Condition) {
	list.Add(metavalidation.ValidateConditions(conditions, list.Path())...)
	answered := false
	for i, condition := range conditions {
		at := list.Child(fmt.Sprintf("[%d]", i)) // Kubernetes puts a dot before this index.
		if !check.OneOf(at.Child("type"), condition.Type, issued, denied, failed) {
			continue
		}
		if answered {
			at.Child("type").Invalid(condition.Type, `There may be at most one condition with type "Issued", "Denied", or "Failed"`)
		}
		answered = true
		check.OneOf(at.Child("status"), condition.Status, metav1.ConditionTrue)
	}
}

func validateIssued(at check.At, r podRequest) {
	chainAt, text := at.Child("certificateChain"), r.Status.CertificateChain
	chain, err := certutil.ParseCertsPEM([]byte(text))
	if err != nil {
		chainAt.Invalid(text, "issued certificate chain must contain at least one certificate")
		return
	}
	leaf := chain[0]
	key, comparable := leaf.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	if stub, err := x509.ParseCertificateRequest(r.Spec.StubPKCS10Request); err != nil || !comparable || !key.Equal(stub.PublicKey) {
		chainAt.Invalid(text, "leaf certificate was not issued to the requested public key")
		return
	}
	if !validateValidity(at, &r.Status, leaf) {
		return
	}
	shortest, _ := check.CertificateLifetimes(r.Spec.SignerName)
	switch lifetime, longest := leaf.NotAfter.Sub(leaf.NotBefore), *r.Spec.MaxExpirationSeconds; {
	case lifetime < time.Duration(shortest)*time.Second:
		chainAt.Invalid(lifetime, "leaf certificate lifetime must be >= 1 hour")
	case lifetime > time.Duration(longest)*time.Second:
		chainAt.Invalid(lifetime, fmt.Sprintf("leaf certificate lifetime must be <= spec.maxExpirationSeconds (%d)", longest))
	}
}

// validateValidity checks a status's times against its certificate.
func validateValidity(at check.At, status *v1.PodCertificateRequestStatus, leaf *x509.Certificate) bool {
	before := at.ErrorCount()
	const consistent = "must be present and consistent with the issued certificate"
	if status.NotBefore == nil {
		at.Child("notBefore").Required(consistent)
	}
	if status.NotAfter == nil {
		at.Child("notAfter").Required(consistent)
	}
	if status.BeginRefreshAt == nil {
		at.Child("beginRefreshAt").Required("must be present and in the range [notbefore+10min, notafter-10min]")
	}
	switch refresh := status.BeginRefreshAt; {
	case at.ErrorCount() > before:
	case !status.NotBefore.Time.Equal(leaf.NotBefore):
		at.Child("notBefore").Invalid(status.NotBefore.Time, "must be set to the NotBefore time encoded in the leaf certificate")
	case !status.NotAfter.Time.Equal(leaf.NotAfter):
		at.Child("notAfter").Invalid(status.NotAfter.Time, "must be set to the NotAfter time encoded in the leaf certificate")
	case refresh.Sub(leaf.NotBefore) < refreshMargin:
		at.Child("beginRefreshAt").Invalid(refresh.Time, "must be at least 10 minutes after status.notBefore")
	case leaf.NotAfter.Sub(refresh.Time) < refreshMargin:
		at.Child("beginRefreshAt").Invalid(refresh.Time, "must be at least 10 minutes before status.notAfter")
	}
	return at.ErrorCount() == before
}
