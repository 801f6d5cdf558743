//go:build e2e

package faults

import (
	"errors"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (r *replica) awaitUnready(t *testing.T) {
	t.Helper()
	r.await(t, func() error {
		if err := r.within(20*time.Second).get("/readyz", nil); codeOf(err) < http.StatusInternalServerError {
			return errors.Join(errors.New("/readyz does not answer with a failure"), err)
		}
		return nil
	})
}

var cuts = map[string]func(*proxy){"reset": (*proxy).reset, "silent": (*proxy).silence}

func TestLeaderCutOffFromEtcd(t *testing.T) {
	t.Parallel()
	for name, cut := range cuts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startPair(t)
			leader, successor := c.roles(t)
			w := newWorld(t, successor, *firstSeed, "foreground")
			tr := startTraffic(t, *firstSeed, w.beside, c.apis(), 200*time.Millisecond)
			w.begin()
			cut(leader.link)

			owner := w.add(secrets, w.beside, "unseen", nil)
			dependent := w.add(secrets, w.beside, "of-unseen", nil, owner.reference(true))
			if err := leader.within(3*time.Second).get(owner.path(), nil); codeOf(err) != 0 && codeOf(err) < http.StatusInternalServerError {
				t.Errorf("cut off, it answers for an owner that it cannot know: %v", err)
			}
			leader.awaitUnready(t)
			must(t, leader.get("/livez", nil))
			must(t, successor.ready())
			c.awaitTakeover(t, successor)
			w.finished()

			leader.link.heal()
			leader.await(t, leader.ready)
			// The same process must be able to lead again.
			t.Log(tr.check())
			successor.stop(t)
			w.via = leader
			w.conclude()
			must(t, leader.get(dependent.path(), nil))
		})
	}
}

// With no other replica, the one that lost its Lease must take it again and finish.
func TestOnlyReplicaCutOffFromEtcd(t *testing.T) {
	t.Parallel()
	for name, cut := range cuts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, startEtcd(t, 1), "/alone", 1)
			r := c[0]
			w := newWorld(t, r, *firstSeed+1, "foreground")
			tr := startTraffic(t, *firstSeed, w.beside, c.apis(), 200*time.Millisecond)
			w.begin()
			cut(r.link)
			// The outage outlasts the Lease, and the period at which the collector looks up an Event that is an owner.
			outage := time.After(12 * time.Second)
			r.awaitUnready(t)
			<-outage
			r.link.heal()
			r.await(t, r.ready)
			tr.awaitWrites(5)
			t.Log(tr.check())
			w.conclude()
		})
	}
}

// Short breaks leave the leader its Lease, so the same controllers meet the failed reads and writes.
func TestConnectionResetAgainAndAgain(t *testing.T) {
	t.Parallel()
	c := startPair(t)
	for i, work := range []string{"foreground", "orphan", "rollout"} {
		leader, follower := c.roles(t)
		w := newWorld(t, follower, *firstSeed+uint64(i), work)
		w.begin()
		for range 3 {
			leader.link.reset()
			leader.link.heal()
			leader.await(t, leader.ready)
		}
		w.conclude()
	}
}

func TestOneOfThreeEtcdMembersLost(t *testing.T) {
	t.Parallel()
	etcd := startEtcd(t, 3)
	c := startCluster(t, etcd, "/three", 2)
	for i, fault := range []leaderFault{killed, paused} {
		seed := *firstSeed + uint64(i)
		w := newWorld(t, c[i], seed, []string{"orphan", "rollout"}[i])
		tr := startTraffic(t, seed, w.beside, c.apis(), 50*time.Millisecond)
		lost := etcd.leader(t)
		w.begin()
		if fault == killed {
			lost.kill()
		} else {
			lost.pause(t)
		}
		// All of this is done on two members.
		w.finished()
		tr.awaitWrites(20)
		t.Log(fault, tr.check())
		if fault == killed {
			lost.launch(t)
		} else {
			lost.resume(t)
		}
		etcd.leader(t)
		w.conclude()
	}
}

