// Sequences plays random sequences of requests on Kinship and on real Kubernetes, compares what each
// step leads to, and shrinks a difference to a short scenario. README.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"
)

var (
	kubeconfig  = flag.String("kubeconfig", "", "the throw-away reference cluster, in which test objects are left behind (required)")
	count       = flag.Uint64("sequences", 1000, "how many sequences to play")
	firstSeed   = flag.Uint64("seed", uint64(time.Now().Unix())*10_000, "the seed of the first sequence; the others count up from it")
	about       = flag.String("about", "", "play only the seeds of some themes, with commas: ownership, scheduling, volumes or admission")
	atOnce      = flag.Int("parallel", 80, "how many sequences the reference plays at once")
	waitTimeout = flag.Duration("wait-timeout", 30*time.Second, "how long the reference must keep a different state")
	replays     = flag.Int("replays", 14, "how often the reference may try again to do what Kinship did")
	shrinks     = flag.Int("shrink", 3, "how many unexplained differences to shrink")
	controllers = flag.String("controllers", "*", "Kinship's controllers: '*,-replicaset' plants a difference")
)

func main() {
	flag.Parse()
	if *kubeconfig == "" || *count == 0 || *atOnce < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	debug.SetGCPercent(300)
	klog.SetLogger(logr.Discard())
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sequences:", err)
		os.Exit(1)
	}
}

func run() error {
	start := time.Now()
	seeds, err := chooseSeeds()
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	reference, err := connect(ctx, fail, *kubeconfig, *atOnce, *waitTimeout)
	if err != nil {
		return err
	}
	fmt.Printf("Playing %d sequences from seed %d.\n", *count, *firstSeed)
	t := tester{reference, strings.Split(*controllers, ","), *replays}
	total, unexplained, err := t.playAll(ctx, seeds)
	if err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	if err := total.print(os.Stdout); err != nil {
		return err
	}
	fmt.Printf("Events that depend on timing, and that only one cluster wrote: %s.\n", reference.racy)
	agreed := total.sequences - total.replayed - total.raced - total.unexplained
	fmt.Printf("%d sequences in %s: %d agreed, %d agreed on a replay, %d met a known race, %d differ.\n",
		total.sequences, time.Since(start).Round(time.Second), agreed, total.replayed, total.raced, total.unexplained)
	if len(unexplained) == 0 {
		return nil
	}
	_, err = inParallel(unexplained[:min(len(unexplained), max(*shrinks, 0))], func(o outcome) (*finding, error) {
		short, err := t.shrink(ctx, o.finding)
		fmt.Printf("\n# Seed %d, shrunk from %d steps to %d.\n%s%s",
			o.seed, o.finding.at, short.at, short.comment(), short.trace.script(short.kinds()))
		return short, err
	})
	return errors.Join(errors.New("some differences are unexplained"), err)
}

func chooseSeeds() (seeds []uint64, err error) {
	wanted := strings.FieldsFunc(*about, func(r rune) bool { return r == ',' })
	for _, name := range wanted {
		if !slices.ContainsFunc(themes, func(t theme) bool { return t.name == name }) {
			return nil, fmt.Errorf("-about: there is no theme %q", name)
		}
	}
	for seed := *firstSeed; uint64(len(seeds)) < *count; seed++ {
		if len(wanted) == 0 || slices.Contains(wanted, themeOf(seed).name) {
			seeds = append(seeds, seed)
		}
	}
	return seeds, nil
}

// playAll prints each difference as it is judged.
func (t tester) playAll(ctx context.Context, seeds []uint64) (total *tally, unexplained []outcome, err error) {
	total = newTally()
	var mu sync.Mutex
	processors := make(chan struct{}, runtime.GOMAXPROCS(0))
	// An interrupt lets the sequences under way finish: those that differ take longest, and must count.
	starting, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	context.AfterFunc(starting, stop)
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(2 * *atOnce)
	for _, seed := range seeds {
		if ctx.Err() != nil || starting.Err() != nil {
			break
		}
		all.Go(func() error {
			processors <- struct{}{}
			played, err := record(ctx, t.controllers, random(seed))
			<-processors
			if err != nil && len(played) > 0 && ctx.Err() == nil {
				fmt.Printf("\n# Seed %d failed.\n%s", seed, played.script(nil))
			}
			var o outcome
			if err == nil {
				o, err = t.judge(ctx, seed, played)
			}
			if err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			mu.Lock()
			defer mu.Unlock()
			total.add(o)
			if f := o.finding; o.unexplained() {
				unexplained = append(unexplained, o)
				fmt.Printf("\n# Seed %d differs.\n%s%s", seed, f.comment(), f.trace.script(f.kinds()))
			} else if f != nil {
				fmt.Printf("\n# Seed %d raced (%s).\n%s", seed, o.explanation, f.comment())
			}
			if total.sequences%100 == 0 {
				fmt.Fprintf(os.Stderr, "%d sequences judged\n", total.sequences)
			}
			return nil
		})
	}
	err = all.Wait()
	return total, unexplained, err
}
