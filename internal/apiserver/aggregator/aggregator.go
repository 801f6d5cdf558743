// Package aggregator serves the APIs that APIServices assign to other servers. It proxies requests to them, reads their
// discovery documents, and shows their objects to the controllers. A cluster with no such APIService pays nothing for it.
package aggregator

import (
	"crypto/tls"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/apiserver/disarm"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Config describes an Aggregator. Disarmed is optional.
type Config struct {
	Registry *registry.Registry
	// Certificate returns the client certificate by which backends know that a request's X-Remote-* headers are ours.
	Certificate func() (*tls.Certificate, error)
	// Disarmed holds the Services that a dump names. An APIService for one of them is only stored.
	Disarmed disarm.Set
	Log      *slog.Logger
}

// Aggregator holds the aggregated APIs of one cluster.
type Aggregator struct {
	config Config
	// apis is replaced on each change, so that a request takes no lock.
	apis atomic.Pointer[map[schema.GroupVersion]*api]
}

// api is one state of an APIService that names a Service.
type api struct {
	service   *apiregistrationv1.APIService
	available bool
	// backend is kept until the spec changes.
	*backend
}

// New returns an Aggregator that follows the registry's APIServices. A write to one applies to every later request.
func New(config Config) *Aggregator {
	a := &Aggregator{config: config}
	a.apis.Store(&map[schema.GroupVersion]*api{})
	config.Registry.Follow(a.observe, catalog.For[*apiregistrationv1.APIService]())
	return a
}

// observe runs under the store's lock.
func (a *Aggregator) observe(obj catalog.Object, deleted bool) {
	service := obj.(*apiregistrationv1.APIService)
	gv := apiservices.GroupVersionOf(service)
	old := a.all()[gv]
	remote := !deleted && service.Spec.Service != nil && !a.config.Disarmed.HasService(service.Spec.Service)
	if old == nil && !remote {
		return
	}
	apis := maps.Clone(a.all())
	delete(apis, gv)
	if remote {
		current := &api{service: service, available: apiservices.AvailabilityOf(service).Available}
		if old != nil && equality.Semantic.DeepEqual(old.service.Spec, service.Spec) {
			current.backend = old.backend
		} else {
			current.backend = a.newBackend(service)
		}
		apis[gv] = current
	}
	a.apis.Store(&apis)
}

func (a *Aggregator) all() map[schema.GroupVersion]*api { return *a.apis.Load() }

// at returns the aggregated API that a URL path belongs to, or nil.
func (a *Aggregator) at(path string) *api {
	apis := a.all()
	if len(apis) == 0 {
		return nil
	}
	switch parts := strings.SplitN(path, "/", 5); {
	case len(parts) > 2 && parts[1] == "api":
		return apis[schema.GroupVersion{Version: parts[2]}]
	case len(parts) > 3 && parts[1] == "apis" && parts[2] != "" && parts[2] != apiregistrationv1.GroupName:
		// APIServices themselves are never proxied, or such an APIService could not be deleted again.
		return apis[schema.GroupVersion{Group: parts[2], Version: parts[3]}]
	}
	return nil
}

// pathOf returns the URL path of a group version.
func pathOf(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}
