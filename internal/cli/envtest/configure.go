package envtest

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kinship.dev/kinship/internal/apiserver/admission"
	"kinship.dev/kinship/internal/controlplane"
)

const (
	ignoreVariable = "KINSHIP_IGNORE_FLAGS"
	// podRemovalGap stands for the etcd transaction between a Pod's two last watch events. It is longer than one,
	// because the quick writes before it leave an operator more queued work to get through.
	podRemovalGap = 25 * time.Millisecond
)

// settings turns kube-apiserver's flags into a cluster's configuration, taking each from args as it is read.
type settings struct {
	controlplane.Config
	args arguments
	// ignored has the flags that are listed in KINSHIP_IGNORE_FLAGS.
	ignored []string
	errs    []error
}

// configure returns, even with an error, as much of the configuration as it could read. Defaults are
// kube-apiserver's, except that the server keeps to loopback. dir is the folder that holds the binaries.
func configure(args arguments, getenv func(string) string, dir string) (controlplane.Config, error) {
	s := &settings{Config: controlplane.DefaultConfig(), args: args}
	for _, name := range splitList(getenv(ignoreVariable)) {
		s.ignored = append(s.ignored, strings.TrimLeft(name, "-"))
	}
	s.Tuning.PodRemovalGap = podRemovalGap
	controllers, err := chooseControllers(getenv, dir)
	s.Controllers, s.errs = controllers, append(s.errs, err)
	binaries, err := chooseRelease(getenv, dir)
	s.errs = append(s.errs, err)
	s.readRelease(binaries)
	s.readServing()
	s.readIdentities()
	s.readAuthorization()
	s.readAdmission()
	s.readServices()
	s.checkOtherFlags()
	return s.Config, errors.Join(s.errs...)
}

func (s *settings) fail(format string, values ...any) {
	s.errs = append(s.errs, fmt.Errorf(format, values...))
}

// refuse rejects a flag whose absence could change a test's result.
func (s *settings) refuse(flag, value string) {
	if !slices.Contains(s.ignored, flag) {
		s.fail("--%s=%s is not supported (%s=%s runs without it)", flag, value, ignoreVariable, flag)
	}
}

// warn accepts a flag that has no effect here, and whose absence most tests do not notice.
func (s *settings) warn(flag, value, consequence string) {
	if !slices.Contains(s.ignored, flag) {
		// An HTTP header may not contain control characters.
		given := strconv.Quote("--" + flag + "=" + value)
		s.Tuning.Warnings = append(s.Tuning.Warnings,
			fmt.Sprintf("kinship: %s is not honoured: %s (%s=%s hides this)", given[1:len(given)-1], consequence, ignoreVariable, flag))
	}
}

func (s *settings) readServing() {
	host, port := s.args.take("bind-address", "127.0.0.1"), s.args.take("secure-port", "6443")
	s.Listen = ""
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		s.fail("--secure-port: %q is not a number from 1 to 65535", port)
	} else if _, err := netip.ParseAddr(host); err != nil && host != "localhost" {
		s.fail("--bind-address: %q is not an IP address", host)
	} else {
		s.Listen = net.JoinHostPort(host, port)
	}

	dir, a := s.args.take("cert-dir", ""), &s.Authentication
	certificate, key := s.args.take("tls-cert-file", ""), s.args.take("tls-private-key-file", "")
	switch {
	case certificate != "" && key != "":
		a.ServingCertificate, a.ServingKey = s.read("tls-cert-file", certificate), s.read("tls-private-key-file", key)
	case certificate == "" && key == "" && dir != "":
		a.ServingCertificate = s.read("cert-dir", filepath.Join(dir, "apiserver.crt"))
		a.ServingKey = s.read("cert-dir", filepath.Join(dir, "apiserver.key"))
	default:
		s.fail("give either --cert-dir, or both --tls-cert-file and --tls-private-key-file")
	}
}

