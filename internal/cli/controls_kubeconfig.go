package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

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
		core, err := corev1client.NewForConfig(c.config)
		if err != nil {
			return err
		}
		request := &authenticationv1.TokenRequest{}
		request.Spec.ExpirationSeconds = new(int64(controls.LongestTokenSeconds))
		granted, err := core.ServiceAccounts(c.namespace).CreateToken(ctx, args[0], request, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("get a token in the namespace %s: %w", c.namespace, err)
		}
		if err := rest.LoadTLSFiles(c.config); err != nil {
			return err
		}
		const name = "kinship"
		text, err := clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.config.Host, CertificateAuthorityData: c.config.CAData}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: granted.Status.Token}},
			Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: c.namespace}},
			CurrentContext: name,
		})
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	})
}
