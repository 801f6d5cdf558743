package certificates

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/certificates/v1"
	certutil "k8s.io/client-go/util/cert"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type (
	bundle     = *v1.ClusterTrustBundle
	podRequest = *v1.PodCertificateRequest
)

func bundleRules() *rules.Bound {
	return rules.For[bundle]{
		Name:     check.NameIsPathSegment, // The rest depends on the signer.
		Validate: check.Object(validateBundle),
		ValidateUpdate: check.Change(func(at check.At, b, old bundle) {
			check.Immutable(at.Child("spec", "signerName"), b.Spec.SignerName, old.Spec.SignerName)
		}),
		Fields: map[string]func(bundle) string{"spec.signerName": func(b bundle) string { return b.Spec.SignerName }},
		Columns: []rules.Column[bundle]{
			rules.NameColumn[bundle](),
			rules.Text("SignerName", "The signer that it belongs to.", func(b bundle) string { return cmp.Or(b.Spec.SignerName, cell.None) }),
		},
	}.Bind()
}

func validateBundle(at check.At, b bundle) {
	prefix := ""
	if signer := b.Spec.SignerName; signer != "" {
		at.Child("spec", "signerName").SignerName(signer)
		prefix = strings.ReplaceAll(signer, "/", ":") + ":"
	}
	if rest, ok := strings.CutPrefix(b.Name, prefix); ok {
		at.Child("metadata", "name").DNSSubdomain(rest)
	} else {
		at.Child("metadata", "name").Invalid(b.Name, "a ClusterTrustBundle for this signerName must be named with prefix "+prefix)
	}
	if _, err := certutil.ParseCertsPEM([]byte(b.Spec.TrustBundle)); err != nil {
		at.Child("spec", "trustBundle").Invalid("<value omitted>", "at least one trust anchor must be provided")
	}
}

func podRequestRules() *rules.Bound {
	return rules.For[podRequest]{
		Default: func(r podRequest) {
			r.Spec.MaxExpirationSeconds = cmp.Or(r.Spec.MaxExpirationSeconds, new(int32(24*60*60)))
		},
		ValidateCreate: check.Object(func(at check.At, r podRequest) { at.Child("spec", "signerName").SignerName(r.Spec.SignerName) }),
		ValidateUpdate: check.Change(func(at check.At, r, old podRequest) { check.Immutable(at.Child("spec"), r.Spec, old.Spec) }),
		Warn:           rules.StoredOnly[podRequest]("only its signer's name is checked"),
		Fields: map[string]func(podRequest) string{
			"spec.signerName": func(r podRequest) string { return r.Spec.SignerName },
			"spec.podName":    func(r podRequest) string { return r.Spec.PodName },
			"spec.nodeName":   func(r podRequest) string { return string(r.Spec.NodeName) },
		},
	}.Bind()
}