func (s *settings) readIdentities() {
	a := &s.Authentication
	a.ClientCA = s.read("client-ca-file", s.args.take("client-ca-file", ""))
	a.TokenSigningKey = s.read("service-account-signing-key-file", s.args.take("service-account-signing-key-file", ""))
	for _, path := range s.args.takeAll("service-account-key-file") {
		a.TokenKeys = append(a.TokenKeys, s.read("service-account-key-file", path))
	}
	a.Issuers, a.Audiences = s.args.takeAll("service-account-issuer"), s.args.takeList("api-audiences")
}

// read returns the content of a flag's file, or nil if it names none.
func (s *settings) read(flag, path string) []byte {
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		s.fail("--%s: %w", flag, err)
	} else if len(content) == 0 {
		s.fail("--%s: %s is empty", flag, path)
	}
	return content
}

func (s *settings) readAuthorization() {
	const flag = "authorization-mode"
	modes := s.args.takeList(flag)
	s.Authorization.AllowAll = len(modes) == 0 || slices.Contains(modes, "AlwaysAllow")
	for _, mode := range modes {
		switch {
		case mode == "RBAC" || mode == "AlwaysAllow":
		case mode == "Node" && len(modes) > 1:
			s.warn(flag, mode, "a node may do only what RBAC allows it")
		default:
			s.refuse(flag, mode)
		}
	}
}

var (
	// alwaysInForce has the admission plugins whose effect every cluster has.
	alwaysInForce = []string{"NamespaceLifecycle", "NamespaceExists", "AlwaysAdmit"}
	// absentPlugins has kube-apiserver's admission plugins that Kinship does not implement.
	absentPlugins = []string{
		"AlwaysDeny", "AlwaysPullImages", "DenyServiceExternalIPs", "EventRateLimit", "ExtendedResourceToleration",
		"ImagePolicyWebhook", "LimitPodHardAntiAffinityTopology", "NamespaceAutoProvision", "NodeRestriction",
		"PodNodeSelector", "PodTolerationRestriction", "PodTopologyLabels",
	}
)

func (s *settings) readAdmission() {
	const enable, disable = "enable-admission-plugins", "disable-admission-plugins"
	on, off := s.args.takeList(enable), s.args.takeList(disable)
	// A usual cluster ties this plugin to its controller.
	s.AdmissionPlugins = []string{"ServiceAccount"}
	for _, name := range on {
		switch {
		case slices.Contains(off, name):
			s.fail("%s is in both --%s and --%s", name, enable, disable)
		case slices.Contains(admission.Names(), name):
			s.AdmissionPlugins = append(s.AdmissionPlugins, name)
		case !slices.Contains(alwaysInForce, name):
			s.refuse(enable, name)
		}
	}
	for _, name := range off {
		switch {
		case slices.Contains(admission.Names(), name):
			s.AdmissionPlugins = append(s.AdmissionPlugins, "-"+name)
		case name == "NamespaceLifecycle" || !slices.Contains(alwaysInForce, name) && !slices.Contains(absentPlugins, name):
			s.refuse(disable, name)
		}
	}

	given := s.args.take("allow-privileged", "false")
	allowed, err := strconv.ParseBool(given)
	if err != nil {
		s.fail("--allow-privileged: %q is neither true nor false", given)
	}
	s.Tuning.RefusePrivileged = !allowed
}

func (s *settings) readServices() {
	const addresses, ports = "service-cluster-ip-range", "service-node-port-range"
	ranges := &s.Tuning.Services
	for _, given := range splitList(s.args.take(addresses, "")) {
		switch prefix, err := netip.ParsePrefix(given); {
		case err != nil:
			s.fail("--%s: %q is not of the form 10.0.0.0/24", addresses, given)
		case !prefix.Addr().Is4() || ranges.Addresses.IsValid():
			s.refuse(addresses, given)
		case prefix.Bits() > 29:
			s.fail("--%s: %s has fewer than 8 addresses", addresses, given)
		default:
			ranges.Addresses = prefix.Masked()
		}
	}
	ranges.Addresses = cmp.Or(ranges.Addresses, netip.MustParsePrefix("10.0.0.0/24"))
	if err := ranges.NodePorts.Set(s.args.take(ports, "")); err != nil {
		s.fail("--%s: %w", ports, err)
	}
}
