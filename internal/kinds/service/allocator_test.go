package service

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func nodePortService(name, ip string, nodePort int32) service {
	svc := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, ClusterIP: ip, Ports: []corev1.ServicePort{{Port: 80, NodePort: nodePort}}},
	}
	setDefaults(svc)
	return svc
}

func write(t *testing.T, a *Allocator, svc, old service, dryRun, committed bool) {
	t.Helper()
	finish, err := a.Begin(svc, old, dryRun)
	if err != nil {
		t.Errorf("write %s: %v", svc.Name, err)
		return
	}
	finish(committed)
}

func isFree(a *Allocator, ip string, nodePort int32) bool {
	_, err := a.Begin(nodePortService("probe", ip, nodePort), nil, true)
	return err == nil
}

func TestOnlyStoredCreatesHoldAnything(t *testing.T) {
	for _, c := range []struct{ dryRun, committed, free bool }{{false, true, false}, {false, false, true}, {true, true, true}} {
		a := NewAllocator()
		write(t, a, nodePortService("a", "10.96.0.9", 30009), nil, c.dryRun, c.committed)
		if ip, port := isFree(a, "10.96.0.9", 0), isFree(a, "", 30009); ip != c.free || port != c.free {
			t.Errorf("%+v: address free: %t, port free: %t", c, ip, port)
		}
	}
}

func TestUpdateFreesOneOfTwoPorts(t *testing.T) {
	for _, committed := range []bool{true, false} {
		a, old := NewAllocator(), nodePortService("a", "", 30001)
		write(t, a, old, nil, false, true)
		write(t, a, nodePortService("a", "", 30002), old, false, committed)
		if isFree(a, "", 30001) != committed || isFree(a, "", 30002) == committed || isFree(a, old.Spec.ClusterIP, 0) {
			t.Errorf("committed: %t, but the allocator holds %v and %v", committed, a.ports.holders, a.hosts.holders)
		}
	}
}

func TestRefusalTakesNothing(t *testing.T) {
	a := NewAllocator()
	if _, err := a.Begin(nodePortService("a", "10.96.0.9", 80), nil, false); err == nil || !isFree(a, "10.96.0.9", 0) {
		t.Errorf("after the error %v, the allocator holds %v", err, a.hosts.holders)
	}
}

func TestSecondReleaseSparesTheNextHolder(t *testing.T) {
	a, first := NewAllocator(), nodePortService("a", "10.96.0.9", 30009)
	write(t, a, first, nil, false, true)
	a.Release(first)
	write(t, a, nodePortService("b", "10.96.0.9", 30009), nil, false, true)
	if a.Release(first); isFree(a, "10.96.0.9", 0) || isFree(a, "", 30009) {
		t.Error("a's release freed what b holds")
	}
}

func TestAPIServerAddressIsReserved(t *testing.T) {
	a, svc := NewAllocator(), nodePortService("kubernetes", "", 0)
	if isFree(a, APIServerIP, 0) {
		t.Error("another Service can take the address")
	}
	if write(t, a, svc, nil, false, true); svc.Spec.ClusterIP != APIServerIP {
		t.Errorf("default/kubernetes got %s", svc.Spec.ClusterIP)
	}
}

func TestConcurrentCreatesUseEveryPortOnce(t *testing.T) {
	a, services := NewAllocator(), make([]service, 2768)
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
