package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/datadir"
	"kinship.dev/kinship/internal/web"
)

const (
	simulatedRuntime = "simulated"
	processRuntime   = "process"
	containerRuntime = "container"
)

// runtimeFlags say how Pods run.
type runtimeFlags struct {
	name        string
	images      []string
	archives    []string
	offline     bool
	allowRemote bool
}

// processes is the runtime for real containers, which only Linux has.
type processes interface {
	controlplane.Processes
	io.Closer
	LoadFile(ctx context.Context, path string) error
	Limitations() []string
	Images() map[string]string
	HasEarlierPods() bool
	MissingImages([]corev1.Pod) []string
}

func (f *runtimeFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.name, "runtime", simulatedRuntime,
		"run Pods as `KIND`: simulated; container, which runs their images; or process, which runs their commands with the host's programs")
	flags.StringArrayVar(&f.archives, "load", nil, "with --runtime container, add the images of the OCI or Docker archive `FILE`")
	flags.BoolVar(&f.offline, "offline", false, "contact no registry, and give Pods no route out of the cluster")
	flags.StringArrayVar(&f.images, "image", nil, "with --runtime process, let a program stand in for an image, as `NAME=PROGRAM`")
	flags.BoolVar(&f.allowRemote, "allow-remote-processes", false,
		"allow --runtime container or process with a --listen address beyond loopback: whoever may create a Pod can run programs as you")
	completeFlag(cmd, "runtime", []string{simulatedRuntime, containerRuntime, processRuntime})
}

func (f *clusterFlags) checkRuntime(cmd *cobra.Command) error {
	given, name := cmd.Flags().Changed, f.runtime.name
	if name != simulatedRuntime && name != processRuntime && name != containerRuntime {
		return fmt.Errorf("--runtime %q is not simulated, container or process", name)
	}
	if err := checkStoredRuntime(f.store.dataDir, name); err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(f.listen)
	switch {
	case given("image") && name != processRuntime:
		return errors.New("--image needs --runtime process")
	case given("load") && name != containerRuntime:
		return errors.New("--load needs --runtime container")
	case f.assumePodsWork && name == containerRuntime:
		return errors.New("--assume-pods-work is for simulated Pods, and --runtime container simulates none")
	case given("allow-remote-processes") && name == simulatedRuntime:
		return errors.New("--allow-remote-processes needs --runtime process or --runtime container")
	case name == simulatedRuntime:
		return nil
	case given("from"):
		return fmt.Errorf("--runtime %s is refused with --from: it would run the commands of the dump's Pods on this machine", name)
	case given("etcd"):
		return fmt.Errorf("--runtime %s is refused with --etcd: processes and volumes cannot follow the leader to another replica; "+
			"use --data-dir", name)
	case !f.runtime.allowRemote && !web.IsLoopback(host):
		return fmt.Errorf("--runtime %s is refused on %s, which is not a loopback address: whoever may create a Pod can run programs "+
			"as you; add --allow-remote-processes to accept that", name, f.listen)
	}
	return nil
}

// checkStoredRuntime refuses another runtime than the one that a data folder's Pods have run with.
// That one is not turned on automatically, since the folder may come from someone else.
func checkStoredRuntime(dataDir, name string) error {
	folder := datadir.UsedRuntimeFolder(dataDir)
	if dataDir == "" || folder == "" {
		return nil
	}
	stored, how := processRuntime, "processes"
	if usedImages(folder) {
		stored, how = containerRuntime, "containers"
	}
	switch name {
	case stored:
		return nil
	case simulatedRuntime:
		return fmt.Errorf("data folder %s: its Pods run as %s, and simulating them would finish Jobs without their work "+
			"and leave volumes unreclaimed: add --runtime %s", dataDir, how, stored)
	}
	return fmt.Errorf("data folder %s: its Pods run as %s, and would run other programs on the same volumes: use --runtime %s",
		dataDir, how, stored)
}

// openRuntime returns nil if Pods are simulated.
func (f *clusterFlags) openRuntime(ctx context.Context, cmd *cobra.Command, kept *store, log *slog.Logger) (processes, error) {
	if f.runtime.name == simulatedRuntime {
		return nil, nil
	}
	folder := ""
	if kept.dir != nil {
		folder = kept.dir.RuntimeFolder()
	}
	runtime, err := openProcesses(f.runtime, folder, f.kubeconfig.target, log)
	if err != nil || f.runtime.name == processRuntime {
		return runtime, err
	}
	for _, archive := range f.runtime.archives {
		if err := runtime.LoadFile(ctx, archive); err != nil {
			return nil, errors.Join(fmt.Errorf("--load: %w", err), runtime.Close())
		}
	}
	for _, note := range runtime.Limitations() {
		cmd.PrintErrln("kinship:", term.Safe(note))
	}
	return runtime, nil
}
