// Package kubeconfig writes the kubeconfigs of Kinship's clusters.
package kubeconfig

import (
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// EntryName names the cluster, the user and the context.
const EntryName = "kinship"

// Of returns the kubeconfig for a config that has a token and a CA bundle. namespace may be empty.
func Of(config *rest.Config, namespace string) clientcmdapi.Config {
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{EntryName: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{EntryName: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{EntryName: {Cluster: EntryName, AuthInfo: EntryName, Namespace: namespace}},
		CurrentContext: EntryName,
	}
}
