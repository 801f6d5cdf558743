package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/web"
)

func newRun() *cobra.Command {
	var flags clusterFlags
	var page uiFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command against a throw-away cluster",
		Long: `Run COMMAND with KUBECONFIG set to a throw-away cluster, forward signals to it, and exit with its status.
With --data-dir or --etcd, the cluster is kept for the next start.`,
		Example: `  kinship run -- kubectl get namespaces
  kinship run -- go test ./...
  kinship run --ui --example shop -- bash
  kinship run --from cluster.yaml -- bash`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a command to run, as in: kinship run -- kubectl get namespaces")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var ui *web.Server
			if page.wanted() {
				if ui, err = web.Listen(*page.address); err != nil {
					return err
				}
				defer ui.Close()
			}
			signals := make(chan os.Signal, 4)
			forwarded := append(stopSignals(), syscall.SIGQUIT)
			signal.Notify(signals, forwarded...)
			defer signal.Stop(signals)
			inherited := os.Environ() // Starting a runtime changes GODEBUG.
			starting, started := signal.NotifyContext(cmd.Context(), forwarded...)
			cluster, err := flags.start(starting, cmd)
			started()
			if err != nil {
				return err
			}
			var status int
			err = cluster.whileShowing(cmd, ui, func() (err error) {
				status, err = runCommand(args, cluster.environment(inherited), signals)
				return err
			})
			if err = errors.Join(err, cluster.close()); err == nil && status != 0 {
				return exitStatus(status)
			}
			return err
		},
	}
	flags.addTo(cmd)
	page = addUIFlags(cmd)
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func (s *session) environment(inherited []string) []string {
	env := append(slices.Clip(inherited), "KUBECONFIG="+s.kubeconfig.path)
	// kubectl caches discovery in ~/.kube by port, and would reuse a stale cache when a later cluster got the same port.
	if s.kubeconfig.temporary != "" && os.Getenv("KUBECACHEDIR") == "" {
		env = append(env, "KUBECACHEDIR="+filepath.Join(s.kubeconfig.temporary, "cache"))
	}
	return env
}

// runCommand returns the status as a shell would report it.
func runCommand(args, env []string, signals <-chan os.Signal) (int, error) {
	child := exec.Command(args[0], args[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	if err := child.Start(); err != nil {
		return 0, fmt.Errorf("run the command: %w", err)
	}
	toChild := newForwarder(child.Process)
	defer toChild.close()
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			toChild.forward(received)
		case err := <-ended:
			if child.ProcessState == nil {
				return 0, fmt.Errorf("wait for the command: %w", err)
			}
			return shell.Status(child.ProcessState), nil
		}
	}
}
