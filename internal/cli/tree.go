package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/base/term"
)

func newTree() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree [TYPE/NAME...]",
		Short: "Show who owns what",
		Long: `Show an object with its owners above it and its dependents below it. With no argument, show every ownership
tree in the namespace. It changes nothing.`,
		Example: `  kinship tree deployment/web
  kinship tree -n shop --links
  kinship tree --from dump.yaml -o dot | dot -Tsvg >owners.svg`,
	}
	src, output := addSource(cmd), addFormat(cmd, "dot", "mermaid")
	withLinks := cmd.Flags().Bool("links", false, "also show selectors, who uses what, and what Helm, Argo CD and Flux manage")
	expand := addExpand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		snap, err := src.load(cmd, snapshot.Needs{
			Bodies: func(kind *snapshot.Kind) bool { return tree.NeedsBody(kind) || *withLinks && links.NeedsBody(kind) },
			// An inventory may be in any namespace.
			OneNamespace: !*withLinks, Targets: args,
		})
		if err != nil {
			return err
		}
		options := tree.Options{Namespace: src.namespace, Links: *withLinks, Unrelated: *expand}
		if len(args) > 0 {
			if options.Targets, err = resolveTreeTargets(snap, args, src.namespace); err != nil {
				return err
			}
		}
		answer, out := tree.Build(snap, options), cmd.OutOrStdout()
		switch output.name {
		case "json":
			return term.JSON(out, answer)
		case "dot":
			return render.DOT(out, answer)
		case "mermaid":
			return render.Mermaid(out, answer)
		}
		return render.Tree(out, answer, *expand)
	}
	return cmd
}

// resolveTreeTargets takes a TYPE with no name for all its objects, as kubectl get does.
func resolveTreeTargets(snap *snapshot.Snapshot, args []string, namespace string) ([]*snapshot.Object, error) {
	all := len(args) == 1 && !strings.Contains(args[0], "/")
	targets, err := snap.Resolve(snapshot.Query{Args: args, Namespace: namespace, All: all})
	if err == nil && len(targets) == 0 {
		err = fmt.Errorf("found no %s", args[0])
	}
	return targets, err
}
