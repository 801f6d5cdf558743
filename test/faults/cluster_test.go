//go:build e2e

package faults

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// replica is one `kinship up`.
type replica struct {
	*process
	api
	address, kubeconfig string
	// link is the proxy to etcd's first member.
	link *proxy
}

func startReplica(t *testing.T, flags ...string) *replica {
	t.Helper()
	if *program == "" {
		t.Fatal("this test needs -etcd, or -kinship")
	}
	r := &replica{address: freeAddress(t), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	r.process = newProcess(t, append([]string{*program, "up", "--listen", r.address, "--kubeconfig", r.kubeconfig}, flags...)...)
	r.launch(t)
	// The credentials are read once: they must stay valid across restarts.
	r.await(t, func() error {
		config, err := clientcmd.BuildConfigFromFlags("", r.kubeconfig)
		if err != nil {
			return err
		}
		r.api = api{host: config.Host, timeout: *waitTimeout}
		r.client, err = rest.HTTPClientFor(config)
		return err
	})
	r.await(t, r.ready)
	return r
}

func (r *replica) restart(t *testing.T) {
	t.Helper()
	r.launch(t)
	r.await(t, r.ready)
}

// cluster is the replicas that share a prefix in etcd.
type cluster []*replica

// startCluster starts replicas that all take the first one's credentials, and creates the CRDs.
func startCluster(t *testing.T, etcd *etcdCluster, prefix string, replicas int) (c cluster) {
	t.Helper()
	for range replicas {
		link := startProxy(t, etcd.members[0].address)
		urls := "http://" + link.address
		for _, other := range etcd.members[1:] {
			urls += ",http://" + other.address
		}
		r := startReplica(t, "--etcd", urls, "--etcd-prefix", prefix)
		c = append(c, r)
		r.link, r.client = link, c[0].client
	}
	c[0].define(t, widgets, cells)
	return c
}

func startPair(t *testing.T) cluster {
	t.Helper()
	return startCluster(t, startEtcd(t, 1), "/pair", 2)
}

func (c cluster) apis() (all []api) {
	for _, r := range c {
		all = append(all, r.api)
	}
	return all
}

var leasePath = leases.at("kube-system", "kinship-controllers")

// holder asks one replica who holds the leader Lease.
func (c cluster) holder(asked *replica) (*replica, error) {
	var lease object
	if err := asked.within(5*time.Second).get(leasePath, &lease); err != nil {
		return nil, err
	}
	for _, r := range c {
		if strings.HasPrefix(lease.Spec.HolderIdentity, r.address+"_") {
			return r, nil
		}
	}
	return nil, fmt.Errorf("the Lease is held by %q", lease.Spec.HolderIdentity)
}

// roles returns the leader and the follower of a two-replica cluster.
func (c cluster) roles(t *testing.T) (leader, follower *replica) {
	t.Helper()
	eventually(t, "a leader", func() (err error) {
		leader, err = c.holder(c[0])
		return err
	})
	if leader == c[0] {
		return c[0], c[1]
	}
	return c[1], c[0]
}

func (c cluster) awaitTakeover(t *testing.T, successor *replica) {
	t.Helper()
	eventually(t, "the takeover", func() error {
		leader, err := c.holder(successor)
		if err == nil && leader != successor {
			return errors.New("the old leader has the Lease")
		}
		return err
	})
}
