//go:build linux

package process

import (
	"context"
	"io"
	"slices"
	"sync"

	"kinship.dev/kinship/internal/kubelet/process/containerlog"
	"kinship.dev/kinship/internal/kubelet/process/streams"
)

// output sends what a run writes to its log, and to the clients that are attached. As under containerd, a client that reads slowly
// slows the container, and loses nothing.
type output struct {
	log containerlog.Log

	mu sync.Mutex
	// clients is replaced, and never changed in place.
	clients []*streams.Session
}

func (o *output) stdout() io.Writer {
	return outputStream{o, &o.log, func(client *streams.Session) io.Writer { return client.Stdout }}
}

func (o *output) stderr() io.Writer {
	return outputStream{o, o.log.Stderr(), func(client *streams.Session) io.Writer { return client.Stderr }}
}

// add attaches a client, and returns a function that detaches it.
func (o *output) add(client *streams.Session) (remove func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.clients = append(slices.Clip(o.clients), client)
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.clients = slices.DeleteFunc(slices.Clone(o.clients), func(other *streams.Session) bool { return other == client })
	}
}

// outputStream is standard output or standard error.
type outputStream struct {
	output   *output
	log      io.Writer
	streamOf func(client *streams.Session) io.Writer
}

func (s outputStream) Write(text []byte) (int, error) {
	size, err := s.log.Write(text)
	s.output.mu.Lock()
	clients := s.output.clients
	s.output.mu.Unlock()
	for _, client := range clients {
		if stream := s.streamOf(client); stream != nil {
			_, _ = stream.Write(text) // A client that has left is detached by its own request.
		}
	}
	return size, err
}

// attach connects a client to the run's main process, until the client leaves or the process exits.
func (r *run) attach(ctx context.Context, client streams.Session) {
	ctx, detach := context.WithCancel(ctx)
	defer detach()
	defer r.output.add(&client)()
	if client.Sizes != nil {
		go func() {
			for columns, rows := range client.Sizes {
				r.process.Resize(columns, rows)
			}
		}()
	}
	if client.Stdin != nil && r.Spec.Stdin {
		go func() {
			_, _ = io.Copy(r.process.Input(), client.Stdin) // The process need not read its input.
			// Under stdinOnce, the end of the input goes to the process, whose last output the client then waits for.
			if r.Spec.StdinOnce && !r.Spec.TTY {
				r.process.CloseInput()
			} else {
				detach()
			}
		}()
	}
	select {
	case <-ctx.Done():
	case <-r.finished:
	}
}
