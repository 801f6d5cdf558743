package check

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/kube/release"
)

// Format checks a string with a function that lists its problems, and returns whether it has none.
func (at At) Format(value string, problems func(string) []string) bool {
	found := problems(value)
	for _, problem := range found {
		at.Invalid(value, problem)
	}
	return len(found) == 0
}

// DNSLabel checks an RFC 1123 label.
func (at At) DNSLabel(value string) bool {
	return len(value) <= content.DNS1123LabelMaxLength && isDNSWord(value) || at.Format(value, validation.IsDNS1123Label)
}

// DNSSubdomain checks an RFC 1123 subdomain.
func (at At) DNSSubdomain(value string) bool {
	return isSubdomain(value) || at.Format(value, validation.IsDNS1123Subdomain)
}

// QualifiedName checks a name with an optional domain, as label keys are.
func (at At) QualifiedName(value string) bool {
	return isQualifiedName(value) || at.Format(value, content.IsLabelKey)
}

// LabelValue checks the value of a label.
func (at At) LabelValue(value string) bool {
	return value == "" || isLabelWord(value) || at.Format(value, content.IsLabelValue)
}

// CSIDriverName checks the name of a CSI driver.
func (at At) CSIDriverName(name string) {
	if at.Present(name) {
		at.MaxBytes(name, 63)
		for _, problem := range validation.IsDNS1123Subdomain(strings.ToLower(name)) {
			at.Invalid(name, problem)
		}
	}
}

// SignerName checks the name of a signer of certificates.
func (at At) SignerName(name string) {
	if !at.Present(name) {
		return
	}
	domain, path, found := strings.Cut(name, "/")
	if !found || strings.Contains(path, "/") {
		at.Invalid(name, "must be a fully qualified domain and path of the form 'example.com/signer-name'")
		return
	}
	at.Add(validation.IsFullyQualifiedDomainName(at.Path(), domain)...)
	for word := range strings.SplitSeq(path, ".") {
		at.DNSSubdomain(word)
	}
}

// NameIsDNSSubdomain is the library's function of that name, with a fast path for a valid name.
func NameIsDNSSubdomain(name string, prefix bool) []string {
	if isSubdomain(name) || prefix && isSubdomain(name+"a") && strings.HasSuffix(name, "-") {
		return nil
	}
	return apivalidation.NameIsDNSSubdomain(name, prefix)
}

// The functions below are fast paths that accept valid names. For an invalid name, the callers fall back to the
// libraries' much slower regular expressions, which provide the error messages.

func isDNSWord(s string) bool {
	for i := range len(s) {
		if c := s[i]; !isLowerOrDigit(c) && (c != '-' || i == 0 || i == len(s)-1) {
			return false
		}
	}
	return s != ""
}

func isSubdomain(s string) bool {
	for word := range strings.SplitSeq(s, ".") {
		if !isDNSWord(word) {
			return false
		}
	}
	return len(s) <= content.DNS1123SubdomainMaxLength
}

func isLabelWord(s string) bool {
	for i := range len(s) {
		c := s[i]
		joins := (c == '-' || c == '_' || c == '.') && i > 0 && i < len(s)-1
		if !joins && !isLowerOrDigit(c) && (c < 'A' || c > 'Z') {
			return false
		}
	}
	return s != "" && len(s) <= content.LabelValueMaxLength
}

func isQualifiedName(s string) bool {
	if domain, name, found := strings.Cut(s, "/"); found {
		return isSubdomain(domain) && isLabelWord(name)
	}
	return isLabelWord(s)
}

func isLowerOrDigit(c byte) bool { return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' }

// ServiceName returns the rule for the name of a Service.
func ServiceName(rel release.Release) apivalidation.ValidateNameFunc {
	if rel.Enabled("RelaxedServiceNameValidation") {
		return apivalidation.NameIsDNSLabel
	}
	return apivalidation.NameIsDNS1035Label
}
