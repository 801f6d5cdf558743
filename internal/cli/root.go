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
	"kinship.dev/kinship/internal/kube/version"
)

// exitStatus is an error that ends the program with that status, and prints nothing.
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
	if standIn := envtest.StandIn(program); standIn != nil {
		return standIn(os.Args[1:])
	}
	if keep := keeperNamed(program); keep != nil {
		return keep(os.Args[1:])
	}
	return NewRoot(program).Execute()
}

// oneLine keeps an error, which may quote anything, on one line and harmless to a terminal.
func oneLine(message string) string {
	return term.Safe(strings.Join(strings.Fields(message), " "))
}

// NewRoot returns the commands of the program, which was started under a name.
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
	addGroup(root, "A cluster of your own:", newUp(), newRun(), newAssets(), newLearn())
	addGroup(root, "Answers about any cluster or dump, which is only read:", newTree(), newPlan(), newWhy(), newAudit(), newUI(), newSnapshot())
	root.AddCommand(newVersion())
	root.Flags().Bool("version", false, "print Kinship's version") // cobra's own would take -v, which means verbose.
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsagesWrapped "+strconv.Itoa(term.Width(os.Stdout))))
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

// noArguments is cobra.NoArgs, which would call the argument an unknown command.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, and %q is none; see %s --help", cmd.Name(), args[0], cmd.CommandPath())
	}
	return nil
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Kinship and of the Kubernetes API that it serves",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "kinship %s\nKubernetes %s\n", version.Kinship(), version.Kubernetes().GitVersion)
			return err
		},
	}
}
