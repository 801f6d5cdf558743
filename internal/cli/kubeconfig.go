package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kinship.dev/kinship/internal/atomicfile"
)

// checkKubeconfig protects the file that holds the user's real clusters.
func (f *clusterFlags) checkKubeconfig() error {
	if f.kubeconfig == "" {
		return nil
	}
	path, err := filepath.Abs(f.kubeconfig)
	if err != nil {
		return err
	}
	f.kubeconfig = path
	given, err := os.Stat(path)
	usual, usualErr := os.Stat(clientcmd.RecommendedHomeFile)
	if path == clientcmd.RecommendedHomeFile || err == nil && usualErr == nil && os.SameFile(given, usual) {
		return fmt.Errorf("--kubeconfig %s is kubectl's own configuration, which would be lost: name another file", path)
	}
	return nil
}

func (s *session) writeKubeconfig() (err error) {
	if s.kubeconfig == "" {
		if s.temporary, err = os.MkdirTemp("", "kinship-"); err != nil {
			return fmt.Errorf("make a folder for the kubeconfig: %w", err)
		}
		s.kubeconfig = filepath.Join(s.temporary, "kubeconfig")
	}
	content, err := clientcmd.Write(kubeconfigOf(s.Config()))
	if err == nil {
		err = atomicfile.Write(s.kubeconfig, content)
	}
	if err != nil {
		return fmt.Errorf("write the kubeconfig %s: %w", s.kubeconfig, err)
	}
	return nil
}

func kubeconfigOf(config *rest.Config) clientcmdapi.Config {
	const name = "kinship"
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
}
