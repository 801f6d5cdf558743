//go:build !unix

package cli

import "os"

// forwarder passes signals on to a child.
type forwarder struct{ child *os.Process }

func newForwarder(child *os.Process) *forwarder { return &forwarder{child} }

func (f *forwarder) forward(received os.Signal) {
	_ = f.child.Signal(received) // The console sends Ctrl-C to the child itself.
}

func (*forwarder) close() {}
