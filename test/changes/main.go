// Command changes checks plans against what helm upgrade, helm uninstall and kubectl apply --prune really do to random charts.
// It needs a throw-away cluster, and helm and kubectl on PATH. docs/changes.md has the details.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// batchSize is how many seeds share the waits for the cluster to settle.
const batchSize = 20

type tester struct {
	*lab
	kinship, dir, prefix string
	tallies              map[string]*tally
	wrong                int
}

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the throw-away cluster")
	seed, count := flag.Uint64("seed", 0, "the first seed"), flag.Uint64("charts", 100, "how many seeds to try")
	flag.Parse()
	if err := run(context.Background(), *kubeconfig, *seed, *count); err != nil {
		fmt.Fprintln(os.Stderr, "changes:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, kubeconfig string, first, count uint64) (err error) {
	if kubeconfig == "" {
		return errors.New("name a throw-away cluster with -kubeconfig")
	}
	t := &tester{kinship: cmp.Or(os.Getenv("KINSHIP"), "kinship"), tallies: map[string]*tally{}}
	t.prefix = fmt.Sprintf("run%x", time.Now().Unix()%0x10000) // The cluster may hold earlier runs.
	if kubeconfig, err = filepath.Abs(kubeconfig); err != nil {
		return err
	}
	if t.lab, err = newLab(kubeconfig); err != nil {
		return err
	}
	if t.dir, err = os.MkdirTemp("", "changes"); err != nil {
		return err
	}
	if err := errors.Join(os.Setenv("KUBECONFIG", kubeconfig), os.Setenv("KUBECACHEDIR", filepath.Join(t.dir, "cache"))); err != nil {
		return err
	}
	for seed := first; seed < first+count; seed += batchSize {
		if err := t.batch(ctx, seed, min(seed+batchSize, first+count)); err != nil {
			return fmt.Errorf("%w\nthe charts are in %s", err, t.dir)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(t.tallies)) {
		fmt.Printf("%s: %s\n", what, t.tallies[what])
		if t.tallies[what].objects["deleted"] < int(count) {
			return fmt.Errorf("%s deleted too little to show anything", what)
		}
	}
	if t.wrong > 0 {
		return fmt.Errorf("%d plans were wrong; the charts are in %s", t.wrong, t.dir)
	}
	return os.RemoveAll(t.dir)
}

func each[T any](items []T, do func(T) error) error {
	var all errgroup.Group
	all.SetLimit(4)
	for _, item := range items {
		all.Go(func() error { return do(item) })
	}
	return all.Wait()
}

func (t *tester) batch(ctx context.Context, first, end uint64) error {
	var trials []*trial
	for seed := first; seed < end; seed++ {
		trials = append(trials, helmTrial(fmt.Sprintf("%sh%d", t.prefix, seed), seed), kubectlTrial(fmt.Sprintf("%sk%d", t.prefix, seed), seed))
	}
	if err := each(trials, func(one *trial) error {
		one.dir = filepath.Join(t.dir, one.name)
		return one.prepare(ctx, t.lab)
	}); err != nil {
		return err
	}
	// A Pod holds its PVC only once it is scheduled, which may take the scheduler a few tries.
	snap, err := t.settle(ctx, func(now *snapshot.Snapshot) bool {
		return !slices.ContainsFunc(now.OfKind(snapshot.For[*corev1.Pod]()), func(obj *snapshot.Object) bool {
			pod, known := snapshot.As[*corev1.Pod](obj)
			return known && pod.Status.Phase == corev1.PodPending && slices.ContainsFunc(trials, func(one *trial) bool { return one.has(obj) })
		})
	})
	for index := 0; err == nil && index < len(trials[0].acts); index++ {
		var rounds []*round
		for _, one := range trials {
			if index < len(one.acts) {
				rounds = append(rounds, &round{trial: one, act: one.acts[index]})
			}
		}
		snap, err = t.play(ctx, rounds, snap)
	}
	if err != nil {
		return err
	}
	return t.clear(ctx, snap, t.prefix)
}

// play plans the rounds, runs their commands, and judges the plans. It returns the settled cluster.
func (t *tester) play(ctx context.Context, rounds []*round, before *snapshot.Snapshot) (*snapshot.Snapshot, error) {
	file := filepath.Join(t.dir, rounds[0].name+"-before-"+rounds[0].command[1]+".json")
	if _, err := rounds[0].run(ctx, t.kinship, "snapshot", "-o", file); err != nil {
		return nil, err
	}
	if err := each(rounds, func(r *round) (err error) {
		if r.live, err = r.trial.plan(ctx, t.kinship, r.act.plan...); err == nil {
			r.saved, err = r.trial.plan(ctx, t.kinship, append([]string{"--from", file}, r.act.plan...)...)
		}
		return err
	}); err != nil {
		return nil, err
	}
	_ = each(rounds, func(r *round) error {
		_, r.failure = r.run(ctx, r.command...)
		return nil
	})
	after, err := t.settle(ctx, func(now *snapshot.Snapshot) bool {
		return !slices.ContainsFunc(rounds, func(r *round) bool { return len(r.judge(r.live, before, now).faults) > 0 })
	})
	if err != nil {
		return nil, err
	}
	for _, r := range rounds {
		t.tallies[r.what] = cmp.Or(t.tallies[r.what], &tally{objects: map[string]int{}})
		faults := t.tallies[r.what].add(r, before, after)
		t.wrong += min(len(faults), 1)
		for _, fault := range faults {
			fmt.Printf("%s: %v: %s\n", r.name, r.command, fault)
		}
	}
	return after, nil
}
