// Command manifests sends mutated manifests to Kubernetes and to Kinship as dry runs, and compares
// the answers. README.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/klog/v2"
)

const workers = 4

var (
	kubeconfig = flag.String("kubeconfig", "", "the kubeconfig `file` of a throw-away reference cluster (required)")
	randomSeed = flag.Uint64("seed", 1, "decides every manifest")
	creates    = flag.Int("creates", 5000, "how many creates to try")
	updates    = flag.Int("updates", 0, "how many updates to try; they need a reference that runs no controllers")
	kindFilter = flag.String("kinds", "", "try only the kinds that match this `regexp`")
	only       = flag.String("only", "", "try only the manifests with these `numbers`, such as 7,12, and print them")
)

func main() {
	flag.Parse()
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // The libraries log many of the invalid inputs that they reject.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "manifests:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if *kubeconfig == "" || flag.NArg() > 0 {
		return errors.New("usage: manifests -kubeconfig FILE [flags]; -help lists the flags")
	}
	filter, err := regexp.Compile("^(" + *kindFilter + ")")
	if err != nil {
		return fmt.Errorf("-kinds: %w", err)
	}
	l, err := openLab(ctx, *kubeconfig)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close(context.WithoutCancel(ctx))) }()
	if *updates > 0 && l.controlled {
		return errors.New("-updates needs a reference started with CONTROLLERS=0, since controllers would edit the stored objects")
	}
	seeds, err := l.loadSeeds(ctx)
	if err != nil {
		return err
	}
	words, err := newVocabulary(seeds)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(seeds), func(s *seed) bool { return !filter.MatchString(s.kind.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("-kinds: no kind matches %q", *kindFilter)
	}

	unexplained, err := l.runPhase(ctx, "creates", 0, *creates, newDeck(chosen, words).create)
	if err != nil {
		return err
	}
	if *updates > 0 {
		stored, err := l.storeSeeds(ctx, chosen)
		if err != nil {
			return err
		}
		more, err := l.runPhase(ctx, "updates", *creates, *updates, newDeck(stored, words).update)
		if err != nil {
			return err
		}
		unexplained += more
	}
	if unexplained > 0 {
		return fmt.Errorf("%d differences are not known ones", unexplained)
	}
	return nil
}

// runPhase tries the manifests with count numbers from first on, prints a report, and returns how
// many differences are not known ones.
func (l *lab) runPhase(ctx context.Context, title string, first, count int, deal func(number int) *trial) (int, error) {
	var numbers []int
	for n := first; n < first+count; n++ {
		if *only == "" || slices.Contains(strings.Split(*only, ","), strconv.Itoa(n)) {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == 0 {
		return 0, nil
	}
	results := make([]result, len(numbers))
	errs := make([]error, workers)
	var next atomic.Int64
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(numbers) && errs[worker] == nil; i = int(next.Add(1)) - 1 {
				results[i], errs[worker] = l.judge(ctx, deal(numbers[i]))
			}
		})
	}
	group.Wait()
	if err := errors.Join(errs...); err != nil {
		return 0, err
	}
	if *only != "" {
		for _, n := range numbers {
			fmt.Printf("#%d %s\n", n, encode(deal(n).manifest))
		}
	}
	return report(title, results), nil
}
