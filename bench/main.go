// Command bench runs the same workloads on Kinship and on Kubernetes, and prints
// their times and ratios. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// settings are the command's flags.
type settings struct {
	rows    string
	runs    int
	shrink  int
	only    string
	timeout time.Duration
	list    bool
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) > 1 && args[0] == probeCommand {
		return runProbe(ctx, args[1], args[2:])
	}
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	rows := allRows(sizes{s.shrink})
	if s.list {
		return printRows(os.Stdout, rows)
	}
	if rows, err = selectRows(rows, s.rows); err != nil {
		return err
	}

	l, err := openLab(ctx)
	if err != nil {
		return err
	}
	var results []result
	var failures []error
	for _, r := range rows {
		res, err := r.measure(ctx, l, s, os.Stderr)
		results = append(results, res)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			failures = append(failures, err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return errors.Join(append(failures, printResults(os.Stdout, results, s.runs), l.close())...)
}

func parseFlags(args []string) (settings, error) {
	var s settings
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&s.rows, "rows", "", "`names` of the rows to run, separated by commas (default all but the long ones)")
	flags.IntVar(&s.runs, "runs", 5, "runs of each row on each side")
	flags.IntVar(&s.shrink, "shrink", 1, "divide every workload's size by `N`, to try the rows quickly")
	flags.StringVar(&s.only, "only", "", "run one `side` alone: kinship or kubernetes")
	flags.DurationVar(&s.timeout, "timeout", 20*time.Minute, "limit on one run")
	flags.BoolVar(&s.list, "list", false, "print the rows and exit")
	switch err := flags.Parse(args); {
	case err != nil:
		return s, err
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q; name rows with -rows", flags.Arg(0))
	case s.runs < 1 || s.shrink < 1:
		return s, errors.New("-runs and -shrink must be at least 1")
	case s.only != "" && s.only != string(onKinship) && s.only != string(onKubernetes):
		return s, fmt.Errorf("-only must be %s or %s, not %q", onKinship, onKubernetes, s.only)
	}
	return s, nil
}
