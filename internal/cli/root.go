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

	"kinship.dev/kinship/internal/assets"
	"kinship.dev/kinship/internal/term"
	"kinship.dev/kinship/internal/version"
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
	if standIn := assets.StandIn(program); standIn != nil {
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
		Use:           "kinship",
		Short:         "Kubernetes' ownership and lifecycle machinery, in one program",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kinship"}
	}
	root.AddCommand(newUp(), newRun(), newAssets(), newVersion())
	root.AddCommand(newSnapshot())
	root.AddCommand(newPlan())
	root.AddCommand(newTree(), newWhy(), newAudit(), newUI(), newLearn())
	return root
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Kinship and of the Kubernetes API that it serves",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "kinship %s\nKubernetes %s\n", version.Kinship(), version.Kubernetes().GitVersion)
			return err
		},
	}
}
