package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/why"
	"kinship.dev/kinship/internal/base/term"
)

func newWhy() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why TYPE/NAME",
		Short: "Explain why an object exists, why it is stuck, and the safest way out",
		Long: `For a live object, show its owners, and anything that keeps it or its Pods from working. For a terminating
object, trace what blocks its deletion down to each root cause, and suggest commands with their risks.
It changes nothing, and runs none of those commands.`,
		Example: `  kinship why namespace/shop
  kinship why deployment/web -n shop
  kinship why pvc/data --from must-gather.tar.gz`,
	}
	src, output := addSource(cmd), addFormat(cmd)
	expand := addExpand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		named, err := snapshot.ParseTargets(args)
		if err != nil && len(args) > 0 {
			return err
		}
		if len(named) != 1 || named[0].Name == "" {
			return errors.New("name one object, as in: kinship why namespace/shop")
		}
		// Webhooks and controllers may be in any namespace.
		snap, err := src.load(cmd, snapshot.Needs{Bodies: why.NeedsBody, Targets: args, Releases: true})
		if err != nil {
			return err
		}
		targets, err := snap.Resolve(snapshot.Query{Args: args, Namespace: src.namespace})
		if err != nil {
			return err
		}
		if len(targets) != 1 {
			return errors.New("several objects have that name: give one type")
		}
		answer := why.Explain(snap, targets[0], why.Options{Flags: src.connection.kubectlFlags()})
		if output.name == "json" {
			return term.JSON(cmd.OutOrStdout(), answer)
		}
		return render.Why(cmd.OutOrStdout(), answer, *expand)
	}
	return cmd
}
