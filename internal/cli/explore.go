package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/cli/explore"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/manifest"
	"kinship.dev/kinship/internal/web"
)

// mostDefaultJobs bounds the default of --jobs, since each run has a cluster and an operator in memory.
const mostDefaultJobs = 16

type exploreCommand struct {
	cmd     *cobra.Command
	cluster clusterFlags
	options explore.Options
	faults  []string
	format  *format
	bar     *term.Progress

	replay    string
	debug, ui bool
	uiAddress *string
}

func newExplore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore --operator COMMAND [flags] -- TEST [ARG...]",
		Short: "Find the bugs that an operator shows only after a crash or on a stale cache",
		Long: `Run an operator and its test on a fresh cluster again and again, with one fault each time: a crash, a lost reply, an error,
a watch that lags or skips, or a restart on an earlier state. Report what ends differently from the runs with no fault.
The exit status is 0 with no finding, 1 with some, and 2 on an error.`,
		Example: `  kinship explore --apply config/crd --operator ./bin/manager -- ./test.sh
  kinship explore --apply crd.yaml --operator 'python3 main.py' --budget 2m -- pytest`,
	}
	e := &exploreCommand{cmd: cmd, format: addFormat(cmd), uiAddress: addUIAddress(cmd, "ui-listen")}
	e.cluster.addShapeTo(cmd)
	flags, o := cmd.Flags(), &e.options
	flags.SetInterspersed(false)
	flags.StringVar(&o.Operator, "operator", "", "start the operator with the shell command `COMMAND`, which must stay in the foreground")
	flags.StringVar(&o.ServiceAccount, "service-account", "", "run the operator as `NAMESPACE/NAME` (default: one that may do anything)")
	flags.IntVar(&o.WebhookPort, "webhook-port", 9443, "call the manifests' webhooks on this loopback `PORT`; 0 picks $KINSHIP_WEBHOOK_PORT")
	for _, kind := range faults.Kinds() {
		e.faults = append(e.faults, string(kind))
	}
	flags.StringSliceVar(&e.faults, "faults", e.faults, "comma-separated `LIST` of the faults to try")
	flags.StringArrayVar((*[]string)(&o.Ignore), "ignore", nil, "do not compare what matches `KIND/NAMESPACE/NAME[:FIELD]`")
	flags.IntVar(&o.Jobs, "jobs", min(3*runtime.GOMAXPROCS(0), mostDefaultJobs), "make `N` runs at once")
	flags.Lookup("jobs").DefValue = "3 for each processor"
	flags.DurationVar(&o.Budget, "budget", 10*time.Minute, "try no further fault after this long")
	flags.DurationVar(&o.QuietFor, "quiet-for", 750*time.Millisecond, "how long the operator must do nothing new to count as done")
	flags.DurationVar(&o.Patience, "patience", 5*time.Second, "how long a difference must last to be a finding")
	flags.DurationVar(&o.Timeout, "timeout", 5*time.Minute, "the longest that one run may take")
	flags.StringVar(&e.replay, "replay", "", "try only the fault `TRIAL`, as a finding gives it, and show the output")
	flags.BoolVar(&e.debug, "debug", false, "with --replay, make only that run, with no comparison, and wait for a debugger")
	flags.BoolVar(&e.ui, "ui", false, "with --replay, show the run in the web UI's timeline until interrupted")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		if err := e.prepare(args); err != nil {
			return err
		}
		err := e.run(ctx)
		e.bar.Clear()
		if failure := (*explore.Failure)(nil); errors.As(err, &failure) {
			cmd.PrintErr(failure.Output)
		}
		return err
	}
	return cmd
}

func (e *exploreCommand) check() error {
	o, changed := &e.options, e.cmd.Flags().Changed
	namespace, name, _ := strings.Cut(o.ServiceAccount, "/")
	switch {
	case strings.TrimSpace(o.Operator) == "":
		return errors.New("give the command that starts the operator, as in: --operator ./bin/manager")
	case len(o.Test) == 0:
		return errors.New("name the test, as in: kinship explore --operator ./bin/manager -- ./test.sh")
	case o.ServiceAccount != "" && (namespace == "" || name == ""):
		return fmt.Errorf("--service-account %q is not NAMESPACE/NAME", o.ServiceAccount)
	case o.Jobs < 1 || min(o.Budget, o.QuietFor, o.Patience, o.Timeout) <= 0:
		return errors.New("--jobs, --budget, --quiet-for, --patience and --timeout must be above 0")
	case o.WebhookPort < 0 || o.WebhookPort > 65535:
		return fmt.Errorf("--webhook-port %d is not a port", o.WebhookPort)
	case !changed("replay") && (e.debug || e.ui):
		return errors.New("--debug and --ui are for one run: give --replay too")
	}
	if _, err := exec.LookPath(o.Test[0]); err != nil {
		return fmt.Errorf("find the test: %w", err)
	}
	if err := o.Ignore.Check(); err != nil {
		return fmt.Errorf("--ignore: %w", err)
	}
	return e.cluster.release.check(e.cmd)
}

