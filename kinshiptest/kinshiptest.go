package kinshiptest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/localhooks"
)

const (
	defaultTimeout = 10 * time.Second
	// minClusterTimeout limits the cluster's own work, such as Settle, which is slow only on an overloaded machine.
	minClusterTimeout = time.Minute
)

// An Option changes how Start sets up a cluster.
type Option struct{ apply func(*settings) }

type settings struct {
	manifests []string
	timeout   time.Duration
	cluster   []kinship.Option
}

// WithManifests creates the objects in these files and folders, such as CRDs, RBAC rules and webhook configurations.
// A missing or empty path fails the test. So does a manifest that is malformed or that the server rejects, and the
// failure names the file and line.
//
// A folder with a kustomization.yaml gives what "kubectl kustomize" prints for it, except that remote resources, external
// plugins and Helm charts are refused. Any other folder gives its .yaml, .yml and .json files.
//
// Namespaces are created as needed. An object with no namespace goes to "default", unless the other objects of its
// kustomization use exactly one namespace, in which case it goes there. Every admission and conversion webhook is
// redirected to [Cluster.WebhookServer], and keeps its path.
func WithManifests(paths ...string) Option {
	return Option{func(s *settings) { s.manifests = append(s.manifests, paths...) }}
}

// WithTimeout sets how long WaitFor, WaitForWebhooks and DeleteWithoutLeaks wait for the operator, in real time.
// The default is 10 s. Settle and Advance time out after a minute, or after this timeout if it is longer.
func WithTimeout(timeout time.Duration) Option {
	return Option{func(s *settings) { s.timeout = timeout }}
}

// WithOptions passes options to [kinship.Start].
func WithOptions(options ...kinship.Option) Option {
	return Option{func(s *settings) { s.cluster = append(s.cluster, options...) }}
}

// Cluster is one test's cluster. Its methods are safe for concurrent use.
type Cluster struct {
	cluster *controlplane.Cluster
	parts   controlplane.Parts
	timeout time.Duration
	log     *slog.Logger
	// These clients act as the cluster's administrator.
	http    *http.Client
	core    *corev1client.CoreV1Client
	dynamic *dynamic.DynamicClient

	// createdAtStart is the number of objects that had been created when Start returned.
	createdAtStart int
	postmortem     render.Postmortem

	webhooks localhooks.Endpoint
}

// Start returns a new cluster that is ready and settled. The cluster logs to t. It stops when t ends, after any cleanup
// functions that were registered later, such as the one that stops the operator.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	s := settings{timeout: defaultTimeout}
	for _, option := range options {
		option.apply(&s)
	}
	if s.timeout <= 0 {
		t.Fatalf("kinshiptest: the timeout must be positive, not %v", s.timeout)
	}
	c := &Cluster{timeout: s.timeout, log: newLogger(t)}
	objects, err := readManifests(s.manifests)
	check(t, "read the manifests", err)

	c.do(t, "start the cluster", func(ctx context.Context) error {
		started, err := kinship.Start(ctx, append([]kinship.Option{kinship.WithLogger(c.log)}, s.cluster...)...)
		c.cluster = (*controlplane.Cluster)(started)
		return err
	})
	t.Cleanup(func() {
		if err := errors.Join(c.cluster.Stop(), c.webhooks.Close()); err != nil {
			t.Errorf("kinshiptest: stop the cluster: %v", err)
		}
	})
	c.parts = c.cluster.Parts()
	check(t, "connect to the cluster", c.connect())
	c.do(t, "load the manifests", func(ctx context.Context) error { return c.applyManifests(ctx, objects) })
	c.Settle(t)
	c.createdAtStart = c.parts.Lives.Count()
	t.Cleanup(func() {
		t.Helper()
		if t.Failed() {
			c.reportFailure(t)
		}
	})
	return c
}

func (c *Cluster) connect() (err error) {
	config := c.Config()
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return err
	}
	if c.core, err = corev1client.NewForConfigAndClient(config, c.http); err != nil {
		return err
	}
	c.dynamic, err = dynamic.NewForConfigAndClient(config, c.http)
	return err
}

// Config returns a new client configuration for the cluster's administrator. It has no rate limit, and
// sends the server's warnings to the test's log.
func (c *Cluster) Config() *rest.Config {
	config := c.cluster.Config()
	config.WarningHandler = warningLog{c.log}
	return config
}

// ServiceAccountConfig is like Config, but authenticates as a ServiceAccount, which must exist. Run the operator with it,
// so that a missing RBAC rule fails in the test as it would in production. The token stays valid after any Advance,
// until the ServiceAccount is deleted.
func (c *Cluster) ServiceAccountConfig(t testing.TB, namespace, name string) *rest.Config {
	t.Helper()
	var config *rest.Config
	c.do(t, fmt.Sprintf("act as the ServiceAccount %s/%s", namespace, name), func(ctx context.Context) error {
		// Wait for the controller that creates a new namespace's default ServiceAccount.
		if err := c.cluster.Settle(ctx); err != nil {
			return err
		}
		var err error
		config, err = controls.AsServiceAccount(ctx, c.Config(), namespace, name)
		return err
	})
	return config
}

// Logger returns a logger that writes to the test that started the cluster, and discards its output once that
// test has ended. For controller-runtime, pass its Handler to logr.FromSlogHandler.
func (c *Cluster) Logger() *slog.Logger { return c.log }

// clusterContext returns the context for the cluster's own work. t.Context would not do, because it is cancelled before
// the test's cleanup functions run.
func (c *Cluster) clusterContext() (context.Context, context.CancelFunc) {
	timeout := max(c.timeout, minClusterTimeout)
	return context.WithTimeoutCause(context.Background(), timeout, fmt.Errorf("the cluster is still busy after %v", timeout))
}

// do runs work with a timeout, and fails the test if it returns an error.
func (c *Cluster) do(t testing.TB, action string, work func(context.Context) error) {
	t.Helper()
	ctx, cancel := c.clusterContext()
	defer cancel()
	check(t, action, work(ctx))
}

func check(t testing.TB, action string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("kinshiptest: %s: %s", action, escapeControls(err.Error()))
	}
}
