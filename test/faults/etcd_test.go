//go:build e2e

package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

type member struct {
	*process
	address string
}

type etcdCluster struct {
	members []member
	client  *clientv3.Client
}

func startEtcd(t *testing.T, size int, flags ...string) *etcdCluster {
	t.Helper()
	var peers, named, endpoints []string
	for i := range size {
		peers = append(peers, "http://"+freeAddress(t))
		named = append(named, fmt.Sprintf("m%d=%s", i, peers[i]))
	}
	e := &etcdCluster{}
	for i, peer := range peers {
		address := freeAddress(t)
		m := member{address: address, process: newProcess(t, append([]string{
			*etcdProgram, "--name", fmt.Sprint("m", i), "--data-dir", t.TempDir(), "--initial-cluster", strings.Join(named, ","),
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--listen-client-urls", "http://" + address, "--advertise-client-urls", "http://" + address,
		}, flags...)...)}
		m.launch(t)
		e.members, endpoints = append(e.members, m), append(endpoints, address)
	}
	var err error
	e.client, err = clientv3.New(clientv3.Config{Endpoints: endpoints, Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { _ = e.client.Close() })
	e.leader(t)
	return e
}

// leader returns the member that leads, once every member knows of one.
func (e *etcdCluster) leader(t *testing.T) (leader member) {
	t.Helper()
	eventually(t, "etcd's election", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		leader = member{}
		for _, m := range e.members {
			status, err := e.client.Status(ctx, m.address)
			if err != nil {
				return err
			}
			if status.Leader == status.Header.MemberId {
				leader = m
			}
		}
		if leader.process == nil {
			return errors.New("no member leads")
		}
		return nil
	})
	return leader
}

// compact discards all history.
func (e *etcdCluster) compact(t *testing.T) {
	t.Helper()
	now, err := e.client.Get(t.Context(), "any")
	must(t, err)
	if _, err = e.client.Compact(t.Context(), now.Header.Revision, clientv3.WithCompactPhysical()); !errors.Is(err, rpctypes.ErrCompacted) {
		must(t, err)
	}
}
