// Package cli is the kinship program: its commands, flags and printing.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/cli/envtest"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/version"
)

// exitStatus is an error that makes the program exit with that status, without a message.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Main runs the command that os.Args names, and returns the exit status.
func Main() int {
	err := execute(filepath.Base(os.Args[0]))
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "kinship:", oneLine(err.Error()))
	return 2
}

func execute(program string) error {
	if envtestMain := envtest.MainOf(program); envtestMain != nil {
		return envtestMain(os.Args[1:])
	}
	if keep := keeperNamed(program); keep != nil {
		return keep(os.Args[1:])
	}
	return NewRoot(program).Execute()
}

// oneLine puts an error message on one line and escapes its control characters, since it may quote user input.
func oneLine(message string) string {
	return term.Safe(strings.Join(strings.Fields(message), " "))
}

// NewRoot returns the root command. program is the executable's name, which says whether it runs as a kubectl plugin.
func NewRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "kinship",
		Short: "Kubernetes' ownership and lifecycle machinery, in one program",
		Example: `  kinship run --example shop -- kinship tree
  kinship plan deployment/web -n shop
  kinship why namespace/shop`,
		Version:       version.Kinship(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kinship"}
	}
	addGroup(root, "Run a cluster:", newUp(), newDown(), newRun(), newExplore(), newLoad(), newPrune(), newAssets(), newLearn())
	addGroup(root, "Control a running Kinship:", newSettle(), newAdvance(), newClock(), newScript(),
		newNodeControl("lose", "Make a node unreachable"), newNodeControl("restore", "Make a lost node reachable again"),
		newLeaks(), newRequests(), newFault(), newKubeconfig())
	addGroup(root, "Inspect any cluster or dump (read-only):", newTree(), newPlan(), newWhy(), newAudit(), newUI(), newSnapshot())
	root.AddCommand(newVersion())
	root.Flags().Bool("version", false, "print Kinship's version") // cobra's own would take -v, which means verbose.
	wrapped := ".FlagUsagesWrapped " + strconv.Itoa(term.Width(os.Stdout))
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", wrapped))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown := (*pflag.NotExistError)(nil); errors.As(err, &unknown) {
			return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
		}
		return err
	})
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// noArguments replaces cobra.NoArgs, which reports a stray argument as an unknown command.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: %s takes only flags; see %s --help", args[0], cmd.Name(), cmd.CommandPath())
	}
	return nil
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Kinship and of the Kubernetes API that it serves",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			kubernetes := version.Kubernetes(release.Release{}).GitVersion
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "kinship %s\nKubernetes %s\n", version.Kinship(), kubernetes)
			return err
		},
	}
}
