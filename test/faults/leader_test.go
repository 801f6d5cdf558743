//go:build e2e

package faults

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

const takeoverLimit = 20 * time.Second

type leaderFault string

const (
	killed leaderFault = "killed"
	paused leaderFault = "paused"
	// delayed is paused with a write in flight, which reaches etcd after the new leader has finished.
	delayed leaderFault = "delayed"
)

// successions holds the statistics of several clusters' leader changes.
type successions struct {
	mu        sync.Mutex
	faults    map[leaderFault]int
	inside    int
	takeovers []time.Duration
	traffic   tally
}

func TestLeaderKilledOrPaused(t *testing.T) {
	t.Parallel()
	etcd, count := startEtcd(t, 1), &successions{faults: map[leaderFault]int{}}
	t.Cleanup(func() {
		if slices.Sort(count.takeovers); len(count.takeovers) > 0 {
			t.Logf("%d leader changes %v, %d inside the work; takeovers took %v to %v; %v", len(count.takeovers), count.faults,
				count.inside, count.takeovers[0], count.takeovers[len(count.takeovers)-1], count.traffic)
		}
	})
	// Each cluster has two rounds or more, so that a deposed leader must lead again.
	clusters := min(5, max(1, *leaders/2))
	for i := range clusters {
		t.Run(fmt.Sprint("cluster-", i), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, etcd, fmt.Sprint("/cluster-", i), 2)
			for round := i; round < *leaders; round += clusters {
				seed := *firstSeed + uint64(round)
				fault := []leaderFault{killed, paused, delayed}[seed%3]
				if !t.Run(fmt.Sprint(seed, "-", workOf(seed), "-", fault), func(t *testing.T) { count.depose(t, c, seed, workOf(seed), fault) }) {
					return
				}
			}
		})
	}
}

func TestLateWritesOfADeposedLeader(t *testing.T) {
	t.Parallel()
	c, count := startPair(t), &successions{faults: map[leaderFault]int{}}
	for seed := *firstSeed; count.inside == 0 && seed < *firstSeed+5; seed++ {
		count.depose(t, c, seed, "scale-down", delayed)
	}
	if count.inside == 0 {
		t.Error("each scale-down had ended before its leader was paused")
	}
}

func (count *successions) depose(t *testing.T, c cluster, seed uint64, work string, fault leaderFault) {
	w := newWorld(t, c[seed%2], seed, work)
	leader, successor := c.roles(t)
	w.via = successor
	tr := startTraffic(t, seed, w.beside, c.apis(), 200*time.Millisecond)
	tr.awaitWrites(3)
	w.begin()
	switch fault {
	case killed:
		leader.kill()
	case delayed:
		select {
		case <-leader.link.silenceAt("/" + w.name + "/"):
		case <-time.After(2 * time.Second): // The work has ended.
		}
		fallthrough
	case paused:
		leader.pause(t)
	}
	struck := time.Now()
	now, inside := w.interrupted(successor.api)
	w.interfere(now)
	c.awaitTakeover(t, successor)
	var lease object
	eventually(t, "the Lease", func() error { return successor.get(leasePath, &lease) })
	took := lease.Spec.AcquireTime.Sub(struck).Round(100 * time.Millisecond)
	if took > takeoverLimit {
		t.Errorf("the takeover took %v", took)
	}
	end := w.finished()

	// The delayed writes reach etcd before the old leader can cancel them.
	leader.link.heal()
	w.flush()
	if fault == killed {
		leader.restart(t)
	} else {
		leader.resume(t)
		leader.await(t, leader.ready)
	}
	traffic := tr.check()
	w.via = leader
	after := w.finished()
	if err := errors.Join(end.every(after.untouched), after.every(end.untouched)); err != nil {
		t.Fatalf("the old leader's return did harm: %v", err)
	}
	w.conclude()
	w.remove()

	count.mu.Lock()
	defer count.mu.Unlock()
	count.faults[fault]++
	count.takeovers = append(count.takeovers, took)
	count.traffic.add(traffic)
	if inside {
		count.inside++
	}
}
