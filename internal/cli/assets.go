package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/cli/envtest"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/kube/release"
)

func newAssets() *cobra.Command {
	var list []string
	var version string
	cmd := &cobra.Command{
		Use:   "assets DIR",
		Short: "Install envtest binaries backed by Kinship",
		Long: `Write etcd, kube-apiserver and kubectl binaries into DIR, so that KUBEBUILDER_ASSETS=DIR runs an envtest suite on
Kinship, with no edit and no download. They need nothing outside DIR, except that kubectl runs the real one on PATH.

As in envtest, no controller runs. --controllers turns some on for this folder, and KINSHIP_CONTROLLERS overrides
that for one run of the tests. So it is with --kubernetes-version and KINSHIP_KUBERNETES_VERSION.`,
		Example: `  kinship assets bin/kinship
  kinship assets bin/kinship --controllers garbagecollector,namespace
  KUBEBUILDER_ASSETS=$PWD/bin/kinship go test ./...`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder for the binaries, as in: kinship assets bin/kinship")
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
			controllers, err := envtest.ParseControllers(strings.Join(list, ","))
			if err != nil {
				return fmt.Errorf("--controllers: %w", err)
			}
			if cmd.Flags().Changed(versionFlag) {
				if _, err := release.Parse(version); err != nil {
					return err
				}
			}
			if err := envtest.Install(dir, controllers, version); err != nil {
				return fmt.Errorf("write the assets: %w", err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nTo run envtest suites on Kinship:\n\n  KUBEBUILDER_ASSETS=%s go test ./...\n",
				describeControllers(controllers), shell.Quote(dir))
			return err
		},
	}
	cmd.Flags().StringSliceVar(&list, "controllers", nil,
		"comma-separated `LIST` of controllers to run: none, all, or names as for \"kinship up\" (default none)")
	addVersionFlag(cmd, &version, "")
	completeFlag(cmd, "controllers", append(controller.Names(), "all", "none"))
	return cmd
}

func describeControllers(names []string) string {
	if len(names) == 0 {
		return "No controller runs, as in envtest. For cascading deletes, add --controllers garbagecollector,namespace."
	}
	return "Controllers that run: " + strings.ReplaceAll(strings.Join(names, ", "), "*", "all") + ". KINSHIP_CONTROLLERS overrides this."
}
