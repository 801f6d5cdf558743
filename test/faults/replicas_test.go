//go:build e2e

package faults

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serviceSpec asks for a ClusterIP and NodePorts. "" and 0 leave the choice to the server.
func serviceSpec(address string, nodePorts ...int) fields {
	var ports []fields
	for i, port := range nodePorts {
		ports = append(ports, fields{"name": fmt.Sprint("p", i), "port": 80 + i, "nodePort": port})
	}
	return fields{"spec": fields{"type": "NodePort", "clusterIP": address, "ports": ports}}
}

func (a api) expose(name string, spec fields) error {
	_, err := a.post(services, "default", services.manifest(named(name), spec))
	return err
}

// The server picks these numbers only when it has no others.
func fixedAddress(n int) string { return fmt.Sprint("10.96.0.", 100+n) }
func fixedPort(n int) int       { return 30000 + n }

// claim creates a Service with the nth fixed ClusterIP and NodePort.
func (a api) claim(name string, n int) error {
	return a.expose(name, serviceSpec(fixedAddress(n), fixedPort(n)))
}

// contest makes a request on both replicas at once, of which exactly one must succeed.
func contest(t *testing.T, c cluster, what string, request func(r *replica, name string) error) {
	t.Helper()
	var answers [2]error
	var both sync.WaitGroup
	for i, r := range c {
		both.Go(func() { answers[i] = request(r, fmt.Sprint(what, "-", i)) })
	}
	both.Wait()
	if a, b := codeOf(answers[0]), codeOf(answers[1]); min(a, b) != http.StatusOK || max(a, b) != http.StatusUnprocessableEntity {
		t.Fatalf("%s should go to one replica, and be invalid on the other: %v", what, answers)
	}
}

func TestAddressesAndNodePortsAreGivenOnce(t *testing.T) {
	c := startPair(t)
	const rounds = 20
	for n := range rounds {
		contest(t, c, fmt.Sprint("address-", n), func(r *replica, name string) error { return r.expose(name, serviceSpec(fixedAddress(n), 0)) })
		contest(t, c, fmt.Sprint("port-", n), func(r *replica, name string) error { return r.expose(name, serviceSpec("", fixedPort(n))) })
		contest(t, c, fmt.Sprint("changed-port-", n), func(r *replica, name string) error {
			if err := r.expose(name, serviceSpec("", 0)); err != nil {
				return err
			}
			return r.patch(services.at("default", name), fields{"spec": fields{"ports": []fields{{"port": 80, "nodePort": fixedPort(rounds + n)}}}})
		})
		// What one replica frees, the other can allocate at once.
		must(t, c[n%2].claim("passed", 2*rounds))
		must(t, c[n%2].delete(services.at("default", "passed")))
	}
	// These fill most of the ports, so that the replicas' allocations often collide. No create may fail because of that.
	var numbers []int
	for n := range 100 {
		numbers = append(numbers, n)
	}
	each(t, numbers, func(n int) error { return c[n%2].expose(fmt.Sprint("chosen-", n), serviceSpec("", make([]int, 20)...)) })

	all, err := c[0].list(services, "", "")
	must(t, err)
	holders := map[string]*object{}
	for _, service := range all.Items {
		held := []string{service.Spec.ClusterIP}
		for _, port := range service.Spec.Ports {
			if port.NodePort != 0 {
				held = append(held, fmt.Sprint(port.NodePort))
			}
		}
		for _, number := range held {
			if other := holders[number]; other != nil {
				t.Errorf("%s and %s both have %s", service, other, number)
			}
			holders[number] = service
		}
	}
	if want := 1 + 4*rounds + len(numbers); len(all.Items) != want {
		t.Errorf("there are %d Services, not %d", len(all.Items), want)
	}
}

// raceDeletion creates objects on one replica while the other deletes their namespace or CRD, until that has gone.
func raceDeletion(t *testing.T, creator, deleter *replica, k kind, namespace, container string) {
	t.Helper()
	var created atomic.Int32
	each(t, []int{0, 1, 2, 3, 4, 5}, func(int) error {
		for {
			_, err := creator.post(k, namespace, k.manifest(metav1.ObjectMeta{GenerateName: "racer-"}, nil))
			switch codeOf(err) {
			case http.StatusOK:
				if created.Add(1) == 6 {
					err = deleter.delete(container)
				}
			case http.StatusNotFound:
				return nil
			case http.StatusForbidden, http.StatusMethodNotAllowed:
				err = nil // It is terminating.
			}
			if err != nil {
				return err
			}
		}
	})
	if created.Load() < 6 {
		t.Fatalf("%s was not found before its deletion", container)
	}
	eventually(t, "the deletion", func() error { return deleter.gone(container) })
}

func (c cluster) requireNone(t *testing.T, k kind, namespace string) {
	t.Helper()
	for _, r := range c {
		if left, err := r.list(k, namespace, ""); err != nil || len(left.Items) > 0 {
			t.Fatalf("left behind: %v, %v", left.Items, err)
		}
	}
}

func TestCreatesThatRaceANamespacesDeletionLeaveNothing(t *testing.T) {
	c := startPair(t)
	for round := range 16 {
		creator, deleter, k := c[round%2], c[1-round%2], []kind{secrets, widgets}[round/2%2]
		namespace := deleter.create(t, namespaces, named("raced"), nil)
		raceDeletion(t, creator, deleter, k, "raced", namespace.path())
		c.requireNone(t, k, "raced")
	}
}

func TestCreatesThatRaceADefinitionsDeletionLeaveNothing(t *testing.T) {
	c := startPair(t)
	for round := range 10 {
		creator, deleter := c[round%2], c[1-round%2]
		raceDeletion(t, creator, deleter, widgets, "default", definitions.at("", widgets.definitionName()))
		deleter.define(t, widgets)
		c.requireNone(t, widgets, "")
	}
}

func TestDefinitionIsUsableAtOnceOnTheOtherReplica(t *testing.T) {
	c := startPair(t)
	for round := range 20 {
		k, other := kind{fmt.Sprintf("g%d.%s/v1", round, group), "Gadget", false}, c[1-round%2]
		c[round%2].define(t, k)
		if round%4 < 2 {
			must(t, other.get("/apis/"+k.apiVersion, nil))
		}
		other.create(t, k, metav1.ObjectMeta{Namespace: "default", Name: "first"}, nil)
	}
}
