package controlplane

import (
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/apiserver/authn"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kubelet"
)

// Processes runs Pods for real. It is an interface so that only the program links what that takes.
type Processes interface {
	kubelet.Processes
	apiserver.Processes
	// UseAPI comes before all else. It says where Pods reach the API server, its release, and how they get their tokens.
	UseAPI(address *net.TCPAddr, rel release.Release,
		token func(context.Context, *corev1.Pod, *corev1.ServiceAccountTokenProjection) (string, error))
	DialService(ctx context.Context, service types.NamespacedName, port int32) (net.Conn, error)
	EmptyVolume(name string) error
}

func (c *Cluster) setUpProcesses(controllers *controller.Config, tokens *authn.Tokens) {
	if processes := c.config.Processes; processes != nil {
		processes.UseAPI(c.server.Address(), c.config.Release, tokens.ForPod)
		controllers.Processes, controllers.EmptyVolume = processes, processes.EmptyVolume
	}
}
