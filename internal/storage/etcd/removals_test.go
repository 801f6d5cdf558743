package etcd

import (
	"strconv"
	"testing"

	"kinship.dev/kinship/internal/storage/memory"
)

func removalOf(key string) *removal { return &removal{proposal: memory.Proposal{Key: key}} }

func TestOnlyAFullTransactionIsSentWhileAnotherIsInFlight(t *testing.T) {
	var q removals
	if batch := q.add(removalOf("first")); len(batch) != 1 {
		t.Fatalf("with nothing in flight, %d removals were sent, want 1", len(batch))
	}
	for i := 1; i <= maxSharedRemovals+2; i++ {
		want := 0
		if i == maxSharedRemovals {
			want = maxSharedRemovals
		}
		if batch := q.add(removalOf(strconv.Itoa(i))); len(batch) != want {
			t.Fatalf("removal %d sent %d, want %d", i, len(batch), want)
		}
	}
	for i, want := range []int{0, 2, 0} {
		if batch := q.finish(); len(batch) != want {
			t.Errorf("the end of transaction %d sent %d removals, want %d", i+1, len(batch), want)
		}
	}
}

func TestRemovalsOfOneKeyDoNotShareATransaction(t *testing.T) {
	var q removals
	for _, key := range []string{"first", "a", "a", "b"} {
		q.add(removalOf(key))
	}
	for i, want := range []int{2, 1, 0} {
		if batch := q.finish(); len(batch) != want {
			t.Errorf("the end of transaction %d sent %d removals, want %d", i+1, len(batch), want)
		}
	}
}
