package check

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
)

// strictAddresses is false in a validator that has no release, such as the one that runs before an address is allocated.
func (at At) strictAddresses() bool {
	return at.release != nil && at.release.Enabled("StrictIPCIDRValidation")
}

// LegacyIP checks an address in a field that once tolerated ambiguous forms, such as leading zeros.
func (at At) LegacyIP(value string) bool {
	errs := validation.IsValidIPForLegacyField(at.path, value, at.strictAddresses(), nil)
	at.Ratcheted().Add(errs...)
	return len(errs) == 0
}

// LegacyCIDR is LegacyIP for a range of addresses.
func (at At) LegacyCIDR(value string) bool {
	errs := validation.IsValidCIDRForLegacyField(at.path, value, at.strictAddresses(), nil)
	at.Ratcheted().Add(errs...)
	return len(errs) == 0
}

// EndpointIP checks an address to which other hosts can send traffic.
func (at At) EndpointIP(value string) {
	if !at.LegacyIP(value) {
		return
	}
	switch ip := netutils.ParseIPSloppy(value); {
	case ip.IsUnspecified():
		at.Invalid(value, "may not be unspecified ("+value+")")
	case ip.IsLoopback():
		at.Invalid(value, "may not be in the loopback range (127.0.0.0/8, ::1/128)")
	case ip.IsLinkLocalUnicast():
		at.Invalid(value, "may not be in the link-local range (169.254.0.0/16, fe80::/10)")
	case ip.IsLinkLocalMulticast():
		at.Invalid(value, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)")
	}
}

// HostNotIP checks a DNS name that must not be an address.
func (at At) HostNotIP(value string) {
	at.DNSSubdomain(value)
	at.NotIP(value)
}

// NotIP refuses an address where a DNS name belongs.
func (at At) NotIP(value string) {
	if netutils.ParseIPSloppy(value) != nil {
		at.Invalid(value, "must be a DNS name, not an IP address")
	}
}

// IPProtocol checks the protocol of a port.
func (at At) IPProtocol(protocol corev1.Protocol) {
	RequiredOneOf(at, protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

// WarnIP returns the warnings about an address that LegacyIP has accepted. The path is built only if there are any.
func WarnIP(address, pathFormat string, indexes ...any) []string {
	if parsed, err := netip.ParseAddr(address); address == "" || err == nil && parsed.Is4() {
		return nil
	}
	return validation.GetWarningsForIP(field.NewPath(fmt.Sprintf(pathFormat, indexes...)), address)
}