// prepare completes the options from the flags.
func (e *exploreCommand) prepare(test []string) error {
	o := &e.options
	o.Test, e.ui = test, e.ui || e.cmd.Flags().Changed("ui-listen")
	if err := e.check(); err != nil {
		return err
	}
	for _, name := range e.faults {
		kind, err := faults.ParseKind(name)
		if err != nil {
			return fmt.Errorf("--faults: %w", err)
		}
		o.Faults = append(o.Faults, kind)
	}
	manifests, err := e.cluster.readManifests(e.cmd)
	if err != nil {
		return err
	}
	surviveBrokenPipes()
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	e.bar = term.NewProgress(e.cmd.ErrOrStderr())
	o.Progress, o.ReplayCommand = e.bar.Show, e.replayCommand
	var warned atomic.Bool
	o.StartCluster = func(ctx context.Context, prepare func(*manifest.Object) error) (*controlplane.Cluster, error) {
		warnings := e.cmd.ErrOrStderr()
		if warned.Swap(true) {
			warnings = io.Discard
		}
		return e.startCluster(ctx, manifests, prepare, warnings)
	}
	return nil
}

func (e *exploreCommand) startCluster(
	ctx context.Context, manifests []*manifest.Object, prepare func(*manifest.Object) error, warnings io.Writer,
) (*controlplane.Cluster, error) {
	copies := make([]*manifest.Object, len(manifests))
	for i, obj := range manifests {
		copies[i] = new(*obj)
		copies[i].Unstructured = *obj.DeepCopy()
		if err := prepare(copies[i]); err != nil {
			return nil, err
		}
	}
	config := controlplane.DefaultConfig()
	config.ReleaseOptions = e.cluster.release.Options
	e.cluster.shape(&config)
	cluster, err := controlplane.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := e.cluster.applyManifests(ctx, warnings, cluster, copies); err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return cluster, nil
}

// replayCommand repeats the flags that shape a run, and leaves out those that shape the search.
func (e *exploreCommand) replayCommand(trial explore.Trial) string {
	words := []string{"kinship", "explore", "--replay", trial.String()}
	e.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"replay", "debug", "ui", "ui-listen", "output", "faults", "budget"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.NoOptDefVal != "" {
				words = append(words, "--"+flag.Name+"="+value)
			} else {
				words = append(words, "--"+flag.Name, value)
			}
		}
	})
	return shell.Line(slices.Concat(words, []string{"--"}, e.options.Test)...)
}

func (e *exploreCommand) run(ctx context.Context) error {
	if e.cmd.Flags().Changed("replay") {
		return e.runReplay(ctx)
	}
	report, err := explore.Search(ctx, e.options)
	if report == nil {
		return err
	}
	printed := e.print(report)
	if errors.Is(err, explore.ErrInterrupted) {
		return cmp.Or(printed, err)
	}
	return cmp.Or(err, printed)
}

// print returns the exit status for findings as its error.
func (e *exploreCommand) print(report *explore.Report) (err error) {
	e.bar.Clear()
	if e.format.name == "json" {
		err = term.JSON(e.cmd.OutOrStdout(), report)
	} else {
		err = report.WriteText(e.cmd.OutOrStdout())
	}
	if err == nil && len(report.Findings) > 0 {
		return exitStatus(1)
	}
	return err
}

func (e *exploreCommand) runReplay(ctx context.Context) error {
	trial, err := explore.ParseTrial(e.replay)
	if err != nil {
		return fmt.Errorf("--replay: %w", err)
	}
	var source *web.Source
	stage := explore.Stage{Output: os.Stderr, Debug: e.debug, Finished: e.print}
	stage.Started = func(*rest.Config) error {
		e.bar.Clear()
		return nil
	}
	stage.Note = func(revision uint64, text string) {
		e.cmd.PrintErrln("kinship:", term.Safe(text))
		if source != nil {
			source.Note(revision, text)
		}
	}
	if e.debug {
		stage.Finished = func(report *explore.Report) error {
			if len(report.Findings) > 0 {
				return e.print(report)
			}
			e.cmd.PrintErrln("kinship: the run has ended. With --debug, it is not compared with others.")
			return nil
		}
	}
	if !e.ui {
		return explore.Replay(ctx, e.options, trial, stage)
	}
	server, err := web.Listen(*e.uiAddress)
	if err != nil {
		return err
	}
	defer server.Close()
	finished := stage.Finished
	stage.Started = func(config *rest.Config) (err error) {
		e.bar.Clear()
		source, err = web.Follow(quiet.Context(ctx), config, web.Options{Title: "Replay of " + trial.String(), All: true})
		return err
	}
	stage.Finished = func(report *explore.Report) error {
		defer source.Stop()
		verdict := finished(report)
		if err := announceUI(e.cmd, server, url.Values{"view": {"timeline"}}); err != nil {
			return err
		}
		return cmp.Or(server.Show(ctx, source), verdict)
	}
	return explore.Replay(ctx, e.options, trial, stage)
}
