//go:build linux

package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"kinship.dev/kinship/internal/kubelet/network"
)

// Network is a network namespace, which sandboxes can share.
type Network struct {
	host *Host
	// mu keeps the descriptor from being closed, and its number given to another file, while it is in use.
	mu sync.RWMutex
	// namespace is nil once the network is closed.
	namespace *os.File
	// disconnect is set for a Pod's network.
	disconnect *removePodRequest
}

var errNetworkClosed = errors.New("the Pod's network has gone")

// NewNetwork returns a network that has only loopback. The caller closes it once its sandboxes have ended.
func (h *Host) NewNetwork() (*Network, error) {
	_, files, err := Call(h, newNetworkRequest{})
	if err != nil {
		return nil, err
	}
	return &Network{host: h, namespace: files[0]}, nil
}

// Dial connects to an IPv4 address from inside the network, by "tcp" or "udp".
func (n *Network) Dial(ctx context.Context, transport string, address netip.AddrPort) (net.Conn, error) {
	return (&net.Dialer{Control: n.moveIn}).DialContext(ctx, transport+"4", address.String())
}

// Listen listens for TCP on an IPv4 address inside the network.
func (n *Network) Listen(ctx context.Context, address netip.AddrPort) (net.Listener, error) {
	config := net.ListenConfig{Control: n.moveIn}
	config.SetMultipathTCP(false)
	return config.Listen(ctx, "tcp4", address.String())
}

// ListenUDP listens for UDP on an IPv4 address inside the network.
func (n *Network) ListenUDP(ctx context.Context, address netip.AddrPort) (net.PacketConn, error) {
	return (&net.ListenConfig{Control: n.moveIn}).ListenPacket(ctx, "udp4", address.String())
}

// moveIn replaces a new socket of the host's, before it is used, with one of this network's.
func (n *Network) moveIn(transport, _ string, conn syscall.RawConn) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.namespace == nil {
		return errNetworkClosed
	}
	_, files, err := Call(n.host, socketRequest{UDP: transport == "udp4"}, n.namespace)
	if err != nil {
		return err
	}
	socket := files[0]
	defer socket.Close()
	controlErr := conn.Control(func(fd uintptr) {
		err = errors.Join(unix.Dup3(int(socket.Fd()), int(fd), unix.O_CLOEXEC), unix.SetNonblock(int(fd), true))
	})
	return errors.Join(err, controlErr)
}

// openNamespace returns a new descriptor of the namespace, for a container to join. The caller closes it.
func (n *Network) openNamespace() (*os.File, error) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.namespace == nil {
		return nil, errNetworkClosed
	}
	fd, err := unix.FcntlInt(n.namespace.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("dup", err)
	}
	return os.NewFile(uintptr(fd), "network namespace"), nil
}

// Close lets the network go once nothing uses it.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.disconnect != nil {
		_, _, _ = Call(n.host, *n.disconnect) // This fails if the keeper has ended, and the bridge with it.
	}
	closeAll(n.namespace)
	n.namespace, n.disconnect = nil, nil
}

// networkHandlers lists the network's requests for the keeper.
func networkHandlers() []Handler {
	return []Handler{
		Handle(newNetworkRequest{}), Handle(socketRequest{}), Handle(newBridgeRequest{}),
		Handle(addPodRequest{}), Handle(removePodRequest{}), Handle(ruleRequest{}), Handle(nodeAddressRequest{}),
	}
}

// newNetworkRequest returns a network namespace that has only loopback, in which any user may bind any port.
type newNetworkRequest struct{}

func (newNetworkRequest) Serve(*Keeper, []*os.File) (None, []*os.File, error) {
	var namespace *os.File
	err := InNamespace("net", nil, func() (err error) {
		if err := bringUpLoopback(); err != nil {
			return err
		}
		// Loopback keeps IPv6, and interfaces that are added later get none.
		sysctls := map[string]string{"ipv4/ip_unprivileged_port_start": "0", "ipv6/conf/default/disable_ipv6": "1"}
		if err := network.SetSysctls(sysctls); err != nil {
			return err
		}
		namespace, err = CurrentNamespace("net")
		return err
	})
	return None{}, []*os.File{namespace}, err
}

func bringUpLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("bring loopback up", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

// socketRequest is given a network namespace, and returns a TCP or UDP socket that stays in it, whichever process uses it.
type socketRequest struct{ UDP bool }

func (r socketRequest) Serve(_ *Keeper, files []*os.File) (None, []*os.File, error) {
	kind := unix.SOCK_STREAM
	if r.UDP {
		kind = unix.SOCK_DGRAM
	}
	var socket *os.File
	err := InNamespace("net", files[0], func() error {
		fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			socket = os.NewFile(uintptr(fd), "socket")
		}
		return os.NewSyscallError("socket", err)
	})
	return None{}, []*os.File{socket}, err
}
