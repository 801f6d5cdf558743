package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

const (
	// namespace holds every workload that does not make its own.
	namespace = metav1.NamespaceDefault
	// clients is how many requests a workload has in flight.
	clients = 16
	// warmUpLimit allows for two of the periods at which Kubernetes' collector
	// discovers kinds.
	warmUpLimit = 75 * time.Second
)

// cluster is a running server and clients for it, the same for either system.
type cluster struct {
	*server
	system   system
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
}

// withCluster runs w on a fresh cluster whose collector is known to be at work.
// Kubernetes is always durable.
func (l *lab) withCluster(ctx context.Context, sys system, durable bool, w workload) (_ []float64, err error) {
	c := &cluster{system: sys}
	if sys == onKinship {
		c.server, err = l.startKinship(ctx, durable)
	} else {
		c.server, err = l.startKubernetes(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.stop()) }()
	if err := c.connect(); err != nil {
		return nil, err
	}
	if err := c.configMaps(namespace).awaitCollector(ctx); err != nil {
		return nil, err
	}
	return w(ctx, c)
}

func (c *cluster) connect() error {
	config := rest.CopyConfig(c.config)
	config.QPS = -1 // no rate limit in the client
	config.ContentType = runtime.ContentTypeProtobuf
	config.WarningHandler = rest.NoWarnings{}
	var errs [3]error
	c.typed, errs[0] = kubernetes.NewForConfig(config)
	c.dynamic, errs[1] = dynamic.NewForConfig(config)
	c.metadata, errs[2] = metadata.NewForConfig(config)
	return errors.Join(errs[:]...)
}

// firstRequest makes a new client, and reads an object with it: an authenticated
// request that reaches storage.
func firstRequest(ctx context.Context, config *rest.Config) error {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	// A starting server may say Retry-After, which would add whole seconds.
	return core.RESTClient().Get().Resource("namespaces").Name(metav1.NamespaceSystem).MaxRetries(0).Do(ctx).Error()
}

// concurrently calls do for each number below count, from all clients at once.
func concurrently(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for client := range clients {
		group.Go(func() error {
			for i := client; i < count; i += clients {
				if err := do(ctx, i); err != nil {
					return fmt.Errorf("object %d of %d: %w", i+1, count, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// timed returns the seconds that steps take, one after another, as a run's values.
func timed(steps ...func() error) ([]float64, error) {
	began := time.Now()
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return []float64{time.Since(began).Seconds()}, nil
}
