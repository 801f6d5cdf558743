// Package streams speaks the protocols of kubectl exec, attach and port-forward, through Kubernetes' libraries.
package streams

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/proxy"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	utilexec "k8s.io/utils/exec"

	"kinship.dev/kinship/internal/kubelet/relay"
)

// idleTimeout is the same as a kubelet's.
const idleTimeout = 4 * time.Hour

// Session is the client's end of an exec or attach. What it did not ask for is nil.
type Session struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Sizes yields a terminal's columns and rows, whenever they change.
	Sizes iter.Seq2[uint16, uint16]
}

// Executor runs a command, and returns its exit code. ctx ends when the client leaves.
type Executor func(ctx context.Context, session Session) (int, error)

// ServeExec returns when the command has ended.
func ServeExec(w http.ResponseWriter, req *http.Request, options *corev1.PodExecOptions, execute Executor) {
	w, req, end := tieToRequest(w, req)
	defer end()
	wanted := &remotecommand.Options{Stdin: options.Stdin, Stdout: options.Stdout, Stderr: options.Stderr && !options.TTY, TTY: options.TTY}
	remotecommand.ServeExec(w, req, execute, "", "", options.Container, options.Command, wanted,
		idleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
}

// ServeAttach returns when attach does.
func ServeAttach(w http.ResponseWriter, req *http.Request, options *corev1.PodAttachOptions, attach Executor) {
	w, req, end := tieToRequest(w, req)
	defer end()
	wanted := &remotecommand.Options{Stdin: options.Stdin, Stdout: options.Stdout, Stderr: options.Stderr && !options.TTY, TTY: options.TTY}
	remotecommand.ServeAttach(w, req, attach, "", "", options.Container, wanted,
		idleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
}

// ExecInContainer implements the library's Executor.
func (e Executor) ExecInContainer(ctx context.Context, _, _, _ string, _ []string, stdin io.Reader, stdout, stderr io.WriteCloser,
	tty bool, sizes <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	return e.AttachContainer(ctx, "", "", "", stdin, stdout, stderr, tty, sizes)
}

// AttachContainer implements the library's Attacher.
func (e Executor) AttachContainer(ctx context.Context, _, _, _ string, stdin io.Reader, stdout, stderr io.WriteCloser,
	_ bool, sizes <-chan remotecommand.TerminalSize,
) error {
	session := Session{Stdin: stdin, Stdout: stdout, Stderr: stderr}
	if sizes != nil {
		session.Sizes = func(yield func(columns, rows uint16) bool) {
			for size := range sizes {
				if !yield(size.Width, size.Height) {
					return
				}
			}
		}
	}
	code, err := e(ctx, session)
	if err == nil && code != 0 {
		return utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", code), Code: code}
	}
	return err
}

// Dialer connects to a port of a Pod.
type Dialer func(ctx context.Context, port int32) (net.Conn, error)

// ServePortForward returns when the client leaves.
func ServePortForward(w http.ResponseWriter, req *http.Request, options *corev1.PodPortForwardOptions, dial Dialer) {
	w, req, end := tieToRequest(w, req)
	defer end()
	forwarder := forwarder{req.Context(), dial}
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		portforward.ServePortForward(w, req, forwarder, "", "", &portforward.V4Options{Ports: options.Ports},
			idleTimeout, remotecommand.DefaultStreamCreationTimeout, portforward.SupportedProtocols)
	})
	if wsstream.IsWebSocketRequestWithTunnelingProtocol(req) {
		handler = proxy.NewTunnelingHandler(handler)
	}
	handler.ServeHTTP(w, req)
}

// forwarder keeps the request's context, since the library passes one that never ends.
type forwarder struct {
	ctx  context.Context
	dial Dialer
}

func (f forwarder) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	conn, err := f.dial(f.ctx, port)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(f.ctx, func() { _ = conn.Close() })()
	// An error here would make kubectl drop every other connection too.
	go func() { _ = relay.Send(conn, stream) }()
	_, _ = io.Copy(stream, conn)
	return nil
}

// tieToRequest restores what a connection loses when it is taken from the HTTP server: it closes when the request's
// context ends, as when the server stops, and that context ends when the client leaves.
func tieToRequest(w http.ResponseWriter, req *http.Request) (http.ResponseWriter, *http.Request, context.CancelFunc) {
	ctx, end := context.WithCancel(req.Context())
	return tiedWriter{w, req.Context(), end}, req.WithContext(ctx), end
}

type tiedWriter struct {
	http.ResponseWriter
	request context.Context
	left    context.CancelFunc
}

func (w tiedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(w.request, func() { _ = conn.Close() })
	tied := tiedConn{conn, buffered.Reader, w.left}
	return tied, bufio.NewReadWriter(bufio.NewReader(tied), buffered.Writer), nil
}

type tiedConn struct {
	net.Conn
	buffered io.Reader
	left     context.CancelFunc
}

func (c tiedConn) Read(buffer []byte) (int, error) {
	size, err := c.buffered.Read(buffer)
	if err != nil {
		c.left()
	}
	return size, err
}
