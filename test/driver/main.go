// Command driver runs a suite of kubectl-level tests on a choice of cluster. Start it with test/run, which builds it.
//
// A suite (suites.go) turns files into cases, and a case is a command that needs a cluster. A target (targets.go) provides that
// cluster. The pool (pool.go) runs the cases and counts the results. The driver imports only the standard library, so that it
// compiles in a moment.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

const usage = `Usage: test/run [FLAG...] [NAME | 'PATTERN']...

Runs the named cases of a suite, or all of them. KINSHIP names a kinship binary that is already built.

`

// options holds the command line.
type options struct {
	dir, suite, target string
	patterns           []string
	jobs               int
	record, verbose    bool
}

func main() {
	if len(os.Args) == 3 && os.Args[1] == rehearseCommand {
		if err := rehearse(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	o := parseFlags()
	if err := o.validate(); err != nil {
		exit(err)
	}
	if o.target == reference && suites[o.suite].needsKubelet && os.Getenv(insideMachine) == "" {
		exit(rerunInMachine(o))
	}
	result, err := run(ctx, o)
	stop()
	if err != nil {
		exit(err)
	}
	fmt.Printf("%d passed, %d failed\n", result.passed, result.failed)
	if result.failed > 0 {
		os.Exit(1)
	}
}

func exit(err error) {
	fmt.Fprintln(os.Stderr, "test/run:", err)
	os.Exit(2)
}

func parseFlags() options {
	var o options
	flag.StringVar(&o.dir, "dir", "test", "the repository's test `folder`")
	flag.StringVar(&o.suite, "suite", "scenarios", "the `suite`: "+names(suites))
	flag.StringVar(&o.target, "on", cmp.Or(os.Getenv("STORE"), memory), "the `cluster`: "+names(targets)+"; STORE sets the default")
	flag.IntVar(&o.jobs, "jobs", 0, "how many cases run at once (default: two per core, or one on the reference)")
	flag.BoolVar(&o.record, "record", false, "rewrite the named cases' .want files; needs -on reference")
	flag.BoolVar(&o.verbose, "v", false, "show the output of cases that pass, and the attached controllers' retries")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	o.patterns = flag.Args()
	if o.jobs <= 0 {
		o.jobs = 2 * runtime.NumCPU()
		if o.target == reference {
			o.jobs = 1 // Its cases share one cluster, and some change cluster-scoped objects.
		}
	}
	return o
}

func names[T any](table map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(table)), ", ")
}

func (o options) validate() error {
	s, known := suites[o.suite]
	switch {
	case !known:
		return fmt.Errorf("no suite is named %q; choose from %s", o.suite, names(suites))
	case !slices.Contains(s.targets, o.target):
		return fmt.Errorf("suite %s does not run on %q; choose from %s", o.suite, o.target, strings.Join(s.targets, ", "))
	case o.record && !s.hasTranscripts:
		return fmt.Errorf("suite %s has no transcripts to record", o.suite)
	case o.record && o.target != reference:
		return errors.New("transcripts come only from Kubernetes: -record needs -on reference")
	case o.record && len(o.patterns) == 0:
		return errors.New("name the cases to record")
	}
	return nil
}

func run(ctx context.Context, o options) (tally, error) {
	w, err := newWorkspace(o)
	if err != nil {
		return tally{}, err
	}
	defer w.remove()

	s, t := suites[o.suite], targets[o.target]
	cases, err := s.selectCases(w)
	if err != nil {
		return tally{}, err
	}
	if err := w.prepare(ctx, s, t); err != nil {
		return tally{}, err
	}
	p := &pool{workspace: w, out: os.Stdout}
	for _, group := range t.group(cases) {
		c, err := t.start(ctx, w, group[0])
		if err != nil {
			return tally{}, err
		}
		p.runAll(ctx, c, group)
		if err := errors.Join(c.stop(), ctx.Err()); err != nil {
			return tally{}, err
		}
	}
	return p.tally, nil
}
