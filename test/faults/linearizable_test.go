//go:build e2e

package faults

import (
	"testing"
	"time"
)

// checkCalmHistory allows neither an unknown outcome nor a broken watch.
func checkCalmHistory(t *testing.T, replicas ...api) {
	tr := startTraffic(t, *firstSeed, "default", replicas, 0)
	tr.awaitWrites(500)
	count := tr.check()
	t.Log(count)
	if count.streams != len(replicas)+1 {
		t.Error("a watcher had to list again")
	}
}

func TestHistoryInMemory(t *testing.T) { checkCalmHistory(t, startReplica(t).api) }

func TestHistoryInADataDir(t *testing.T) {
	checkCalmHistory(t, startReplica(t, "--data-dir", newDataDir(t)).api)
}

func TestHistoryOnTwoReplicas(t *testing.T) { checkCalmHistory(t, startPair(t).apis()...) }

func TestHistoryOnTwoReplicasWithFaults(t *testing.T) {
	t.Parallel()
	etcd := startEtcd(t, 1)
	c, random := startCluster(t, etcd, "/pair", 2), seeded(*firstSeed)
	tr := startTraffic(t, *firstSeed, "default", c.apis(), 10*time.Millisecond)
	// Each fault lasts while the other replica takes some writes.
	faults := []func(*replica){
		func(r *replica) { r.link.reset(); tr.awaitWrites(3); r.link.heal() },
		func(r *replica) { r.link.reset(); tr.awaitWrites(3); etcd.compact(t); r.link.heal() },
		func(r *replica) { r.link.silence(); tr.awaitWrites(3); r.link.heal() },
		func(r *replica) { r.link.silence(); tr.awaitWrites(3); r.link.reset(); r.link.heal() },
		func(r *replica) { r.pause(t); tr.awaitWrites(3); r.resume(t) },
		func(r *replica) { r.kill(); tr.awaitWrites(3); r.restart(t) },
		func(*replica) { etcd.members[0].kill(); etcd.members[0].launch(t) },
	}
	for _, i := range random.Perm(len(faults)) {
		tr.awaitWrites(20 + random.IntN(20))
		faults[i](pick(random, c...))
		for _, r := range c {
			r.await(t, r.ready)
		}
	}
	tr.awaitWrites(20)
	t.Log(tr.check())
}
