package certificates

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"

	v1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	certutil "k8s.io/client-go/util/cert"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type bundle = *v1.ClusterTrustBundle

const maxBundleBytes = 1 << 20

func bundleRules() *rules.Bound {
	return rules.For[bundle]{
		Name:     check.NameIsPathSegment, // The rest depends on the signer.
		Validate: check.Object(validateBundle),
		ValidateUpdate: check.Change(func(at check.At, b, old bundle) {
			check.Immutable(at.Child("spec", "signerName"), b.Spec.SignerName, old.Spec.SignerName)
		}),
		RequireVersion: true,
		Fields:         map[string]func(bundle) string{"spec.signerName": func(b bundle) string { return b.Spec.SignerName }},
		Columns: []rules.Column[bundle]{
			rules.NameColumn[bundle](),
			rules.Text("SignerName", "The signer that it belongs to.", func(b bundle) string { return cmp.Or(b.Spec.SignerName, cell.None) }),
		},
	}.Bind()
}

func validateBundle(at check.At, b bundle) {
	signer, name := b.Spec.SignerName, at.Child("metadata", "name")
	prefix := ""
	if signer != "" {
		at.Child("spec", "signerName").SignerName(signer)
		prefix = strings.ReplaceAll(signer, "/", ":") + ":"
	}
	switch rest, prefixed := strings.CutPrefix(b.Name, prefix); {
	case !prefixed:
		name.Invalid(b.Name, fmt.Sprintf("ClusterTrustBundle for signerName %s must be named with prefix %s", signer, prefix))
	case signer == "" && strings.Contains(b.Name, ":"):
		name.Invalid(b.Name, `ClusterTrustBundle without signer name must not have ":" in its name`)
	default:
		name.Format(b.Name, func(string) []string { return validation.IsDNS1123Subdomain(rest) })
	}
	if anchors := at.Child("spec", "trustBundle"); len(b.Spec.TrustBundle) > maxBundleBytes {
		anchors.MaxBytes(b.Spec.TrustBundle, maxBundleBytes)
	} else {
		validateAnchors(anchors, []byte(b.Spec.TrustBundle))
	}
}

func validateAnchors(at check.At, rest []byte) {
	refuse := func(format string, values ...any) { at.Invalid("<value omitted>", fmt.Sprintf(format, values...)) }
	indexes, count := map[string][]int{}, 0
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		switch certificate, err := x509.ParseCertificate(block.Bytes); {
		case block.Type != certutil.CertificateBlockType:
			refuse("entry %d has bad block type: %s", count, block.Type)
		case len(block.Headers) > 0:
			refuse("entry %d has PEM block headers", count)
		case err != nil:
			refuse("entry %d does not parse as X.509", count)
		case !certificate.IsCA:
			refuse("entry %d does not have the CA bit set", count)
		default:
			indexes[string(block.Bytes)] = append(indexes[string(block.Bytes)], count)
		}
		count++
	}
	if count == 0 {
		refuse("at least one trust anchor must be provided")
	}
	for _, same := range indexes {
		if len(same) > 1 {
			refuse("duplicate trust anchor (indices %v)", same)
		}
	}
}