// The leader misses a delete, and a new owner of the same name, and etcd compacts both away.
func TestLeadersWatchCompactedAway(t *testing.T) {
	t.Parallel()
	etcd := startEtcd(t, 1)
	c := startCluster(t, etcd, "/pair", 2)
	for i, work := range []string{"background", "definition"} {
		leader, follower := c.roles(t)
		w := newWorld(t, follower, *firstSeed+uint64(i), work)
		first := w.add(secrets, w.beside, "recreated", nil)
		ofFirst := w.add(secrets, w.beside, "of-first", nil, first.reference(true))
		tr := startTraffic(t, *firstSeed, w.beside, c.apis(), 50*time.Millisecond)
		w.flush()

		leader.link.reset()
		w.request()
		must(t, follower.delete(first.path()))
		second := w.add(secrets, w.beside, "recreated", nil)
		ofSecond := w.add(secrets, w.beside, "of-second", nil, second.reference(true))
		tr.awaitWrites(5)
		etcd.compact(t)
		leader.link.heal()

		eventually(t, "the first owner's dependent to go", func() error { return follower.gone(ofFirst.path()) })
		tr.awaitWrites(5)
		t.Log(tr.check())
		w.conclude()
		must(t, follower.get(ofSecond.path(), nil))
	}
}

// After a relist, a replica must rebuild all that it derives from objects: served kinds, namespaces and allocated IPs.
func TestFollowersWatchCompactedAway(t *testing.T) {
	t.Parallel()
	etcd := startEtcd(t, 1)
	c := startCluster(t, etcd, "/pair", 2)
	leader, follower := c.roles(t)
	dropped, added := kind{group + "/v1", "Dropped", false}, kind{group + "/v1", "Added", false}
	before, after := kind{group + "/v1", "Rescoped", false}, kind{group + "/v1", "Rescoped", true}
	follower.define(t, dropped, before)
	for _, name := range []string{"dropped", "renewed"} {
		follower.create(t, namespaces, named(name), nil)
		for _, k := range []kind{dropped, before, secrets} {
			follower.create(t, k, metav1.ObjectMeta{Namespace: name, Name: "old"}, nil)
		}
	}
	must(t, follower.claim("freed", 1))

	follower.link.reset()
	for _, path := range []string{
		definitions.at("", dropped.definitionName()), definitions.at("", before.definitionName()),
		namespaces.at("", "dropped"), namespaces.at("", "renewed"), services.at("default", "freed"),
	} {
		must(t, leader.delete(path))
		eventually(t, "a deletion", func() error { return leader.gone(path) })
	}
	leader.define(t, added, after)
	leader.create(t, namespaces, named("renewed"), nil)
	must(t, leader.claim("taken", 2))
	etcd.compact(t)
	follower.link.heal()
	follower.await(t, follower.ready)

	for _, try := range []struct {
		kind      kind
		namespace string
		want      int
	}{
		{dropped, "default", http.StatusNotFound}, {before, "default", http.StatusNotFound}, {secrets, "dropped", http.StatusNotFound},
		{after, "", http.StatusOK}, {added, "default", http.StatusOK}, {secrets, "renewed", http.StatusOK},
	} {
		if _, err := follower.post(try.kind, try.namespace, try.kind.manifest(named("old"), nil)); codeOf(err) != try.want {
			t.Errorf("a create at %s should get %d: %v", try.kind.in(try.namespace), try.want, err)
		}
	}
	if all, err := follower.list(after, "", ""); err != nil || len(all.Items) != 1 {
		t.Errorf("the new CRD has %v, %v", all.Items, err)
	}
	must(t, follower.claim("freed-again", 1))
	if err := follower.claim("taken-again", 2); codeOf(err) != http.StatusUnprocessableEntity {
		t.Errorf("an address that was taken meanwhile is not refused: %v", err)
	}
}
