// Package certificates holds the rules of the certificates.k8s.io group.
package certificates

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	v1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/duration"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type request = *v1.CertificateSigningRequest

const shortestLifetime = 600

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound { return []*rules.Bound{requestRules(), bundleRules(), podRequestRules()} }

func requestRules() *rules.Bound {
	signer := func(r request) string { return r.Spec.SignerName }
	return rules.For[request]{
		// The name need only fit in a URL, which the library checks once all else is valid.
		Name:           func(string, bool) []string { return nil },
		Ignores:        []string{"spec"},
		PrepareUpdate:  func(r, old request) { r.Spec = old.Spec },
		ValidateCreate: check.Object(validateRequest),
		Warn:           warnAboutKubeletSigners,
		Parts: map[string]rules.Part[request]{
			"status": {Stamp: stampConditions, Validate: check.Change(validateStatus)},
			"approval": {
				Prepare:  func(r, old request) { r.Spec, r.Status.Certificate = old.Spec, old.Status.Certificate },
				Stamp:    stampConditions,
				Validate: check.Change(validateConditions),
				Ignores:  []string{"spec"},
			},
		},
		Fields: map[string]func(request) string{"spec.signerName": signer},
		Columns: []rules.Column[request]{
			rules.NameColumn[request](),
			rules.AgeColumn[request](),
			rules.Text("SignerName", "Who is asked to sign.", signer),
			rules.Text("Requestor", "Who asked.", func(r request) string { return r.Spec.Username }),
			rules.Text("RequestedDuration", "The lifetime asked for.", func(r request) string {
				if r.Spec.ExpirationSeconds == nil {
					return cell.None
				}
				return duration.HumanDuration(time.Duration(*r.Spec.ExpirationSeconds) * time.Second)
			}),
			rules.Text("Condition", "How far it has come.", progress),
		},
	}.Bind()
}

func warnAboutKubeletSigners(r, _ request) []string {
	if signer := r.Spec.SignerName; signer == v1.KubeAPIServerClientKubeletSignerName || signer == v1.KubeletServingSignerName {
		return []string{"kinship: this CertificateSigningRequest is stored, but no built-in controller approves or signs for " + signer}
	}
	return nil
}

func conditionsOf(r request, kind v1.RequestConditionType) []v1.CertificateSigningRequestCondition {
	return slices.DeleteFunc(slices.Clone(r.Status.Conditions), func(c v1.CertificateSigningRequestCondition) bool { return c.Type != kind })
}

// Has reports whether a request has a condition of that type.
func Has(r request, kind v1.RequestConditionType) bool { return len(conditionsOf(r, kind)) > 0 }

func stampConditions(r, old request, now time.Time) {
	for i := range r.Status.Conditions {
		condition := &r.Status.Conditions[i]
		if condition.LastUpdateTime.IsZero() {
			condition.LastUpdateTime.Time = now
		}
		if !condition.LastTransitionTime.IsZero() {
			continue
		}
		condition.LastTransitionTime.Time = now
		if was := conditionsOf(old, condition.Type); len(was) > 0 && was[0].Status == condition.Status {
			condition.LastTransitionTime = was[0].LastTransitionTime
		}
	}
}

func progress(r request) string {
	text := "Pending"
	if Has(r, v1.CertificateDenied) {
		text = "Denied"
	} else if Has(r, v1.CertificateApproved) {
		text = "Approved"
	}
	if Has(r, v1.CertificateFailed) {
		text += ",Failed"
	}
	if len(r.Status.Certificate) > 0 {
		text += ",Issued"
	}
	return text
}

