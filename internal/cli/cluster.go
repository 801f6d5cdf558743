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
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/storage/datadir"
)

// clusterFlags are the flags that up and run share.
type clusterFlags struct {
	kubeconfig     kubeconfigFile
	listen         string
	release        releaseFlags
	assumePodsWork bool
	controllers    []string
	plugins        []string
	nodes          int
	nodeOptions    nodes.Options
	apply          []string
	serverSide     bool
	example        string
	from           []string
	complete       bool
	verbose        bool
	store          storeFlags
	runtime        runtimeFlags
	stored         storedFlags
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	// Remove a stale kubeconfig before anything can fail, so that a script never takes it for a ready cluster.
	cmd.PreRunE = func(*cobra.Command, []string) error { return f.kubeconfig.claim() }
	f.store.addTo(cmd)
	f.runtime.addTo(cmd)
	f.addShapeTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig.path, "kubeconfig", "",
		"write the kubeconfig to `FILE` once the cluster is ready, and remove it on exit (default: a temporary file)")
	flags.StringVar(&f.listen, "listen", anyLoopbackPort,
		"serve the API on `ADDR`; port 0 picks a free port (with --data-dir, the default is the port used last time)")
	flags.StringVar(&f.example, "example", "", "start with the example `NAME`, one of "+strings.Join(examples.Names(), ", "))
	flags.StringArrayVar(&f.from, "from", nil, "start with the objects in the dump at `PATH`: a file, folder or archive, or - for stdin")
	flags.BoolVar(&f.complete, "complete", false, "treat the dump as complete: garbage-collect objects whose owners are not in it")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log the controllers' retries to standard error")
	completeFlag(cmd, "example", examples.Names())
}

// addShapeTo adds the flags that say what a new cluster is and holds, wherever it is kept. explore has only these.
func (f *clusterFlags) addShapeTo(cmd *cobra.Command) {
	f.release.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.assumePodsWork, "assume-pods-work", false,
		"take simulated Pods to have done what their programs would, so that charts with hooks and webhooks install")
	flags.StringSliceVar(&f.controllers, "controllers", []string{"*"},
		"comma-separated `LIST` of controllers to run: * enables all, and -NAME disables one. "+
			"The names are "+strings.Join(controller.Names(), ", "))
	flags.StringSliceVar(&f.plugins, "admission-plugins", nil,
		"comma-separated `LIST` of admission plugins to enable (NAME) or disable (-NAME), "+
			"such as OwnerReferencesPermissionEnforcement")
	flags.IntVar(&f.nodes, "nodes", 3, "create `N` nodes, named node-1 and so on; none by default if the --from dump has nodes")
	flags.StringArrayVar(&f.nodeOptions.Labels, "node-labels", nil, "label all nodes, or one, as `[NODE:]KEY=VALUE,...`")
	flags.StringArrayVar(&f.nodeOptions.Taints, "node-taints", nil, "taint all nodes, or one, as `[NODE:]KEY[=VALUE]:EFFECT,...`")
	flags.StringArrayVar(&f.nodeOptions.Capacity, "node-capacity", nil,
		"set the room on all nodes, or one, as `[NODE:]RESOURCE=QUANTITY,...`, such as cpu=2,memory=4Gi")
	flags.StringSliceVar(&f.nodeOptions.Zones, "zones", nil, "put the nodes into the zones of a comma-separated `LIST`, in turn")
	flags.StringArrayVar(&f.apply, "apply", nil,
		"apply the manifests at `PATH` as kubectl apply does, CRDs first: a file, folder or kustomization, or - for stdin")
	flags.BoolVar(&f.serverSide, "server-side", false, "make --apply work as kubectl apply --server-side does, which large CRDs need")
	completeFlag(cmd, "controllers", controller.Names())
}

// shape applies the flags of addShapeTo, apart from the release and the manifests.
func (f *clusterFlags) shape(config *controlplane.Config) {
	config.Controllers, config.AdmissionPlugins, config.AssumePodsWork = f.controllers, f.plugins, f.assumePodsWork
	config.Nodes, config.NodeOptions = f.nodes, f.nodeOptions
}

