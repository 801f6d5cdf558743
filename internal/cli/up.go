package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/shell"
	"kinship.dev/kinship/internal/term"
)

func newUp() *cobra.Command {
	var flags clusterFlags
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a cluster until interrupted",
		Long:  "Run a cluster until SIGINT or SIGTERM. It lives in memory, unless --data-dir or --etcd keeps it.\n~/.kube/config is never touched.",
		Example: `  kinship up --kubeconfig kinship.yaml
  kinship up --example shop
  kinship up --data-dir ./cluster
  kinship up --etcd http://127.0.0.1:2379
  kinship up --from cluster.yaml
  kinship up --controllers '*,-garbagecollector'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			cluster, err := flags.start(ctx, cmd)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Kinship is ready at %s. In another terminal:\n\n  export KUBECONFIG=%s\n  kubectl get namespaces\n\nThe cluster is kept in %s.\nPress Ctrl-C to stop.\n",
				cluster.Config().Host, shell.Quote(cluster.kubeconfig), term.Safe(cluster.store.where))
			if err == nil {
				<-ctx.Done()
			}
			stop() // A second signal ends the program at once.
			return errors.Join(err, cluster.close())
		},
	}
	flags.addTo(cmd)
	return cmd
}
