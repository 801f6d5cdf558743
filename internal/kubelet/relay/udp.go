package relay

import (
	"context"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"k8s.io/utils/lru"
)

const (
	maxDatagram = 1 << 16
	// maxClients is how many UDP clients keep a socket. One more replaces the client that has been silent longest.
	maxClients = 256
)

// ServeUDP forwards each client's datagrams through a socket of its own, and sends the replies back. When ctx ends it closes the sockets
// and the listener, and returns.
func ServeUDP(ctx context.Context, listener net.PacketConn, dial Dialer) {
	var replying sync.WaitGroup
	defer replying.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	sockets := lru.NewWithEvictionFunc(maxClients, func(_ lru.Key, socket any) { _ = socket.(net.Conn).Close() })
	defer sockets.Clear()
	datagram := make([]byte, maxDatagram)
	for {
		size, client, err := listener.ReadFrom(datagram)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryDelay)
			continue
		}
		socket, known := sockets.Get(client.String())
		if !known {
			dialed, err := dial(ctx)
			if err != nil {
				continue
			}
			socket = dialed
			sockets.Add(client.String(), dialed)
			replying.Go(func() { sendReplies(listener, client, dialed) })
		}
		_, _ = socket.(net.Conn).Write(datagram[:size]) // UDP may lose a datagram.
	}
}

func sendReplies(listener net.PacketConn, client net.Addr, server net.Conn) {
	datagram := make([]byte, maxDatagram)
	for {
		size, err := server.Read(datagram)
		switch {
		case err == nil:
			_, _ = listener.WriteTo(datagram[:size], client)
		case errors.As(err, new(syscall.Errno)):
			// This is an ICMP error about an earlier datagram. A later one may get an answer.
		default:
			return
		}
	}
}
