package podspec

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// The limits on dnsConfig and on hostnames.
const (
	maxNameservers     = 3
	maxSearchPaths     = 32
	maxSearchListChars = 2048
	maxHostnameLength  = 64
)

func (s *scope) validateNetwork(at check.At) {
	spec := s.spec
	if spec.HostNetwork {
		s.validateHostNetworkPorts(at.Child("containers"))
	}
	check.RequiredOneOf(at.Child("dnsPolicy"), spec.DNSPolicy,
		corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	validateDNSConfig(at.Child("dnsConfig"), spec.DNSConfig, spec.DNSPolicy)
	if spec.Hostname != "" {
		at.Child("hostname").DNSLabel(spec.Hostname)
	}
	if spec.Subdomain != "" {
		at.Child("subdomain").DNSLabel(spec.Subdomain)
	}
	if name := spec.HostnameOverride; name != nil {
		forbidIf(at, "hostnameOverride", is(spec.SetHostnameAsFQDN, true), "may not be specified when setHostnameAsFQDN is true")
		forbidIf(at, "hostnameOverride", spec.HostNetwork, "may not be specified when hostNetwork is true")
		at.Child("hostnameOverride").MaxBytes(*name, maxHostnameLength)
		at.Child("hostnameOverride").DNSSubdomain(*name)
	}
	for i, alias := range spec.HostAliases {
		at := at.Child("hostAliases").Index(i)
		at.Child("ip").LegacyIP(alias.IP)
		for j, name := range alias.Hostnames {
			at.Child("hostnames").Index(j).DNSSubdomain(name)
		}
	}
}

func (s *scope) validateHostNetworkPorts(list check.At) {
	for i := range s.spec.Containers {
		for j, port := range s.spec.Containers[i].Ports {
			// A template may omit hostPort, which is then defaulted in its Pods.
			if port.HostPort != port.ContainerPort && (s.pod != nil || port.HostPort != 0) {
				list.Index(i).Child("ports").Index(j).Child("hostPort").Invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
}

func validateDNSConfig(at check.At, config *corev1.PodDNSConfig, policy corev1.DNSPolicy) {
	switch {
	case config == nil && policy == corev1.DNSNone:
		at.Required("must provide `dnsConfig` when `dnsPolicy` is None")
		return
	case config == nil:
		return
	case len(config.Nameservers) == 0 && policy == corev1.DNSNone:
		at.Child("nameservers").Required("must provide at least one DNS nameserver when `dnsPolicy` is None")
		return
	case len(config.Nameservers) > maxNameservers:
		at.Child("nameservers").Invalid(config.Nameservers, fmt.Sprintf("must not have more than %d nameservers", maxNameservers))
	}
	for i, server := range config.Nameservers {
		at.Child("nameservers").Index(i).LegacyIP(server)
	}
	searches := at.Child("searches")
	if len(config.Searches) > maxSearchPaths {
		searches.Invalid(config.Searches, fmt.Sprintf("must not have more than %d search paths", maxSearchPaths))
	}
	if len(strings.Join(config.Searches, " ")) > maxSearchListChars {
		detail := fmt.Sprintf("must not have more than %d characters (including spaces) in the search list", maxSearchListChars)
		searches.Invalid(config.Searches, detail)
	}
	for i, search := range config.Searches {
		if search != "." {
			searches.Index(i).Format(strings.TrimSuffix(search, "."), validation.IsDNS1123SubdomainWithUnderscore)
		}
	}
	for i, option := range config.Options {
		if option.Name == "" {
			at.Child("options").Index(i).Required("must not be empty")
		}
	}
}
