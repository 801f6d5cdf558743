package podspec

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// Bounds on how long a projected token lasts, in seconds.
const (
	minTokenSeconds = 600
	maxTokenSeconds = 1 << 32
)

func validateMode(at check.At, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		at.Invalid(*mode, "must be a number between 0 and 0777 (octal), both inclusive")
	}
}

func validateKeyFiles(volume check.At, defaultMode *int32, items []corev1.KeyToPath) {
	validateMode(volume.Child("defaultMode"), defaultMode)
	for i, item := range items {
		at := volume.Child("items").Index(i)
		at.Child("key").Present(item.Key)
		validateFilePath(at.Child("path"), item.Path)
		validateMode(at.Child("mode"), item.Mode)
	}
}

func validateDownwardFile(at check.At, file *corev1.DownwardAPIVolumeFile) {
	validateFilePath(at.Child("path"), file.Path)
	switch {
	case file.FieldRef != nil:
		validateFieldRef(at.Child("fieldRef"), file.FieldRef, fileFields)
		if file.ResourceFieldRef != nil {
			at.Invalid("resource", "fieldRef and resourceFieldRef can not be specified simultaneously")
		}
	case file.ResourceFieldRef == nil:
		at.Required("one of fieldRef and resourceFieldRef is required")
	case at.Child("resourceFieldRef", "containerName").Present(file.ResourceFieldRef.ContainerName):
		validateResourceFieldRef(at.Child("resourceFieldRef"), file.ResourceFieldRef)
	default:
		validateDivisor(at.Child("resourceFieldRef"), file.ResourceFieldRef)
	}
	validateMode(at.Child("mode"), file.Mode)
}

// projection checks the sources of one projected volume, which may not write the same file.
type projection struct {
	volume check.At
	paths  check.Seen[string]
}

func validateProjected(volume check.At, projected *corev1.ProjectedVolumeSource) {
	validateMode(volume.Child("defaultMode"), projected.DefaultMode)
	p := projection{volume: volume}
	for i, source := range projected.Sources {
		at := volume.Child("sources").Index(i)
		if source.Secret != nil {
			p.validateKeys(at.Child("secret"), source.Secret.Name, source.Secret.Items)
		}
		if source.ConfigMap != nil {
			p.validateKeys(at.Child("configMap"), source.ConfigMap.Name, source.ConfigMap.Items)
		}
		if source.DownwardAPI != nil {
			for j := range source.DownwardAPI.Items {
				file := &source.DownwardAPI.Items[j]
				validateDownwardFile(at.Child("downwardAPI"), file)
				p.write(file.Path, file.Path)
			}
		}
		if source.ServiceAccountToken != nil {
			p.validateToken(at.Child("serviceAccountToken"), source.ServiceAccountToken)
		}
		if source.ClusterTrustBundle != nil {
			p.validateTrustBundle(at.Child("clusterTrustBundle"), source.ClusterTrustBundle)
		}
		if source.PodCertificate != nil {
			p.validateCertificate(at.Child("podCertificate"), source.PodCertificate)
		}
		if countTrue(source.Secret != nil, source.ConfigMap != nil, source.DownwardAPI != nil,
			source.ServiceAccountToken != nil, source.ClusterTrustBundle != nil, source.PodCertificate != nil) > 1 {
			at.Forbidden(onlyOneVolumeType + " per source")
		}
	}
}

func (p *projection) write(path, source string) {
	if path != "" && p.paths.Repeats(path) {
		p.volume.Invalid(source, "conflicting duplicate paths")
	}
}

func (p *projection) validateKeys(at check.At, name string, items []corev1.KeyToPath) {
	at.Child("name").Present(name)
	validateKeyFiles(at, nil, items)
	for _, item := range items {
		p.write(item.Path, name)
	}
}

func (p *projection) validateToken(at check.At, token *corev1.ServiceAccountTokenProjection) {
	switch seconds := token.ExpirationSeconds; {
	case seconds == nil:
	case *seconds < minTokenSeconds:
		at.Child("expirationSeconds").Invalid(*seconds, "may not specify a duration less than 10 minutes")
	case *seconds > maxTokenSeconds:
		at.Child("expirationSeconds").Invalid(*seconds, "may not specify a duration larger than 2^32 seconds")
	}
	validateFilePath(p.volume.Child("path"), token.Path)
}

func (p *projection) validateTrustBundle(at check.At, bundle *corev1.ClusterTrustBundleProjection) {
	switch {
	case bundle.Name != nil && bundle.SignerName != nil:
		at.Invalid(bundle, "only one of name and signerName may be used")
	case bundle.Name != nil:
		if *bundle.Name == "" {
			at.Child("name").Required("must be a valid object name")
		}
		at.Child("name").TrustBundleName(*bundle.Name)
		if bundle.LabelSelector != nil {
			at.Child("labelSelector").Invalid(bundle.LabelSelector, "labelSelector must be unset if name is specified")
		}
	case bundle.SignerName != nil:
		at.Child("signerName").SignerName(*bundle.SignerName)
		at.Child("labelSelector").LabelSelector(bundle.LabelSelector)
	default:
		at.Required("either name or signerName must be specified")
	}
	validateFilePath(at.Child("path"), bundle.Path)
	p.write(bundle.Path, bundle.Path)
}

func (p *projection) validateCertificate(at check.At, certificate *corev1.PodCertificateProjection) {
	at.Child("signerName").SignerName(certificate.SignerName)
	check.OneOf(at.Child("keyType"), certificate.KeyType, "RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519")
	shortest, longest := check.CertificateLifetimes(certificate.SignerName)
	switch at, seconds := at.Child("maxExpirationSeconds"), certificate.MaxExpirationSeconds; {
	case seconds == nil:
	case *seconds < shortest:
		at.Invalid(*seconds, fmt.Sprint("if provided, maxExpirationSeconds must be >= ", shortest))
	case *seconds > longest:
		at.Invalid(*seconds, fmt.Sprint("if provided, maxExpirationSeconds must be <= ", longest))
	}
	at.Child("userAnnotations").UserAnnotations(certificate.UserAnnotations)
	if certificate.CredentialBundlePath+certificate.KeyPath+certificate.CertificateChainPath == "" {
		at.Required("specify at least one of credentialBundlePath, keyPath, and certificateChainPath")
	}
	for _, file := range [...]struct{ field, path string }{
		{"credentialBundlePath", certificate.CredentialBundlePath},
		{"keyPath", certificate.KeyPath},
		{"certificateChainPath", certificate.CertificateChainPath},
	} {
		if file.path != "" {
			validateFilePath(at.Child(file.field), file.path)
			p.write(file.path, file.path)
		}
	}
}
