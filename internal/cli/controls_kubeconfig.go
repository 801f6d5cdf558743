package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship/internal/cli/kubeconfig"
	"kinship.dev/kinship/internal/controlplane/controls"
)

func newKubeconfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig SERVICEACCOUNT",
		Short: "Print a kubeconfig that acts as a ServiceAccount",
		Long: "Print a kubeconfig for an operator under test, so that a missing RBAC rule fails as it would in production.\n" +
			"Its token outlasts any advance of the clock, until the ServiceAccount is deleted.",
		Example: "  kinship kubeconfig controller-manager -n system >operator.kubeconfig",
		Args:    oneArgument("name one ServiceAccount, as in: kinship kubeconfig controller-manager -n system"),
	}
	return control(cmd, true, func(ctx context.Context, c controlled, args []string) error {
		// Wait for the controller that creates a new namespace's default ServiceAccount.
		if err := post(ctx, c, "settle", controls.Settle{}, &struct{}{}); err != nil {
			return err
		}
		config, err := controls.AsServiceAccount(ctx, c.config, c.namespace, args[0])
		if err != nil {
			return fmt.Errorf("get a token in the namespace %s: %w", c.namespace, err)
		}
		if err := rest.LoadTLSFiles(config); err != nil {
			return err
		}
		text, err := clientcmd.Write(kubeconfig.Of(config, c.namespace))
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	})
}
