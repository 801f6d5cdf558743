package service

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/kube/clusterips"
)

// Ranges configures the ClusterIP and NodePort ranges. A zero field means the default: 10.96.0.0/16, or 30000-32767.
type Ranges struct {
	// Addresses is the default ServiceCIDR: an IPv4 network of at least 8 addresses.
	Addresses netip.Prefix
	NodePorts utilnet.PortRange
}

// Network returns the default ServiceCIDR's network.
func (r Ranges) Network() netip.Prefix {
	return cmp.Or(r.Addresses, netip.MustParsePrefix("10.96.0.0/16")).Masked()
}

// Allocator allocates one cluster's ClusterIPs and NodePorts. It is safe for concurrent use.
type Allocator struct {
	mu sync.Mutex
	// hosts holds ClusterIPs as integers.
	hosts, ports pool
	// cidrs has the hosts of each ServiceCIDR that is open to new Services, by its name.
	cidrs map[string]span
	// apiServer is the first host of the default ServiceCIDR, which is reserved for the Service default/kubernetes.
	apiServer int64
}

// NewAllocator returns an allocator with nothing allocated, and with the default ServiceCIDR.
func NewAllocator(ranges Ranges) *Allocator {
	hosts, ports := hostsOf(ranges.Network()), cmp.Or(ranges.NodePorts, utilnet.PortRange{Base: 30000, Size: 2768})
	a := &Allocator{
		hosts: newPool(hosts), cidrs: map[string]span{clusterips.DefaultName: hosts}, apiServer: hosts.first,
		ports: newPool(newSpan(int64(max(ports.Base, 1)), int64(ports.Base+ports.Size-1), 32, 128)),
	}
	a.hosts.count(a.apiServer, +1)
	return a
}

// hostsOf returns an IPv4 network's addresses, without its first and last.
func hostsOf(network netip.Prefix) span {
	base, size := hostOf(network.Masked().Addr().String()), int64(1)<<(32-network.Bits())
	return newSpan(base+1, base+size-2, 16, 256)
}

// ObserveCIDR tells the allocator that a ServiceCIDR was stored or deleted. One with no IPv4 network changes nothing.
func (a *Allocator) ObserveCIDR(cidr *networkingv1.ServiceCIDR, deleted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, text := range cidr.Spec.CIDRs {
		switch network, _ := netip.ParsePrefix(text); {
		case !network.Addr().Is4():
		case !deleted && clusterips.IsOpen(cidr):
			a.cidrs[cidr.Name] = hostsOf(network)
		default:
			delete(a.cidrs, cidr.Name)
		}
	}
	a.hosts.spans = slices.Collect(maps.Values(a.cidrs))
}

// ObserveAddress tells the allocator that the IPAddress of that name was stored or deleted.
func (a *Allocator) ObserveAddress(name string, deleted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if deleted {
		delete(a.hosts.recorded, hostOf(name))
	} else {
		a.hosts.recorded[hostOf(name)] = true
	}
}

// Begin fills in the IP families, ClusterIP and NodePorts of a defaulted Service that is about to be prepared and validated.
// On create, old is nil. Any error is an API error. On success the caller must call End on the Reservation;
// if the write was stored, it must call Observe first.
func (a *Allocator) Begin(svc, old *corev1.Service, dryRun bool) (Reservation, error) {
	if err := resolveFamilies(svc, old); err != nil {
		return Reservation{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	r := &request{Allocator: a, svc: svc, had: a.allocations(old), dryRun: dryRun}
	err := r.takeAddress(old)
	if err == nil {
		err = r.takePorts(old)
	}
	if err != nil || dryRun {
		free(r.taken)
		return Reservation{}, err
	}
	return Reservation{a, r.taken}, nil
}

// Observe tells the allocator that a stored Service has changed. Either may be nil.
func (a *Allocator) Observe(before, after *corev1.Service) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, h := range a.allocations(before) {
		h.pool.count(h.number, -1)
	}
	for _, h := range a.allocations(after) {
		h.pool.count(h.number, +1)
	}
}

// CompleteAddresses gives a Service what was allocated to old, which may be nil, and makes clusterIPs agree with clusterIP.
// Validation expects that.
func CompleteAddresses(svc, old *corev1.Service) {
	if old != nil {
		inheritAllocated(svc, old)
	}
	if svc.Spec.ClusterIP != "" && len(svc.Spec.ClusterIPs) == 0 {
		svc.Spec.ClusterIPs = []string{svc.Spec.ClusterIP}
	}
}

func resolveFamilies(svc, old service) error {
	CompleteAddresses(svc, old)
	if isExternalName(svc) {
		return nil
	}
	defaultFamilyPolicy(svc, old)
	if errs := check.Run(field.NewPath("spec"), func(at check.At) { validateFamilies(at, svc, old) }); errs != nil {
		return invalid(svc, errs...)
	}
	defaultFamilies(svc)
	return nil
}

// An allocation is one ClusterIP or NodePort.
type allocation struct {
	pool   *pool
	number int64
}

func (a *Allocator) allocations(svc service) []allocation {
	if svc == nil || isExternalName(svc) {
		return nil
	}
	all := []allocation{{&a.hosts, hostOf(svc.Spec.ClusterIP)}}
	if hasNodePorts(svc) {
		for _, port := range svc.Spec.Ports {
			all = append(all, allocation{&a.ports, int64(port.NodePort)})
		}
	}
	if hasHealthCheck(svc) {
		all = append(all, allocation{&a.ports, int64(svc.Spec.HealthCheckNodePort)})
	}
	return slices.DeleteFunc(all, func(h allocation) bool { return h.number == 0 })
}

// hostOf returns an IPv4 address as a number, and anything else as 0.
func hostOf(address string) int64 {
	ip := netutils.ParseIPSloppy(address).To4()
	if ip == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint32(ip))
}

