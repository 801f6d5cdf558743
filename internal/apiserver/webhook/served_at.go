package webhook

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/warning"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/podscript"
)

// ResolveEndpoint returns the URL at which to call a webhook's Service. Where Kubernetes would fail too, it returns the same
// error.
func (w *Dialer) ResolveEndpoint(namespace, name string, port int32) (*url.URL, error) {
	svc, err := client.Get[*corev1.Service](context.Background(), w.services, namespace, name)
	if apierrors.IsNotFound(err) {
		err = apierrors.NewNotFound(corev1.Resource("service"), name)
	}
	if err != nil {
		return nil, err
	}
	address, err := addressOf(svc, port)
	if err == nil {
		return &url.URL{Scheme: "https", Host: address.String()}, nil
	}
	if !errors.Is(err, errNothingRuns) || svc.Spec.Type == corev1.ServiceTypeExternalName {
		return nil, err
	}
	switch simulated := w.IsSimulated(svc); {
	case simulated && w.simulation.AssumePodsWork:
		return &url.URL{Scheme: "https", Host: name + "." + namespace + assumedDomain}, nil
	case simulated:
		return nil, fmt.Errorf("%w; its Pods are simulated, and --assume-pods-work would let the request through", err)
	case w.dialService != nil:
		return &url.URL{Scheme: "https", Host: fmt.Sprintf("%s.%s.svc:%d", name, namespace, port)}, nil
	case w.simulation.AssumePodsWork:
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("no endpoints available for service %q", name))
	}
	return nil, fmt.Errorf("%w; Pods are simulated, and with --assume-pods-work a ready one would let the request through", err)
}

// serviceAt parses the NAME.NAMESPACE.svc:PORT address that ResolveEndpoint returns for a Service backed by running Pods.
// That name is never looked up in DNS.
func (w *Dialer) serviceAt(address string) (service types.NamespacedName, port int32, ok bool) {
	host, digits, _ := strings.Cut(address, ".svc:")
	service.Name, service.Namespace, ok = strings.Cut(host, ".")
	number, err := strconv.ParseUint(digits, 10, 16)
	return service, int32(number), ok && err == nil && w.dialService != nil
}

var errNothingRuns = errors.New("kinship: nothing runs behind the Service")

func addressOf(svc *corev1.Service, port int32) (none netip.AddrPort, err error) {
	external := svc.Spec.Type == corev1.ServiceTypeExternalName
	if svc.Spec.Type == corev1.ServiceTypeClusterIP && svc.Spec.ClusterIP == corev1.ClusterIPNone {
		return none, errors.New(`cannot route to service with ClusterIP "None"`)
	}
	if !external && !hasPort(svc, port) {
		return none, apierrors.NewServiceUnavailable(fmt.Sprintf("no service port %d found for service %q", port, svc.Name))
	}
	text, annotated := svc.Annotations[podscript.ServedAtAnnotation]
	if !annotated {
		address, err := parseLoopback(net.JoinHostPort(svc.Spec.ExternalName, strconv.Itoa(int(port))))
		if external && err == nil {
			return address, nil
		}
		// These names have been validated, so they need no shell quoting.
		return none, fmt.Errorf("%[4]w %[1]s/%[2]s: say which loopback address serves it, as in "+
			"`kubectl annotate service -n %[1]s %[2]s %[3]s=127.0.0.1:9443`",
			svc.Namespace, svc.Name, podscript.ServedAtAnnotation, errNothingRuns)
	}
	byPort, err := parseServedAt(text)
	if err != nil {
		return none, unusable(svc, err)
	}
	for _, key := range []int32{port, anyPort} {
		if address, ok := byPort[key]; ok {
			return address, nil
		}
	}
	return none, unusable(svc, fmt.Errorf("it has no address for port %d", port))
}

func hasPort(svc *corev1.Service, port int32) bool {
	return slices.ContainsFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
}

func unusable(svc *corev1.Service, cause error) error {
	return fmt.Errorf("kinship: the annotation %s of the Service %s/%s cannot be used: %w",
		podscript.ServedAtAnnotation, svc.Namespace, svc.Name, cause)
}

const anyPort = 0

func parseServedAt(text string) (map[int32]netip.AddrPort, error) {
	byPort := map[int32]netip.AddrPort{}
	for entry := range strings.SplitSeq(text, ",") {
		port := int32(anyPort)
		if before, after, named := strings.Cut(entry, "="); named {
			number, err := strconv.ParseUint(strings.TrimSpace(before), 10, 16)
			if err != nil || number == 0 {
				return nil, fmt.Errorf("%q is not a port number", strings.TrimSpace(before))
			}
			port, entry = int32(number), after
		}
		address, err := parseLoopback(strings.TrimSpace(entry))
		if err != nil {
			return nil, err
		}
		if _, repeated := byPort[port]; repeated {
			return nil, errors.New("it gives a port two addresses")
		}
		byPort[port] = address
	}
	return byPort, nil
}

// parseLoopback parses a loopback address and port. It does no DNS lookup, not even for localhost.
func parseLoopback(text string) (netip.AddrPort, error) {
	literal := text
	if port, ok := strings.CutPrefix(text, "localhost:"); ok {
		literal = "127.0.0.1:" + port
	}
	address, err := netip.ParseAddrPort(literal)
	if err != nil || !address.Addr().IsLoopback() || address.Addr().Zone() != "" || address.Port() == 0 {
		return netip.AddrPort{}, fmt.Errorf("%q is not a loopback address and port, such as 127.0.0.1:9443", text)
	}
	return address, nil
}

// WarnAboutServedAt warns the client that writes a Service if its served-at annotation would make webhook calls fail.
func WarnAboutServedAt(ctx context.Context, svc *corev1.Service) {
	text, annotated := svc.Annotations[podscript.ServedAtAnnotation]
	if !annotated {
		return
	}
	byPort, err := parseServedAt(text)
	for port := range byPort {
		if port != anyPort && svc.Spec.Type != corev1.ServiceTypeExternalName && !hasPort(svc, port) {
			err = fmt.Errorf("the Service has no port %d", port)
		}
	}
	if err != nil {
		warning.AddWarning(ctx, "", unusable(svc, err).Error())
	}
}
