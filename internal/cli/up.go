package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/web"
)

func newUp() *cobra.Command {
	var flags clusterFlags
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run a cluster until interrupted",
		Long: "Run a cluster until SIGINT or SIGTERM. It is stored in memory, unless --data-dir or --etcd is given.\n" +
			"It never replaces a kubeconfig that it did not write.",
		Example: `  kinship up --kubeconfig kinship.yaml
  kinship up --detach --kubeconfig kinship.yaml --apply config/crd
  kinship up --example shop --ui
  kinship up --runtime process --example greeter
  kinship up --data-dir ./cluster
  kinship up --etcd http://127.0.0.1:2379
  kinship up --from cluster.yaml
  kinship up --controllers '*,-garbagecollector'`,
		Args: noArguments,
	}
	flags.addTo(cmd)
	page := addUIFlags(cmd)
	detach := cmd.Flags().Bool("detach", false,
		"return once the cluster is ready, and leave it running until kinship down; it logs to the --kubeconfig's name plus "+logSuffix)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *detach {
			if err := flags.checkDetach(page.wanted()); err != nil {
				return err
			}
			return flags.detach(cmd)
		}
		var ui *web.Server
		if page.wanted() {
			if ui, err = web.Listen(*page.address); err != nil {
				return err
			}
			defer ui.Close()
		}
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		cluster, err := flags.start(ctx, cmd)
		if err != nil {
			return err
		}
		err = cluster.serve(ctx, cmd, ui)
		err = errors.Join(err, cluster.kubeconfig.remove())
		stop() // A second signal ends the program at once.
		return errors.Join(err, cluster.close())
	}
	return cmd
}

const readyMessage = `Kinship is ready at %s. In another terminal:

  export KUBECONFIG=%s
  kubectl get namespaces

The cluster is kept in %s.
`

const recalledMessage = "From an earlier start it has: %s\n"

// serve prints how to reach the cluster, and returns when ctx ends. ui may be nil.
func (s *session) serve(ctx context.Context, cmd *cobra.Command, ui *web.Server) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), readyMessage, s.Config().Host, shell.Quote(s.kubeconfig.path), term.Safe(s.store.where))
	if err == nil && len(s.recalled) > 0 {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), recalledMessage, shell.Line(s.recalled...))
	}
	if err != nil {
		return err
	}
	if ui == nil {
		if _, err = fmt.Fprintln(cmd.OutOrStdout(), "Press Ctrl-C to stop."); err == nil {
			<-ctx.Done()
		}
		return err
	}
	source, err := s.followForUI(ctx)
	if err != nil {
		return err
	}
	defer source.Stop()
	if err := announceUI(cmd, ui, nil); err != nil {
		return err
	}
	return ui.Show(ctx, source)
}
