// Package relay forwards TCP connections and UDP datagrams from one network namespace to another.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// retryDelay is the wait after a failed accept or read, as when the process has run out of files.
const retryDelay = 100 * time.Millisecond

// A Dialer connects to the destination.
type Dialer func(context.Context) (net.Conn, error)

// ServeTCP forwards each connection, or resets it if dial fails. When ctx ends it closes the connections and the listener, and returns.
func ServeTCP(ctx context.Context, listener net.Listener, dial Dialer) {
	var joined sync.WaitGroup
	defer joined.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryDelay)
			continue
		}
		joined.Go(func() {
			defer client.Close()
			if server, err := dial(ctx); err == nil {
				join(ctx, client, server)
			} else if tcp, ok := client.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0)
			}
		})
	}
}

// join copies both ways until both are done. One side may finish sending, and go on to read its answer.
func join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	var sending sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{a: b, b: a} {
		sending.Go(func() {
			if Send(to, from) != nil {
				closeBoth()
			}
		})
	}
	sending.Wait()
}

// Send copies to a TCP connection, and then closes its write side.
func Send(to net.Conn, from io.Reader) error {
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.(*net.TCPConn).CloseWrite()
}