// completeFlag makes shell completion offer the values for a flag.
func completeFlag(cmd *cobra.Command, flag string, values []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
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
	if err := f.release.check(cmd); err != nil {
		return nil, err
	}
	manifests, err := f.readManifests(cmd)
	if err != nil {
		return nil, err
	}
	surviveBrokenPipes()
	level := slog.LevelWarn
	if f.verbose {
		level = slog.LevelInfo
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	// Kubernetes' libraries log every bad request and client disconnect as an error.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	if f.verbose {
		klog.SetSlogLogger(log)
	}
	store, err := f.store.open(ctx, cmd, f.release.checkStored)
	if err != nil {
		return nil, err
	}
	s := &session{store: store, kubeconfig: &f.kubeconfig}
	err = f.startOnStore(ctx, cmd, s, log)
	if err == nil {
		err = f.applyManifests(ctx, cmd.ErrOrStderr(), s.Cluster, manifests)
	}
	if err == nil {
		err = s.kubeconfig.write(s.Config()) // This comes last, as the signal of readiness.
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// startOnStore starts the cluster of a session whose store is open.
func (f *clusterFlags) startOnStore(ctx context.Context, cmd *cobra.Command, s *session, log *slog.Logger) (err error) {
	if s.recalled, err = f.recall(ctx, cmd, s.store.location); err != nil {
		return err
	}
	config := controlplane.DefaultConfig()
	if len(f.from) == 0 { // Otherwise the release depends on the dump.
		if config.Release, err = f.release.resolveOn(ctx, s); err != nil {
			return err
		}
	}
	if s.processes, err = f.openRuntime(ctx, cmd, s.store, log); err != nil {
		if len(s.recalled) > 0 {
			return fmt.Errorf("%w (from an earlier start: %s)", err, shell.Line(s.recalled...))
		}
		return err
	}
	if err := f.checkImages(ctx, s, config.Release); err != nil {
		return err
	}
	controlplane.LimitProcessMemory()
	f.shape(&config)
	config.Listen, config.Log, config.Etcd, config.Processes = f.listen, log, s.store.location, s.processes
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
		return s.applyExample(ctx, f.example)
	}
	return nil
}

// startOnLastPort reuses a data folder's previous port unless --listen is given, so that existing kubeconfigs keep working.
func (f *clusterFlags) startOnLastPort(
	ctx context.Context, cmd *cobra.Command, config controlplane.Config, dir *datadir.Dir,
) (*controlplane.Cluster, error) {
	if dir != nil && dir.LastPort() != "" && !cmd.Flags().Changed("listen") {
		asBefore := config
		asBefore.Listen = net.JoinHostPort("127.0.0.1", dir.LastPort())
		cluster, err := controlplane.Start(ctx, asBefore)
		if refused := (*net.OpError)(nil); !errors.As(err, &refused) || refused.Op != "listen" {
			return cluster, err
		}
		config.Log.Warn("the previous port is not available, so earlier kubeconfigs will not reach the cluster", "cause", err)
	}
	return f.startWithDump(ctx, cmd, config)
}

// startWithDump starts a cluster, loads the --from dump if there is one, and reports what was loaded.
func (f *clusterFlags) startWithDump(ctx context.Context, cmd *cobra.Command, config controlplane.Config) (*controlplane.Cluster, error) {
	if len(f.from) == 0 {
		return controlplane.Start(ctx, config)
	}
	places := map[*snapshot.Object]string{}
	snap, err := dump.Read(f.from, dump.Options{
		Complete: f.complete, Stdin: cmd.InOrStdin(), Keep: snapshot.Keep{Applied: true, Secrets: true}, Check: rehearsal.Check,
		Unreadable: warnOfUnreadable(cmd), OnManifest: func(obj *snapshot.Object, place string) { places[obj] = place },
	})
	if err != nil {
		return nil, err
	}
	rel, err := f.release.Resolve(rehearsal.ReleaseOf(snap))
	if err != nil {
		return nil, err
	}
	staged := rehearsal.New(snap, rel)
	if err := staged.Validate(ctx, places); err != nil {
		return nil, err
	}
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

// close stops the session. It is safe to call after a failed start.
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
