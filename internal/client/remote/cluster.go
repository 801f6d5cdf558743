// Package remote is a client.Cluster for an API server that is reached over HTTP.
//
// Each resource has a stream, which lists and then watches it, and publishes to the one feed. Streams are the feed's only
// source, so the changes of each kind stay in order. A request for an object returns only once the stream has caught up with
// the response, so a controller's next reconcile sees everything that its last one wrote or read. Other clients' writes may
// still arrive late, and out of order across kinds: see CatchUp.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// Cluster is another API server. Call New, then Start, and Close in any case.
type Cluster struct {
	config      *rest.Config
	rest        *rest.RESTClient
	discovery   *discovery.DiscoveryClient
	connections *connrotation.Dialer
	caBundle    []byte
	log         *slog.Logger
	wants       Wants

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// ready signals that there are changes to read, and discoveryStale that discovery should be repeated.
	ready, discoveryStale chan struct{}
	// discovering keeps an older discovery result from replacing a newer one.
	discovering sync.Mutex

	// mu guards what follows, and the state of every stream.
	mu      sync.Mutex
	kinds   kindSet
	streams map[schema.GroupResource]*stream
	pending []client.Change
}

// Wants says whether the feed must have a kind, and whether it needs whole objects or only their metadata.
type Wants func(*catalog.Kind) (fed, whole bool)

// New prepares to reach a server, and sends nothing yet.
func New(given *rest.Config, log *slog.Logger) (*Cluster, error) {
	config := rest.CopyConfig(given)
	// Load the files now. Otherwise client-go would reload them in goroutines that never end.
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, fmt.Errorf("read the client's certificates: %w", err)
	}
	config.CAFile, config.CertFile, config.KeyFile = "", "", ""
	dial := config.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	c := &Cluster{
		config: config, connections: connrotation.NewDialer(dial), caBundle: config.CAData, log: log,
		ready: make(chan struct{}, 1), discoveryStale: make(chan struct{}, 1),
		kinds: newKindSet(), streams: map[schema.GroupResource]*stream{},
	}
	config.Dial = c.connections.DialContext
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	config.UserAgent = cmp.Or(config.UserAgent, "kinship")
	config.ContentConfig = rest.ContentConfig{NegotiatedSerializer: serializer.NewCodecFactory(catalog.Scheme).WithoutConversion()}
	shared, err := rest.HTTPClientFor(config)
	if err == nil {
		c.rest, err = rest.UnversionedRESTClientForConfigAndClient(config, shared)
	}
	if err == nil {
		c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, shared)
	}
	if err != nil {
		return nil, fmt.Errorf("configure the client: %w", err)
	}
	c.life, c.end = context.WithCancel(quiet.Context(context.Background()))
	return c, nil
}

// CABundle returns the PEM CA bundle that verifies the server.
func (c *Cluster) CABundle() []byte { return c.caBundle }

// Release returns the release that is nearest to the server's version, or the default if the server does not tell it.
func (c *Cluster) Release(ctx context.Context) release.Release {
	info, err := c.discovery.ServerVersionWithContext(ctx)
	if err != nil {
		return release.Release{} // If the server is unreachable, Start says so.
	}
	if info.EmulationMinor != "" {
		return release.Nearest("v1." + info.EmulationMinor)
	}
	return release.Nearest(info.GitVersion)
}

// RESTConfig returns the configuration of another client, whose connections Close ends too. The user is the same for every
// identity. Do not modify it.
func (c *Cluster) RESTConfig(client.Identity) *rest.Config { return c.config }

// Start returns once the feed holds what exists, and its changes are being watched.
func (c *Cluster) Start(ctx context.Context, wants Wants) error {
	c.wants = wants
	if err := c.Discover(ctx); err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	// Wait for the CRDs first, because each of them starts another stream.
	for _, kinds := range [][]*catalog.Kind{{crdKind}, nil} {
		for _, s := range c.runningStreams(kinds) {
			if err := s.awaitStart(ctx); err != nil {
				return err
			}
		}
	}
	c.running.Go(c.keepDiscovering)
	return nil
}

// Close ends the streams and closes every connection.
func (c *Cluster) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.running.Wait()
	c.connections.CloseAll()
}

// As returns a client whose writes have the identity's field manager. The user is the configuration's.
func (c *Cluster) As(identity client.Identity) client.Client { return caller{c, identity.Manager} }

// Feed returns the changes of the kinds that Start was asked for.
func (c *Cluster) Feed() client.Feed { return feed{c} }

type feed struct{ *Cluster }

func (f feed) Ready() <-chan struct{} { return f.ready }

func (f feed) Read(_ func(*catalog.Kind) bool, handle func(client.Change)) error {
	f.mu.Lock()
	batch := f.pending
	f.pending = nil
	f.mu.Unlock()
	for _, change := range batch {
		handle(change)
	}
	return nil
}

// publish needs c.mu held.
func (c *Cluster) publish(change client.Change) {
	c.pending = append(c.pending, change)
	wake.Up(c.ready)
}