func addressOf(host int64) string {
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(host)))).String()
}

// request tracks the allocations of one write. Its methods run with the allocator's lock held.
type request struct {
	*Allocator
	svc        service
	had, taken []allocation
	dryRun     bool
}

// take allocates the wanted number, or any free number if wanted is 0.
func (r *request) take(from *pool, wanted int64) (number int64, err error) {
	number = wanted
	if wanted == 0 {
		number, err = from.takeAny()
	} else {
		err = from.take(wanted)
	}
	// Kubernetes checks a node port's range only as it stores the port, which a dry run never does.
	if r.dryRun && errors.Is(err, errOutOfRange) {
		if slices.Contains(r.taken, allocation{from, number}) {
			return number, errTaken
		}
		err = nil
	}
	if err == nil {
		r.taken = append(r.taken, allocation{from, number})
	}
	return number, err
}

func (r *request) takeAddress(old service) error {
	spec := &r.svc.Spec
	// Validation refuses an update that changes the address.
	if isExternalName(r.svc) || isHeadless(r.svc) || old != nil && !isExternalName(old) {
		return nil
	}
	refuse := func(why string) error {
		return invalid(r.svc, field.Invalid(field.NewPath("spec", "clusterIPs"), spec.ClusterIPs,
			fmt.Sprintf("failed to allocate IP %s: %s", spec.ClusterIP, why)))
	}
	switch wanted := hostOf(spec.ClusterIP); {
	case clusterips.IsAPIServer(r.svc) && (spec.ClusterIP == "" || wanted == r.apiServer):
		spec.ClusterIP = addressOf(r.apiServer)
	case spec.ClusterIP == "":
		host, err := r.take(&r.hosts, 0)
		if err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP: %w", err))
		}
		spec.ClusterIP = addressOf(host)
	case !r.hosts.contains(wanted):
		return refuse("the provided network does not match the current range")
	case r.dryRun: // Kubernetes detects a taken address only when it stores it, which a dry run never does.
	default:
		if _, err := r.take(&r.hosts, wanted); err != nil {
			return refuse("provided IP is already allocated")
		}
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
	return nil
}

func (r *request) takePorts(old service) error {
	if !hasNodePorts(r.svc) {
		return nil
	}
	spec := &r.svc.Spec
	for i := range spec.Ports {
		if err := r.takeNodePort(i, old == nil); err != nil {
			return err
		}
		port := spec.Ports[i]
		repeats := func(p corev1.ServicePort) bool { return p.NodePort == port.NodePort && p.Protocol == port.Protocol }
		if old != nil && port.NodePort != 0 && slices.ContainsFunc(spec.Ports[:i], repeats) {
			message := fmt.Sprintf("duplicate nodePort: {%s %d}", port.Protocol, port.NodePort)
			return &apierrors.StatusError{ErrStatus: metav1.Status{
				Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: message,
			}}
		}
	}
	if !hasHealthCheck(r.svc) || old != nil && hasHealthCheck(old) {
		return nil
	}
	number, err := r.take(&r.ports, int64(spec.HealthCheckNodePort))
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("failed to allocate requested HealthCheck NodePort %d: %s", number, r.explain(err)))
	}
	spec.HealthCheckNodePort = int32(number)
	return nil
}

// takeNodePort allocates the NodePort of the i-th port. On create, only ports with the same port number may share a NodePort,
// and they do so by default. On update, any ports of different protocols may share one.
func (r *request) takeNodePort(i int, creating bool) error {
	ports := r.svc.Spec.Ports
	port := &ports[i]
	if port.NodePort == 0 && !getsNodePorts(r.svc) {
		return nil
	}
	if creating {
		twin := slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Port == port.Port && p.NodePort != 0 })
		if twin >= 0 && port.NodePort == 0 {
			port.NodePort = ports[twin].NodePort
		}
		if twin >= 0 && twin < i && port.NodePort == ports[twin].NodePort {
			return nil
		}
	} else if h := (allocation{&r.ports, int64(port.NodePort)}); slices.Contains(r.had, h) || slices.Contains(r.taken, h) {
		return nil
	}
	number, err := r.take(&r.ports, int64(port.NodePort))
	switch {
	case errors.Is(err, errFull):
		return apierrors.NewInternalError(fmt.Errorf("failed to allocate a nodePort: %w", err))
	case err != nil:
		return invalid(r.svc, field.Invalid(field.NewPath("spec", "ports").Index(i).Child("nodePort"), number, r.explain(err)))
	}
	port.NodePort = int32(number)
	return nil
}

// explain returns Kubernetes' message for a NodePort that could not be allocated.
func (r *request) explain(err error) string {
	switch {
	case errors.Is(err, errOutOfRange):
		return fmt.Sprintf("provided port %v. The range of valid ports is %d-%d", err, r.ports.spans[0].first, r.ports.spans[0].last)
	case errors.Is(err, errTaken):
		return "provided port " + err.Error()
	}
	return err.Error()
}

func invalid(svc service, errs ...*field.Error) error {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, svc.Name, errs)
}
