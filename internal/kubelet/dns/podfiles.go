package dns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/network"
)

// Limits that the kubelet applies.
const (
	maxLabel          = 63
	maxKernelHostname = 64
	maxNameServers    = 3
	maxSearches       = 32
)

// namesOf returns a Pod's short hostname, and its fully qualified name if it has a subdomain.
func namesOf(pod *corev1.Pod) (short, full string) {
	if override := ptr.Deref(pod.Spec.HostnameOverride, ""); override != "" {
		return override, ""
	}
	short = cmp.Or(pod.Spec.Hostname, pod.Name)
	short = strings.TrimRight(short[:min(len(short), maxLabel)], "-.")
	if pod.Spec.Subdomain != "" {
		full = strings.Join([]string{short, pod.Spec.Subdomain, pod.Namespace, "svc", domain}, ".")
	}
	return short, full
}

// Hostname returns the name that the kernel reports in a Pod.
func Hostname(pod *corev1.Pod) (string, error) {
	short, full := namesOf(pod)
	switch {
	case full == "" || !ptr.Deref(pod.Spec.SetHostnameAsFQDN, false):
		return short, nil
	case len(full) > maxKernelHostname:
		return "", fmt.Errorf("failed to construct FQDN from pod hostname and cluster domain, FQDN %s is too long "+
			"(%d characters is the max, %d characters requested)", full, maxKernelHostname, len(full))
	}
	return full, nil
}

// Hosts returns a Pod's /etc/hosts, line for line as the kubelet writes it.
func Hosts(pod *corev1.Pod) string {
	lines := []string{
		"# Kubernetes-managed hosts file.", "127.0.0.1\tlocalhost", "::1\tlocalhost ip6-localhost ip6-loopback",
		"fe00::0\tip6-localnet", "fe00::0\tip6-mcastprefix", "fe00::1\tip6-allnodes", "fe00::2\tip6-allrouters",
	}
	names, full := namesOf(pod)
	if full != "" {
		names = full + "\t" + names
	}
	lines = append(lines, pod.Status.PodIP+"\t"+names)
	if len(pod.Spec.HostAliases) > 0 {
		lines = append(lines, "", "# Entries added by HostAliases.")
	}
	for _, alias := range pod.Spec.HostAliases {
		lines = append(lines, alias.IP+"\t"+strings.Join(alias.Hostnames, "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// ResolvConf returns a Pod's /etc/resolv.conf, given its node's search domains.
func ResolvConf(pod *corev1.Pod, nodeSearches []string) string {
	config := configFor(pod, nodeSearches)
	if own := pod.Spec.DNSConfig; own != nil {
		config.Nameservers = slices.Concat(config.Nameservers, own.Nameservers)
		config.Searches = slices.Concat(config.Searches, own.Searches)
		for _, option := range own.Options {
			config.Options = slices.DeleteFunc(config.Options, func(o corev1.PodDNSConfigOption) bool { return o.Name == option.Name })
			config.Options = append(config.Options, option)
		}
	}
	var text strings.Builder
	if searches := firstDistinct(config.Searches, maxSearches); len(searches) > 0 {
		text.WriteString("search " + strings.Join(searches, " ") + "\n")
	}
	for _, server := range firstDistinct(config.Nameservers, maxNameServers) {
		text.WriteString("nameserver " + server + "\n")
	}
	var options []string
	for _, option := range config.Options {
		options = append(options, strings.TrimSuffix(option.Name+":"+ptr.Deref(option.Value, ""), ":"))
	}
	if len(options) > 0 {
		text.WriteString("options " + strings.Join(options, " ") + "\n")
	}
	return text.String()
}

// configFor returns what a Pod's dnsPolicy gives it.
func configFor(pod *corev1.Pod, nodeSearches []string) corev1.PodDNSConfig {
	switch pod.Spec.DNSPolicy {
	case corev1.DNSNone:
		return corev1.PodDNSConfig{}
	case corev1.DNSDefault:
		// The host's own name server may be on its loopback, so a forwarder at the gateway stands in for it.
		return corev1.PodDNSConfig{Nameservers: []string{network.Gateway.String()}, Searches: nodeSearches}
	}
	return corev1.PodDNSConfig{
		Nameservers: []string{network.ClusterDNS.String()},
		Searches:    append([]string{pod.Namespace + ".svc." + domain, "svc." + domain, domain}, nodeSearches...),
		Options:     []corev1.PodDNSConfigOption{{Name: "ndots", Value: ptr.To("5")}},
	}
}

func firstDistinct(values []string, limit int) (distinct []string) {
	for _, value := range values {
		if len(distinct) < limit && !slices.Contains(distinct, value) {
			distinct = append(distinct, value)
		}
	}
	return distinct
}
