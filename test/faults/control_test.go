//go:build e2e

package faults

import (
	"fmt"
	"testing"
)

// TestWorkEndsAsExpectedWithNoFault is the control: a failure here has nothing to do with recovery.
func TestWorkEndsAsExpectedWithNoFault(t *testing.T) {
	r := startReplica(t)
	r.define(t, widgets, cells)
	for seed := *firstSeed; seed < *firstSeed+uint64(*kills); seed++ {
		t.Run(fmt.Sprint(seed, "-", workOf(seed)), func(t *testing.T) {
			w := newWorld(t, r, seed, workOf(seed))
			if w.harm(w.before) == nil && w.undone(w.before) == nil && workOf(seed) != "scale-down" {
				t.Error("the checks take the first state for the end")
			}
			w.begin()
			w.conclude()
			w.remove()
		})
	}
}
