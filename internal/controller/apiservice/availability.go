// Package apiservice holds the API server's own controllers for aggregation: they register the local APIServices, keep every
// APIService's Available condition, and publish how backends can trust the API server.
package apiservice

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/discovery"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/apiserver/aggregator"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

type apiService = *apiregistrationv1.APIService

// As in Kubernetes, a backend is probed every probePeriod, and sooner after it has started to fail.
const (
	probePeriod = 30 * time.Second
	firstRetry  = 5 * time.Millisecond
)

// Config holds what the controllers need from the API server.
type Config struct {
	View *aggregator.View
	// Authentication returns the data of the ConfigMap extension-apiserver-authentication.
	Authentication func() (map[string]string, error)
}

// Register adds the controllers to a runtime. Unless resumed is set, the objects that a cluster starts with must be presets.
func Register(rt *reconcile.Runtime, config Config, resumed bool) {
	registerAvailability(rt, config.View)
	registerLocal(rt, config.View.Kinds, resumed)
	registerAuthentication(rt, config.Authentication, resumed)
}

type availability struct {
	rt       *reconcile.Runtime
	client   client.Client
	view     *aggregator.View
	services *reconcile.Cache[apiService]
	queue    *reconcile.Queue[reconcile.Key]

	mu       sync.Mutex
	failures map[reconcile.Key]int
}

func registerAvailability(rt *reconcile.Runtime, view *aggregator.View) {
	c := &availability{
		rt: rt, client: rt.Client(client.APIServer()), view: view,
		services: reconcile.CacheOf[apiService](rt), failures: map[reconcile.Key]int{},
	}
	c.queue = reconcile.NewQueue(rt, "apiservice-availability", c.reconcile)
	c.services.OnChange(func(old, service apiService) {
		if needsCheck(old, service) {
			c.queue.Add(reconcile.KeyOf(reconcile.Latest(old, service)))
		}
	})
	byService := c.services.NewIndex(func(service apiService) string {
		if service.Spec.Service == nil {
			return ""
		}
		return service.Spec.Service.Namespace + "/" + service.Spec.Service.Name
	})
	services, endpoints := catalog.For[*corev1.Service](), catalog.For[*backends.Endpoints]()
	endpointSlices := catalog.For[*discoveryv1.EndpointSlice]()
	rt.OnMetadata(func(change client.Change) {
		var name string
		switch change.Kind {
		case services, endpoints:
			name = change.Object.GetName()
		case endpointSlices:
			name = change.Object.GetLabels()[discoveryv1.LabelServiceName]
		default:
			return
		}
		for _, service := range byService.Get(change.Object.GetNamespace() + "/" + name) {
			c.queue.Add(reconcile.KeyOf(service))
		}
	})
}

func needsCheck(old, service apiService) bool {
	wasRemote := old != nil && old.Spec.Service != nil
	if service == nil {
		return wasRemote
	}
	now := apiservices.AvailabilityOf(service)
	if !wasRemote {
		return service.Spec.Service != nil || now != apiservices.LocalAvailability()
	}
	// A failure's message may differ each time, so a change to that alone must not cause another probe.
	before := apiservices.AvailabilityOf(old)
	onlyMessage := before.Message != now.Message && before.Reason == now.Reason && before.Available == now.Available
	return !onlyMessage || !equality.Semantic.DeepEqual(old.Spec, service.Spec)
}

func (c *availability) reconcile(ctx context.Context, key reconcile.Key) (err error) {
	var verdict aggregator.Verdict
	if service := c.services.Get(key); service != nil {
		if verdict, err = c.view.Aggregator().Check(ctx, service); err != nil {
			return err
		}
		_, err = client.EditStatus(ctx, c.client, service, func(live apiService) bool {
			return equality.Semantic.DeepEqual(live.Spec, service.Spec) && verdict.SetOn(live, c.rt.Clock().Now())
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	c.scheduleProbe(key, verdict)
	if err := c.view.Discover(ctx); !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	return nil
}

func (c *availability) scheduleProbe(key reconcile.Key, verdict aggregator.Verdict) {
	c.mu.Lock()
	defer c.mu.Unlock()
	failures := c.failures[key]
	delete(c.failures, key)
	c.queue.CancelTimer(key)
	if !verdict.Probed {
		return
	}
	if !verdict.Available {
		c.failures[key] = failures + 1
		if delay := firstRetry << min(failures, 20); delay < probePeriod {
			c.queue.AddAfter(key, delay)
			return
		}
	}
	c.queue.Poll(key, probePeriod)
}
