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
		Use:   "why [TYPE/NAME]",
		Short: "Explain why an object exists, why it is stuck, and the safest way out",
		Long: `For a live object, show its owners and users, and anything that keeps it or its Pods from working. For a terminating
object, trace what blocks its deletion down to each root cause, and suggest commands with their risks.
With no object, find all that is stuck or broken in the namespace, grouped by root cause.
It changes nothing, and runs none of those commands.`,
		Example: `  kinship why namespace/shop
  kinship why deployment/web -n shop
  kinship why -A --fail-on stuck
  kinship why pvc/data --from must-gather.tar.gz`,
	}
	src, output := addSource(cmd), addFormat(cmd)
	expand := addExpand(cmd)
	var failOn whyFailOn
	cmd.Flags().StringSliceVar((*[]string)(&failOn), "fail-on", nil, "exit with status 1 if anything is one of `WHAT`: stuck, broken")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := failOn.validate(); err != nil {
			return err
		}
		named, err := snapshot.ParseTargets(args)
		if err != nil && len(args) > 0 {
			return err
		}
		if len(args) > 0 && (len(named) != 1 || named[0].Name == "") {
			return errors.New("name one object or none, as in: kinship why namespace/shop")
		}
		// Webhooks and controllers may be in any namespace.
		snap, err := src.load(cmd, snapshot.Needs{Bodies: why.NeedsBody, Targets: args, Releases: true})
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return printSurvey(cmd, snap, src, output.name == "json", *expand, failOn)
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
			err = term.JSON(cmd.OutOrStdout(), answer)
		} else {
			err = render.Why(cmd.OutOrStdout(), answer, *expand)
		}
		return failOn.status(err, answer.State == why.Stuck, len(answer.Problems) > 0)
	}
	return cmd
}
