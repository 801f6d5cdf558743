package aggregator

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/client/remote"
	"kinship.dev/kinship/internal/kube/catalog"
)

// View is the cluster as one set of controllers sees it: the registry's kinds, and those of the aggregated APIs that answer.
// Changes to the objects of an aggregated API arrive by watch, so they may be late.
type View struct {
	*registry.Registry
	aggregator *Aggregator
	life       context.Context
	running    *sync.WaitGroup
	// OnChanges is called when the feed has changes to an aggregated API's objects, which its Ready channel does not signal.
	// Set it before the controllers run.
	OnChanges func()

	// discovering keeps an older result from replacing a newer one.
	discovering sync.Mutex
	// remote is nil until an aggregated API has resources.
	remote atomic.Pointer[remote.Cluster]
	merged atomic.Pointer[mergedKinds]
}

// View returns a view that ends with life. It starts its goroutines in running.
func (a *Aggregator) View(life context.Context, running *sync.WaitGroup) *View {
	return &View{Registry: a.config.Registry, aggregator: a, life: life, running: running}
}

// Aggregator returns the Aggregator that this is a view of.
func (v *View) Aggregator() *Aggregator { return v.aggregator }

// RESTConfig returns the configuration of a client that reaches the aggregated APIs as an identity. Other paths get 404.
func (v *View) RESTConfig(identity client.Identity) *rest.Config {
	return &rest.Config{Host: "http://aggregator", QPS: -1, Transport: ownTransport{v.aggregator, userOf(identity)}}
}

func userOf(identity client.Identity) user.Info {
	return &user.DefaultInfo{Name: identity.User, Groups: identity.Groups}
}

// ownTransport carries the controllers' requests. user applies unless the request's context has another.
type ownTransport struct {
	aggregator *Aggregator
	user       user.Info
}

func (t ownTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	target := t.aggregator.at(req.URL.Path)
	if target == nil {
		return plainAnswer(req, http.StatusNotFound, "404 page not found"), nil
	}
	if _, known := request.UserFrom(req.Context()); !known {
		req = req.WithContext(request.WithUser(req.Context(), t.user))
	}
	return target.RoundTrip(req)
}

// Discover brings the aggregated APIs' kinds up to date. It returns client-go's error for those that do not answer.
func (v *View) Discover(ctx context.Context) error {
	if len(v.aggregator.all()) == 0 && v.remote.Load() == nil {
		return nil
	}
	v.discovering.Lock()
	defer v.discovering.Unlock()
	var groups apidiscoveryv2.APIGroupDiscoveryList
	for _, api := range v.aggregator.Remotes() {
		groups.Items = append(groups.Items, apidiscoveryv2.APIGroupDiscovery{
			ObjectMeta: metav1.ObjectMeta{Name: api.Spec.Group}, Versions: []apidiscoveryv2.APIVersionDiscovery{api.Describe(ctx)},
		})
	}
	_, byVersion, failed := discovery.SplitGroupsAndResources(groups)
	var lists []*metav1.APIResourceList
	for _, list := range byVersion {
		if len(list.APIResources) > 0 {
			lists = append(lists, list)
		}
	}
	if err := v.follow(ctx, lists); err != nil || len(failed) == 0 {
		return err
	}
	return &discovery.ErrGroupDiscoveryFailed{Groups: failed}
}

func (v *View) follow(ctx context.Context, lists []*metav1.APIResourceList) (err error) {
	cluster := v.remote.Load()
	if cluster == nil && len(lists) == 0 {
		return nil
	}
	if cluster == nil {
		if cluster, err = remote.New(v.RESTConfig(client.Controller("generic-garbage-collector")), v.aggregator.config.Log); err != nil {
			return err
		}
		v.remote.Store(cluster)
		v.running.Go(func() { v.relayChanges(cluster) })
	}
	ctx, cancel := context.WithTimeout(ctx, ownRequestTimeout)
	defer cancel()
	cluster.Follow(ctx, lists)
	return nil
}

func (v *View) relayChanges(cluster *remote.Cluster) {
	defer cluster.Close()
	for {
		select {
		case <-v.life.Done():
			return
		case <-cluster.Feed().Ready():
			v.OnChanges()
		}
	}
}

// mergedKinds is a catalog, with the two that it was made from.
type mergedKinds struct{ local, aggregated, all *catalog.Catalog }

func (v *View) merge(local, aggregated *catalog.Catalog) *catalog.Catalog {
	if aggregated == nil || len(aggregated.Served()) == 0 {
		return local
	}
	if last := v.merged.Load(); last != nil && last.local == local && last.aggregated == aggregated {
		return last.all
	}
	all := local.WithCustom(slices.DeleteFunc(slices.Clone(aggregated.Served()), func(kind *catalog.Kind) bool { return !kind.Custom }))
	v.merged.Store(&mergedKinds{local, aggregated, all})
	return all
}

// Feed returns the changes of the registry, and of the aggregated APIs' objects that can be deleted.
func (v *View) Feed() client.Feed {
	return &feed{Feed: v.Until(v.life).Feed(), view: v, local: v.Kinds()}
}

type feed struct {
	client.Feed
	view *View
	// These are the last catalogs that were read.
	local, aggregated *catalog.Catalog
}

func (f *feed) Read(whole func(*catalog.Kind) bool, handle func(client.Change)) error {
	read := func(source client.Feed, last **catalog.Catalog) error {
		return source.Read(whole, func(change client.Change) {
			if change.Kinds != nil {
				*last = change.Kinds
				change.Kinds = f.view.merge(f.local, f.aggregated)
			}
			handle(change)
		})
	}
	err := read(f.Feed, &f.local)
	if cluster := f.view.remote.Load(); cluster != nil && err == nil {
		err = read(cluster.Feed(), &f.aggregated)
	}
	return err
}
