package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/datadir"
	"kinship.dev/kinship/internal/web"
)

const (
	simulatedRuntime = "simulated"
	processRuntime   = "process"
)

// runtimeFlags say how Pods run.
type runtimeFlags struct {
	name        string
	images      []string
	allowRemote bool
}

type processes interface {
	controlplane.Processes
	io.Closer
	Images() map[string]string
	HasEarlierPods() bool
	MissingImages([]corev1.Pod) []string
}

func (f *runtimeFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "runtime", simulatedRuntime, "run Pods as `KIND`: simulated, or process, which runs their commands in sandboxes on Linux")
	flags.StringArrayVar(&f.images, "image", nil, "with --runtime process, let a program stand in for an image, as `NAME=PROGRAM`")
	flags.BoolVar(&f.allowRemote, "allow-remote-processes", false,
		"allow --runtime process with a --listen address beyond loopback: whoever may create a Pod can run programs as you")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("runtime", cobra.FixedCompletions([]string{simulatedRuntime, processRuntime}, cobra.ShellCompDirectiveNoFileComp)))
}

func (f *clusterFlags) checkRuntime(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	host, _, _ := net.SplitHostPort(f.listen)
	switch runtime := f.runtime; {
	case runtime.name == simulatedRuntime && f.store.dataDir != "" && datadir.RanProcesses(f.store.dataDir):
		// It is not turned on unasked, since a folder may come from someone else.
		return fmt.Errorf("data folder %s: its Pods run as processes, and simulating them would finish Jobs without their work "+
			"and leave volumes unreclaimed: add --runtime process", f.store.dataDir)
	case runtime.name == simulatedRuntime:
		for _, name := range []string{"image", "allow-remote-processes"} {
			if given(name) {
				return fmt.Errorf("--%s needs --runtime process", name)
			}
		}
	case runtime.name != processRuntime:
		return fmt.Errorf("--runtime %q is neither simulated nor process", runtime.name)
	case given("from"):
		return errors.New("--runtime process is refused with --from: it would run the commands of the dump's Pods on this machine")
	case given("etcd"):
		return errors.New("--runtime process is refused with --etcd: processes and volumes cannot follow the leader to another replica; use --data-dir")
	case !runtime.allowRemote && !web.IsLoopback(host):
		return fmt.Errorf("--runtime process is refused on %s, which is not a loopback address: whoever may create a Pod can run programs "+
			"as you; add --allow-remote-processes to accept that", f.listen)
	}
	return nil
}

// openRuntime returns nil if Pods are simulated.
func (f *clusterFlags) openRuntime(kept *store, log *slog.Logger) (processes, error) {
	if f.runtime.name != processRuntime {
		return nil, nil
	}
	folder := ""
	if kept.dir != nil {
		folder = kept.dir.RuntimeFolder()
	}
	return openProcesses(f.runtime.images, folder, f.kubeconfig.target, log)
}
