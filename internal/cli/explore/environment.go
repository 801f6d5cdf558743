package explore

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship/internal/cli/kubeconfig"
)

// namesAnotherCluster is true of the variables by which client libraries, Helm, Terraform and Ansible find a cluster.
func namesAnotherCluster(variable string) bool {
	prefixes := []string{"KUBECONFIG", "KUBECACHEDIR=", "KUBERNETES_SERVICE_", "KUBERNETES_MASTER=", "KUBERNETES_AUTH_", "KUBE_CONFIG_PATH",
		"KUBE_CTX", "KUBE_HOST=", "KUBE_TOKEN=", "HELM_KUBE", "K8S_AUTH_"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// environmentFor returns the variables for a program that is to reach only the cluster of config.
//
// Some programs read ~/.kube/config whatever KUBECONFIG says. So each gets a home of its own, at the given path, with links
// to all else that is in the user's.
func environmentFor(home string, config *rest.Config, namespace string) ([]string, error) {
	path := filepath.Join(home, clientcmd.RecommendedHomeDir, clientcmd.RecommendedFileName)
	errs := []error{clientcmd.WriteToFile(kubeconfig.Of(config, namespace), path)}
	own := filepath.SplitList(os.Getenv("KUBECONFIG"))
	userHome, _ := os.UserHomeDir() // Without one, there is nothing to link.
	entries, _ := os.ReadDir(userHome)
	for _, entry := range entries {
		target := filepath.Join(userHome, entry.Name())
		if entry.Name() != clientcmd.RecommendedHomeDir && !slices.Contains(own, target) {
			errs = append(errs, os.Symlink(target, filepath.Join(home, entry.Name())))
		}
	}
	return append(slices.DeleteFunc(os.Environ(), namesAnotherCluster), "HOME="+home, "KUBECONFIG="+path), errors.Join(errs...)
}
