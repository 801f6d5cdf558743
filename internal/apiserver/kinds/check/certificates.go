package check

import (
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// TrustBundleName checks the name of a ClusterTrustBundle, after the prefix that its signer gives it.
func (at At) TrustBundleName(name string) {
	for _, problem := range validation.IsDNS1123Subdomain(name[strings.LastIndexByte(name, ':')+1:]) {
		at.Invalid(name, "not a valid clustertrustbundlename: "+problem)
	}
}

// UserAnnotations checks the annotations that a Pod passes to the signer of its certificate.
func (at At) UserAnnotations(annotations map[string]string) {
	for key := range annotations {
		at.Add(validation.IsDomainPrefixedKey(at.path, strings.ToLower(key))...)
	}
	if apivalidation.ValidateAnnotationsSize(annotations) != nil {
		at.Add(field.TooLong(at.path, "", apivalidation.TotalAnnotationSizeLimitB))
	}
}

// CertificateLifetimes returns the bounds, in seconds, on the lifetime that a Pod may ask of a signer.
func CertificateLifetimes(signer string) (shortest, longest int32) {
	const hour = 3600
	if domain, _, _ := strings.Cut(signer, "/"); strings.HasSuffix("."+domain, ".kubernetes.io") {
		return hour, 24 * hour
	}
	return hour, 91 * 24 * hour
}
