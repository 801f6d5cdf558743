package serviceproxy

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kubelet/relay"
)

var errUnsupportedProtocol = errors.New("only TCP and UDP are forwarded from the host")

// listeners holds the ports that are open on the host's loopback. Only the proxy's serial queue changes it.
type listeners struct {
	network Network
	// open has the function that closes each listener and its connections.
	open    map[owner]map[forward]func()
	serving sync.WaitGroup
}

// set opens and closes an owner's listeners, and returns why some could not be opened. They close when ctx ends.
func (l *listeners) set(ctx context.Context, o owner, wanted map[forward]bool) map[forward]error {
	open, failures := map[forward]func(){}, map[forward]error{}
	for f, closeListener := range l.open[o] {
		if wanted[f] {
			open[f] = closeListener
		} else {
			closeListener()
		}
	}
	for f := range wanted {
		if open[f] != nil {
			continue
		}
		if closeListener, err := l.listen(ctx, f); err == nil {
			open[f] = closeListener
		} else {
			failures[f] = err
		}
	}
	l.open[o] = open
	if len(open) == 0 {
		delete(l.open, o)
	}
	return failures
}

func (l *listeners) listen(ctx context.Context, f forward) (closeListener func(), err error) {
	dialer := func(transport string) relay.Dialer {
		return func(ctx context.Context) (net.Conn, error) { return l.network.Dial(ctx, transport, f.to) }
	}
	var socket io.Closer
	var serve func(context.Context)
	switch f.protocol {
	case corev1.ProtocolTCP:
		var tcp net.Listener
		tcp, err = net.Listen("tcp", f.from.String())
		socket, serve = tcp, func(ctx context.Context) { relay.ServeTCP(ctx, tcp, dialer("tcp")) }
	case corev1.ProtocolUDP:
		var udp net.PacketConn
		udp, err = net.ListenPacket("udp", f.from.String())
		socket, serve = udp, func(ctx context.Context) { relay.ServeUDP(ctx, udp, dialer("udp")) }
	default:
		err = errUnsupportedProtocol
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	l.serving.Go(func() { serve(ctx) })
	return func() {
		cancel()
		_ = socket.Close() // Close it now, since the next owner in the queue may want the port.
	}, nil
}
