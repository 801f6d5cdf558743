//go:build e2e

package faults

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// proxy is the network between one replica and one member of etcd.
type proxy struct {
	address, target string

	mu      sync.Mutex
	changed sync.Cond
	// refusing resets each connection. silent holds all that is sent, and delivers it late.
	refusing, silent bool
	// trap, if set, is text in the request from which the proxy starts to hold traffic. sprung is closed then.
	trap        []byte
	sprung      chan struct{}
	connections map[net.Conn]bool
}

func startProxy(t *testing.T, target string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{address: listener.Addr().String(), target: target, connections: map[net.Conn]bool{}}
	p.changed.L = &p.mu
	t.Cleanup(func() {
		_ = listener.Close()
		p.reset()
	})
	go func() {
		for {
			replica, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(replica)
		}
	}()
	return p
}

func (p *proxy) serve(replica net.Conn) {
	defer replica.Close()
	etcd, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer etcd.Close()
	p.mu.Lock()
	refusing := p.refusing
	p.connections[replica] = true
	p.mu.Unlock()
	if !refusing {
		go p.relay(etcd, replica, false)
		p.relay(replica, etcd, true)
	}
	p.change(func() { delete(p.connections, replica) })
}

func (p *proxy) relay(from, to net.Conn, requests bool) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		p.mu.Lock()
		if requests && p.trap != nil && bytes.Contains(buffer[:n], p.trap) {
			p.silent, p.trap = true, nil
			close(p.sprung)
		}
		for p.silent {
			p.changed.Wait()
		}
		p.mu.Unlock()
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *proxy) change(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

func (p *proxy) reset() {
	p.change(func() {
		p.refusing, p.silent = true, false
		for connection := range p.connections {
			_ = connection.(*net.TCPConn).SetLinger(0)
			_ = connection.Close()
		}
	})
}

func (p *proxy) silence() { p.change(func() { p.silent = true }) }

// silenceAt holds back the next request that contains the text, and all that follows it.
func (p *proxy) silenceAt(text string) <-chan struct{} {
	sprung := make(chan struct{})
	p.change(func() { p.trap, p.sprung = []byte(text), sprung })
	return sprung
}

func (p *proxy) heal() { p.change(func() { p.refusing, p.silent, p.trap = false, false, nil }) }
