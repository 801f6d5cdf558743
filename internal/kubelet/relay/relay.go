// Package relay passes TCP connections on.
package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// acceptPause is the rest after a failed accept, as when the process has run out of files.
const acceptPause = 100 * time.Millisecond

// Serve joins each connection to one that dial makes, or resets it. When ctx ends it closes them and the listener, and
// returns.
func Serve(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	var joined sync.WaitGroup
	defer joined.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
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

// Send copies to a TCP connection, and then tells its other end that no more will come.
func Send(to net.Conn, from io.Reader) error {
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.(*net.TCPConn).CloseWrite()
}
