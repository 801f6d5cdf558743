package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/assets"
	"kinship.dev/kinship/internal/shell"
)

func newAssets() *cobra.Command {
	return &cobra.Command{
		Use:   "assets DIR",
		Short: "Fill a folder so that envtest suites run on Kinship",
		Long: `Write stand-ins for etcd, kube-apiserver and kubectl into DIR, so that KUBEBUILDER_ASSETS=DIR runs an envtest suite
on Kinship, with no edit and no download. They need nothing outside DIR, except that kubectl hands over to one on PATH.

Only the garbage collector and namespace deletion run. When you run the tests, KINSHIP_CONTROLLERS can choose
others: none, all, or a list as for "kinship up --controllers". For a suite that restarts the API server,
KINSHIP_STORE=data-dir keeps the cluster on disk.`,
		Example: `  kinship assets bin/kinship
  KUBEBUILDER_ASSETS=$PWD/bin/kinship go test ./...`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder to fill, as in: kinship assets bin/kinship")
			}
			return nil
		},
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Each package's tests run in a folder of their own, so the path to print is the absolute one.
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			if err := assets.Install(dir); err != nil {
				return fmt.Errorf("write the assets: %w", err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "To run envtest suites on Kinship:\n\n  KUBEBUILDER_ASSETS=%s go test ./...\n", shell.Quote(dir))
			return err
		},
	}
}