func validateRequest(at check.At, r request) {
	at, spec := at.Child("spec"), &r.Spec
	if _, err := ParseRequest(spec.Request); err != nil {
		at.Child("request").Invalid(spec.Request, err.Error())
	}
	if len(spec.Usages) == 0 {
		at.Child("usages").Required("")
	}
	var usages check.Seen[v1.KeyUsage]
	for i, usage := range spec.Usages {
		usages.Unique(at.Child("usages").Index(i), usage)
		check.OneOf(at.Child("usages").Index(i), usage,
			v1.UsageAny, v1.UsageCertSign, v1.UsageClientAuth, v1.UsageCodeSigning, v1.UsageContentCommitment, v1.UsageCRLSign,
			v1.UsageDataEncipherment, v1.UsageDecipherOnly, v1.UsageDigitalSignature, v1.UsageEmailProtection,
			v1.UsageEncipherOnly, v1.UsageIPsecEndSystem,
			v1.UsageIPsecTunnel, v1.UsageIPsecUser, v1.UsageKeyAgreement, v1.UsageKeyEncipherment, v1.UsageMicrosoftSGC,
			v1.UsageNetscapeSGC, v1.UsageOCSPSigning, v1.UsageSMIME, v1.UsageServerAuth, v1.UsageSigning, v1.UsageTimestamping)
	}
	at.Child("signerName").SignerName(spec.SignerName)
	if spec.SignerName == "kubernetes.io/legacy-unknown" {
		at.Child("signerName").Invalid(spec.SignerName, "the legacy signerName is not allowed via this API version")
	}
	if seconds := ptr.Deref(spec.ExpirationSeconds, shortestLifetime); seconds < shortestLifetime {
		at.Child("expirationSeconds").Invalid(seconds, "may not specify a duration less than 600 seconds (10 minutes)")
	}
}

// ParseRequest reads a spec.request, and checks its signature.
func ParseRequest(text []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != certutil.CertificateRequestBlockType {
		return nil, errors.New("PEM block type must be CERTIFICATE REQUEST")
	}
	parsed, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return parsed, parsed.CheckSignature()
}

func validateStatus(at check.At, r, old request) {
	validateConditions(at, r, old)
	at = at.Child("status")
	for _, verdict := range []v1.RequestConditionType{v1.CertificateApproved, v1.CertificateDenied} {
		if Has(r, verdict) && !equality.Semantic.DeepEqual(conditionsOf(r, verdict), conditionsOf(old, verdict)) {
			at.Child("conditions").Forbidden(`updates may not add or modify a condition of type "` + string(verdict) + `"`)
		}
	}
	switch issued := r.Status.Certificate; {
	case bytes.Equal(issued, old.Status.Certificate):
	case len(old.Status.Certificate) > 0:
		at.Child("certificate").Forbidden("updates may not modify existing certificate content")
	default:
		if _, err := certutil.ParseCertsPEM(issued); err != nil {
			at.Child("certificate").Invalid("<certificate data>", "must contain at least one CERTIFICATE PEM block")
		}
	}
}

func validateConditions(root check.At, r, old request) {
	list := root.Child("status", "conditions")
	final := []v1.RequestConditionType{v1.CertificateApproved, v1.CertificateDenied, v1.CertificateFailed}
	var seen check.Seen[v1.RequestConditionType]
	for i, condition := range r.Status.Conditions {
		at := list.Index(i)
		at.Child("type").Present(string(condition.Type))
		allowed := []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue, corev1.ConditionUnknown}
		if slices.Contains(final, condition.Type) {
			allowed = []corev1.ConditionStatus{corev1.ConditionTrue}
		}
		check.RequiredOneOf(at.Child("status"), condition.Status, allowed...)
		seen.Unique(at.Child("type"), condition.Type)
	}
	if seen.Has(v1.CertificateApproved) && seen.Has(v1.CertificateDenied) {
		list.Invalid(v1.CertificateDenied, "Approved and Denied conditions are mutually exclusive")
	}
	for _, kind := range final {
		if Has(old, kind) && !seen.Has(kind) {
			list.Forbidden(`updates may not remove a condition of type "` + string(kind) + `"`)
		}
	}
}
