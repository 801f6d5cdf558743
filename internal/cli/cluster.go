package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"kinship.dev/kinship/examples"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/cli/rehearsal"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/datadir"
)

// clusterFlags are those that up and run share.
type clusterFlags struct {
	kubeconfig  kubeconfigFile
	listen      string
	controllers []string
	plugins     []string
	nodes       int
	example     string
	from        []string
	complete    bool
	verbose     bool
	store       storeFlags
	runtime     runtimeFlags
	stored      storedFlags
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	// This comes before all that can fail, so that no failed start leaves an earlier kubeconfig.
	cmd.PreRunE = func(*cobra.Command, []string) error { return f.kubeconfig.claim() }
	f.store.addTo(cmd)
	f.runtime.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig.path, "kubeconfig", "",
		"write the kubeconfig to `FILE` once the cluster is ready, and remove it at the end (default: a temporary file)")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:0", "serve on `ADDR`; port 0 takes a free one, and with --data-dir the default is the last port")
	flags.StringSliceVar(&f.controllers, "controllers", []string{"*"},
		"run the controllers in `LIST`: * is all, and -NAME leaves one out, of "+strings.Join(controller.Names(), ", "))
	flags.StringSliceVar(&f.plugins, "admission-plugins", nil,
		"change the admission plugins by `LIST`: NAME turns one on, such as OwnerReferencesPermissionEnforcement, and -NAME turns one off")
	flags.IntVar(&f.nodes, "nodes", 3, "simulate `N` nodes, named node-1 and so on; with a dump that names its own, the default is 0")
	flags.StringVar(&f.example, "example", "", "start with the example `NAME`, one of "+strings.Join(examples.Names(), ", "))
	flags.StringArrayVar(&f.from, "from", nil, "start with the dump at `PATH`: a file, folder or archive, or - for standard input")
	flags.BoolVar(&f.complete, "complete", false, "the dump omits no owner: collect the dependents of one that it lacks")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log the controllers' retries to standard error")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("controllers", cobra.FixedCompletions(controller.Names(), cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("example", cobra.FixedCompletions(examples.Names(), cobra.ShellCompDirectiveNoFileComp)))
}

// session is a running cluster and its kubeconfig.
type session struct {
	*controlplane.Cluster
	store *store
	// processes is nil if Pods are simulated.
	processes  processes
	kubeconfig *kubeconfigFile
	// recalled are the flags that came from an earlier start.
	recalled []string
}

func (f *clusterFlags) start(ctx context.Context, cmd *cobra.Command) (*session, error) {
	if len(f.from) == 0 && f.complete {
		return nil, errNoDump
	}
	if err := f.checkRuntime(cmd); err != nil {
		return nil, err
	}
	surviveBrokenPipes()
	level := slog.LevelWarn
	if f.verbose {
		level = slog.LevelInfo
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	// The libraries report a client's every mistake and hang-up as an error of their own.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	if f.verbose {
		klog.SetSlogLogger(log)
	}
	store, err := f.store.open(ctx, cmd)
	if err != nil {
		return nil, err
	}
	s := &session{store: store, kubeconfig: &f.kubeconfig}
	if err := f.startOnStore(ctx, cmd, s, log); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// startOnStore completes a session whose store is open. The kubeconfig comes last, since it says that the cluster is ready.
func (f *clusterFlags) startOnStore(ctx context.Context, cmd *cobra.Command, s *session, log *slog.Logger) (err error) {
	if s.recalled, err = f.recall(ctx, cmd, s.store.location); err != nil {
		return err
	}
	if s.processes, err = f.openRuntime(s.store, log); err != nil {
		if len(s.recalled) > 0 {
			return fmt.Errorf("%w (from an earlier start: %s)", err, shell.Line(s.recalled...))
		}
		return err
	}
	if err := f.checkImages(ctx, s); err != nil {
		return err
	}
	config := controlplane.DefaultConfig()
	config.Listen, config.Controllers, config.AdmissionPlugins, config.Nodes, config.Log = f.listen, f.controllers, f.plugins, f.nodes, log
	config.Etcd, config.Processes = s.store.location, s.processes
	if s.Cluster, err = f.startOnLastPort(ctx, cmd, config, s.store.dir); err != nil {
		return err
	}
	if err := f.remember(ctx, s); err != nil {
		return err
	}
	if s.store.dir != nil {
		if err := s.store.dir.RememberPort(s.Config().Host); err != nil {
			return err
		}
	}
	if f.example != "" {
		if err := s.applyExample(ctx, f.example); err != nil {
			return err
		}
	}
	return s.kubeconfig.write(s.Config())
}

// startOnLastPort keeps the kubeconfigs of a data folder working, unless the user names an address.
func (f *clusterFlags) startOnLastPort(ctx context.Context, cmd *cobra.Command, config controlplane.Config, dir *datadir.Dir) (*controlplane.Cluster, error) {
	if dir != nil && dir.LastPort() != "" && !cmd.Flags().Changed("listen") {
		asBefore := config
		asBefore.Listen = net.JoinHostPort("127.0.0.1", dir.LastPort())
		cluster, err := controlplane.Start(ctx, asBefore)
		if refused := (*net.OpError)(nil); !errors.As(err, &refused) || refused.Op != "listen" {
			return cluster, err
		}
		config.Log.Warn("taking another port than last time, so earlier kubeconfigs do not reach the cluster", "cause", err)
	}
	return f.startWithDump(ctx, cmd, config)
}

// startWithDump starts a cluster with the dump, if there is one, and says what became of that.
func (f *clusterFlags) startWithDump(ctx context.Context, cmd *cobra.Command, config controlplane.Config) (*controlplane.Cluster, error) {
	if len(f.from) == 0 {
		return controlplane.Start(ctx, config)
	}
	snap, err := dump.Read(f.from, dump.Options{
		Complete: f.complete, Stdin: cmd.InOrStdin(), Keep: snapshot.Keep{Applied: true, Secrets: true}, Check: rehearsal.Check,
		Unreadable: warnOfUnreadable(cmd),
	})
	if err != nil {
		return nil, err
	}
	staged := rehearsal.New(snap)
	staged.Configure(&config)
	if staged.HasNodes() && !cmd.Flags().Changed("nodes") {
		config.Nodes = 0
	}
	cluster, err := controlplane.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	for _, line := range staged.Report() {
		cmd.PrintErrln(term.Safe(line))
	}
	return cluster, nil
}

// close also serves a session that has only partly started.
func (s *session) close() error {
	err := s.kubeconfig.remove()
	if s.Cluster != nil {
		err = errors.Join(err, s.Stop())
	}
	if s.processes != nil {
		err = errors.Join(err, s.processes.Close())
	}
	return errors.Join(err, s.store.close())
}
