//go:build e2e

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func newDataDir(t *testing.T) string { return filepath.Join(t.TempDir(), "data") }

// crashes is one data folder, and counts of the times that its server was killed.
type crashes struct {
	*replica
	folder string
	// inside counts, for each kind of work, the kills that interrupted it.
	inside                     map[string]int
	sum, late, whileRestarting int
	traffic                    tally
	// restartTook is how long the last restart took, with the work that it finished.
	restartTook time.Duration
}

func TestKillDuringCascadesAndRollouts(t *testing.T) {
	c := &crashes{folder: newDataDir(t), inside: map[string]int{}}
	c.replica = startReplica(t, "--data-dir", c.folder)
	c.define(t, widgets, cells)
	for seed := *firstSeed; c.sum < *kills; seed++ {
		if c.late > 10+2**kills {
			t.Fatalf("%d kills came after the work had ended, and only %d before", c.late, c.sum)
		}
		if !t.Run(fmt.Sprint(seed, "-", workOf(seed)), func(t *testing.T) { c.round(t, seed) }) {
			return
		}
	}
	eventually(t, "the rounds' namespaces to go", func() error {
		left, err := c.list(namespaces, "", "world")
		if len(left.Items) > 0 {
			return fmt.Errorf("%s is left", left.Items[0])
		}
		return err
	})
	t.Logf("%d kills inside the work %v, %d after its end, and %d more during a restart; %v",
		c.sum, c.inside, c.late, c.whileRestarting, c.traffic)
}

func (c *crashes) round(t *testing.T, seed uint64) {
	w := newWorld(t, c.replica, seed, workOf(seed))
	tr := startTraffic(t, seed, w.beside, []api{c.api}, time.Millisecond)
	tr.awaitWrites(5)
	w.begin()
	c.kill()
	tr.stop()

	if c.inspect(t, w) {
		c.inside[workOf(seed)]++
		c.sum++
	} else {
		c.late++
	}
	if share := w.random.Float64(); c.restartTook > 0 && w.random.IntN(3) == 0 {
		c.launch(t)
		time.Sleep(time.Duration(share * float64(c.restartTook)))
		c.kill()
		c.whileRestarting++
	}
	began := time.Now()
	c.restart(t)
	c.restartTook = time.Since(began)

	c.traffic.add(tr.check())
	w.conclude()
	w.remove()
}

// inspect reports whether the kill left work undone. It serves a copy of the folder, with no controllers,
// so that the real restart finds the folder exactly as the kill left it.
func (c *crashes) inspect(t *testing.T, w *world) (undone bool) {
	folder := newDataDir(t)
	must(t, os.Mkdir(folder, 0o700))
	must(t, os.CopyFS(folder, os.DirFS(c.folder)))
	still := startReplica(t, "--data-dir", folder, "--controllers", "")
	defer still.kill()
	_, undone = w.interrupted(still.api)
	return undone
}
