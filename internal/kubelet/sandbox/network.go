//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Network is a network namespace with loopback alone, which sandboxes can share.
type Network struct {
	host *Host
	// mu keeps the descriptor from being closed, and its number given to another file, while it is in use.
	mu sync.RWMutex
	// namespace is nil once the network is closed.
	namespace *os.File
}

var errNetworkClosed = errors.New("the Pod's network has gone")

// NewNetwork returns a network, which the caller closes once its sandboxes have ended.
func (h *Host) NewNetwork() (*Network, error) {
	namespace, err := h.ask(requestNetwork, nil)
	if err != nil {
		return nil, err
	}
	return &Network{host: h, namespace: namespace}, nil
}

// Dial connects to an IPv4 address inside the network.
func (n *Network) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return (&net.Dialer{Control: n.moveIn}).DialContext(ctx, "tcp4", address.String())
}

// Listen listens on an IPv4 address inside the network.
func (n *Network) Listen(ctx context.Context, address netip.AddrPort) (net.Listener, error) {
	config := net.ListenConfig{Control: n.moveIn}
	config.SetMultipathTCP(false)
	return config.Listen(ctx, "tcp4", address.String())
}

// moveIn replaces a new socket of the host's, before it is used, with one of this network's.
func (n *Network) moveIn(_, _ string, conn syscall.RawConn) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.namespace == nil {
		return errNetworkClosed
	}
	socket, err := n.host.ask(requestSocket, n.namespace)
	if err != nil {
		return err
	}
	defer socket.Close()
	controlErr := conn.Control(func(fd uintptr) {
		err = errors.Join(unix.Dup3(int(socket.Fd()), int(fd), unix.O_CLOEXEC), unix.SetNonblock(int(fd), true))
	})
	return errors.Join(err, controlErr)
}

// hold returns a path at which another process finds the namespace, until release is called.
func (n *Network) hold() (path string, release func(), err error) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if n.namespace == nil {
		return "", nil, errNetworkClosed
	}
	fd, err := unix.FcntlInt(n.namespace.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return "", nil, os.NewSyscallError("dup", err)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), func() { _ = unix.Close(fd) }, nil
}

// Close lets the network go once nothing uses it.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	closeAll(n.namespace)
	n.namespace = nil
}
