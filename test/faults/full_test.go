//go:build e2e

package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	quota   = 8 << 20
	ballast = 128 << 10
)

var namesTheCause = regexp.MustCompile(`is full|space exceeded`)

// fill writes until the store refuses, and returns what it took.
func fill(t *testing.T, r *replica) (stored []*object) {
	t.Helper()
	content := fields{"data": fields{"ballast": strings.Repeat("x", ballast)}}
	for i := range 4 * quota / ballast {
		obj, err := r.post(configMaps, "default", configMaps.manifest(named(fmt.Sprint("ballast-", i)), content))
		if err == nil {
			stored = append(stored, obj)
			continue
		}
		if codeOf(err) < http.StatusInternalServerError || !namesTheCause.MatchString(err.Error()) {
			t.Fatalf("the refusal does not say that the store is full: %v", err)
		}
		t.Logf("after %d objects: %v", i, err)
		return stored
	}
	t.Fatal("the store took four times its quota")
	return nil
}

func requireIntact(t *testing.T, r *replica, stored []*object) {
	t.Helper()
	for _, was := range stored {
		var is object
		must(t, r.get(was.path(), &is))
		if is.Meta.UID != was.Meta.UID || is.Meta.Revision != was.Meta.Revision || len(is.Data.Ballast) != ballast {
			t.Fatalf("%s has changed to %+v", was, is.Meta)
		}
	}
}

func TestFullDataDir(t *testing.T) {
	t.Parallel()
	r := startReplica(t, "--data-dir", newDataDir(t), "--data-dir-quota", fmt.Sprint(quota>>20, "Mi"))
	r.define(t, widgets, cells)
	w := newWorld(t, r, *firstSeed, "foreground")
	tr := startTraffic(t, *firstSeed, w.beside, []api{r.api}, 50*time.Millisecond)
	w.begin()
	stored := fill(t, r)
	requireIntact(t, r, stored)
	r.kill()
	r.launch(t)
	r.await(t, func() error { return r.get("/livez", nil) })
	requireIntact(t, r, stored)

	// Deleting is all that a user need do.
	for _, obj := range stored[2:] {
		must(t, r.delete(obj.path()))
	}
	eventually(t, "room", func() error {
		_, err := r.post(secrets, "default", secrets.manifest(metav1.ObjectMeta{GenerateName: "after-"}, nil))
		return err
	})
	r.await(t, r.ready)
	tr.awaitWrites(5)
	t.Log(tr.check())
	w.conclude()
	requireIntact(t, r, stored[:2])
}

func TestFullEtcd(t *testing.T) {
	t.Parallel()
	etcd := startEtcd(t, 1, "--quota-backend-bytes", fmt.Sprint(quota))
	c := startCluster(t, etcd, "/pair", 2)
	w := newWorld(t, c[0], *firstSeed, "orphan")
	tr := startTraffic(t, *firstSeed, w.beside, c.apis(), 50*time.Millisecond)
	// The work is asked for first, and held up until etcd is full.
	leader, follower := c.roles(t)
	w.via = follower
	leader.pause(t)
	w.request()
	stored := fill(t, follower)
	leader.resume(t)
	leader.await(t, func() error { return leader.get(stored[0].path(), nil) })
	requireIntact(t, leader, stored)
	w.interrupted(follower.api)

	// etcd 3.4 refuses even a removal once it is past its quota, so the way out is a larger one.
	only := etcd.members[0]
	only.kill()
	only.command[len(only.command)-1] = fmt.Sprint(8 * quota)
	only.launch(t)
	etcd.leader(t)
	eventually(t, "the alarm to end", func() error {
		_, err := etcd.client.AlarmDisarm(t.Context(), &clientv3.AlarmMember{})
		return err
	})
	for _, r := range c {
		r.await(t, r.ready)
	}
	tr.awaitWrites(5)
	t.Log(tr.check())
	w.conclude()
	requireIntact(t, leader, stored)
}
