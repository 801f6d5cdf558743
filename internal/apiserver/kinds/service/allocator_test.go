package service

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

func nodePortService(name, ip string, nodePort int32) service {
	svc := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, ClusterIP: ip, Ports: []corev1.ServicePort{{Port: 80, NodePort: nodePort}},
		},
	}
	setDefaults(svc)
	return svc
}

func write(t *testing.T, a *Allocator, svc, old service, dryRun, committed bool) {
	t.Helper()
	reservation, err := a.Begin(svc, old, dryRun)
	if err != nil {
		t.Errorf("write %s: %v", svc.Name, err)
		return
	}
	if committed && !dryRun {
		a.Observe(old, svc)
	}
	reservation.End()
}

func isFree(a *Allocator, ip string, nodePort int32) bool {
	reservation, err := a.Begin(nodePortService("probe", ip, nodePort), nil, false)
	if err == nil {
		reservation.End()
	}
	return err == nil
}

func TestOnlyStoredCreatesHoldAnything(t *testing.T) {
	for _, c := range []struct{ dryRun, committed, free bool }{{false, true, false}, {false, false, true}, {true, true, true}} {
		a := NewAllocator(Ranges{})
		write(t, a, nodePortService("a", "10.96.0.9", 30009), nil, c.dryRun, c.committed)
		if ip, port := isFree(a, "10.96.0.9", 0), isFree(a, "", 30009); ip != c.free || port != c.free {
			t.Errorf("%+v: address free: %t, port free: %t", c, ip, port)
		}
	}
}

func TestUpdateFreesOneOfTwoPorts(t *testing.T) {
	for _, committed := range []bool{true, false} {
		a, old := NewAllocator(Ranges{}), nodePortService("a", "", 30001)
		write(t, a, old, nil, false, true)
		write(t, a, nodePortService("a", "", 30002), old, false, committed)
		if isFree(a, "", 30001) != committed || isFree(a, "", 30002) == committed || isFree(a, old.Spec.ClusterIP, 0) {
			t.Errorf("committed: %t, but the allocator holds %v and %v", committed, a.ports.stored, a.hosts.stored)
		}
	}
}

func TestRefusalTakesNothing(t *testing.T) {
	a := NewAllocator(Ranges{})
	if _, err := a.Begin(nodePortService("a", "10.96.0.9", 80), nil, false); err == nil || !isFree(a, "10.96.0.9", 0) {
		t.Errorf("after the error %v, the allocator holds %v", err, a.hosts.pending)
	}
}

func TestAReservationIsLostToAnotherReplicasService(t *testing.T) {
	a := NewAllocator(Ranges{})
	reservation, err := a.Begin(nodePortService("a", "10.96.0.9", 30009), nil, false)
	if err != nil || reservation.Lost() {
		t.Fatalf("a new reservation: error %v, lost %t", err, reservation.Lost())
	}
	if a.Observe(nil, nodePortService("b", "10.96.0.10", 30009)); !reservation.Lost() {
		t.Error("the reservation stands, though b has its port")
	}
	if reservation.End(); !isFree(a, "10.96.0.9", 0) || isFree(a, "", 30009) {
		t.Error("its end must free the address, and leave b the port")
	}
}

func TestAPIServerAddressIsReserved(t *testing.T) {
	a, svc := NewAllocator(Ranges{}), nodePortService("kubernetes", "", 0)
	if isFree(a, "10.96.0.1", 0) {
		t.Error("another Service can take the address")
	}
	if write(t, a, svc, nil, false, true); svc.Spec.ClusterIP != "10.96.0.1" {
		t.Errorf("default/kubernetes got %s", svc.Spec.ClusterIP)
	}
}

func TestConcurrentCreatesUseEveryPortOnce(t *testing.T) {
	a, services := NewAllocator(Ranges{}), make([]service, 2768)
	var wg sync.WaitGroup
	for i := range services {
		services[i] = nodePortService(fmt.Sprint("s", i), "", 0)
		wg.Go(func() { write(t, a, services[i], nil, false, true) })
	}
	wg.Wait()
	ips, ports := map[string]bool{}, map[int32]bool{}
	for _, svc := range services {
		ips[svc.Spec.ClusterIP], ports[svc.Spec.Ports[0].NodePort] = true, true
	}
	if len(ips) != len(services) || len(ports) != len(services) {
		t.Errorf("%d Services have %d addresses and %d ports", len(services), len(ips), len(ports))
	}
	if _, err := a.Begin(nodePortService("late", "", 0), nil, false); err == nil || !strings.Contains(err.Error(), "range is full") {
		t.Errorf("one Service more: %v", err)
	}
}

func TestARangeOfAnySizeIsUsedToItsEnds(t *testing.T) {
	for _, c := range []struct{ network, server, last, beyond string }{
		{"192.168.7.8/29", "192.168.7.9", "192.168.7.14", "192.168.7.15"},
		{"10.0.0.0/24", "10.0.0.1", "10.0.0.254", "10.0.0.255"},
		{"10.96.0.0/12", "10.96.0.1", "10.111.255.254", "10.112.0.1"},
		{"128.0.0.0/1", "128.0.0.1", "255.255.255.254", "127.255.255.254"},
	} {
		network := netip.MustParsePrefix(c.network)
		a, server, other := NewAllocator(Ranges{Addresses: network}), nodePortService("kubernetes", "", 0), nodePortService("a", "", 0)
		if isFree(a, c.server, 0) || !isFree(a, c.last, 0) || isFree(a, c.beyond, 0) {
			t.Errorf("%s: only %s should be free, of it, %s and %s", network, c.last, c.server, c.beyond)
		}
		write(t, a, server, nil, false, true)
		write(t, a, other, nil, false, true)
		if server.Spec.ClusterIP != c.server || !network.Contains(netip.MustParseAddr(other.Spec.ClusterIP)) {
			t.Errorf("%s gave %s and %s", network, server.Spec.ClusterIP, other.Spec.ClusterIP)
		}
		if a.Observe(server, nil); isFree(a, c.server, 0) {
			t.Errorf("%s: deleting default/kubernetes freed its address", network)
		}
	}
}

func TestSmallRangesFillUp(t *testing.T) {
	for want, ranges := range map[string]Ranges{
		"serviceIP: range is full": {Addresses: netip.MustParsePrefix("10.0.0.0/29")},
		"nodePort: range is full":  {NodePorts: utilnet.PortRange{Base: 80, Size: 5}},
	} {
		a := NewAllocator(ranges)
		for i := range 5 {
			write(t, a, nodePortService(fmt.Sprint("s", i), "", 0), nil, false, true)
		}
		if _, err := a.Begin(nodePortService("late", "", 0), nil, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("a sixth Service got %v, want %q", err, want)
		}
	}
}
