//go:build linux

package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/kubelet/relay"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

const apiService = "kubernetes"

// These addresses are inside each Pod's network.
var (
	// apiInPod has a port above those that Linux gives to clients, and that servers tend to choose.
	apiInPod = netip.MustParseAddrPort("127.0.0.1:61443")
	// podSide stands in for the Pod's address. Like that, it does not reach a server that listens on localhost alone.
	podSide   = netip.MustParseAddr("127.0.0.2")
	localhost = netip.MustParseAddr("127.0.0.1")
)

var errNoNetwork = errors.New("the Pod has no process")

// openNetwork gives the Pod its network, once. All that leads out of it is the way to the API server.
func (p *pod) openNetwork() (*sandbox.Network, error) {
	if network := p.network.Load(); network != nil {
		return network, nil
	}
	network, err := p.runtime.host.NewNetwork()
	if err != nil {
		return nil, fmt.Errorf("make the Pod's network: %w", err)
	}
	listener, err := network.Listen(p.life, apiInPod)
	if err != nil {
		network.Close()
		return nil, fmt.Errorf("lead the Pod's network to the API server: %w", err)
	}
	p.runtime.running.Go(func() {
		relay.Serve(p.life, listener, func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", p.runtime.api.String())
		})
	})
	p.network.Store(network)
	return network, nil
}

// dial fails if there is no Pod.
func (p *pod) dial(ctx context.Context, address netip.Addr, port int32) (net.Conn, error) {
	if p == nil || p.network.Load() == nil {
		return nil, errNoNetwork
	}
	return p.network.Load().Dial(ctx, netip.AddrPortFrom(address, uint16(port)))
}

func (r *Runtime) dialPod(ctx context.Context, uid types.UID, port int32) (net.Conn, error) {
	return r.pod(uid).dial(ctx, podSide, port)
}
