// Package registry implements the REST storage of every kind, by connecting a built-in kind's rules, or a CRD, to
// Kubernetes' generic store. Both the HTTP server and the controllers' in-process client go through it. Nothing is built for
// a kind until its first use.
package registry

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/apiserver/webhook"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/storage/memory"
)

var (
	namespaceKind = catalog.For[*corev1.Namespace]()
	podKind       = catalog.For[*corev1.Pod]()
	serviceKind   = catalog.For[*corev1.Service]()
	bindingKind   = catalog.For[*corev1.Binding]()
	crdKind       = catalog.For[*apiextensionsv1.CustomResourceDefinition]()
)

// Registry holds the kinds of one cluster.
type Registry struct {
	db      *memory.DB
	clock   clock.PassiveClock
	log     *slog.Logger
	release release.Release

	builtin     map[*catalog.Kind]func() *Resource
	changes     map[*catalog.Kind]*atomic.Uint64
	decoders    map[*catalog.Kind]*decoder
	apiWrites   atomic.Uint64
	crds        atomic.Pointer[crdSet]
	establisher establisher
	namespaces  namespaceGates
	services    *service.Allocator
	webhooks    *webhook.Dialer
	presets     []preset
	loaded      loadedObjects

	podRemovalGap time.Duration
	serveCRDAs    func(*apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition

	extensions Extensions
	// plugins are those of extensions.Admission, and admit is their chain.
	plugins []*plugin
	admit   chain
}

// New returns a registry that is ready for requests. ctx bounds only the storing of config.Objects.
func New(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{
		db: config.DB, clock: config.Clock, log: config.Log, release: config.Release,
		podRemovalGap: config.PodRemovalGap, serveCRDAs: config.ServeCRDAs,
		builtin:     map[*catalog.Kind]func() *Resource{},
		changes:     map[*catalog.Kind]*atomic.Uint64{},
		decoders:    map[*catalog.Kind]*decoder{},
		establisher: establisher{due: make(chan struct{}, 1)},
	}
	for _, kind := range catalog.EveryVersion() {
		r.builtin[kind] = sync.OnceValue(func() *Resource { return r.withPresetAndGuard(kind, r.newBuiltin(kind)) })
		r.changes[kind], r.decoders[kind] = new(atomic.Uint64), &decoder{kind: kind}
	}
	r.webhooks = webhook.NewDialer(r.As(client.APIServer()), config.DialService, config.Simulation, config.OnWebhookStall)
	r.crds.Store(&crdSet{kinds: catalog.BuiltinIn(r.release)})
	r.db.Observe(r.observe)
	r.allocateFrom(config.Services)
	r.AddPreset(config.Preset)

	err := r.extend(config.Extend)
	if err == nil {
		err = r.load(ctx, config.Objects)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Registry) extend(build func(*Registry) (Extensions, error)) (err error) {
	if build != nil {
		if r.extensions, err = build(r); err != nil {
			return err
		}
	}
	if r.extensions.Authorizer == nil {
		r.extensions.Authorizer = authorizerfactory.NewAlwaysAllowAuthorizer()
	}
	own := []admission.Interface{lifecycle{r}}
	if !r.release.AtLeast(37) {
		own = append(own, untracked{})
	}
	r.extensions.Admission = append(own, r.extensions.Admission...)
	for _, given := range r.extensions.Admission {
		r.plugins = append(r.plugins, newPlugin(given))
	}
	r.admit = reinvoking{admission.NewChainHandler(r.extensions.Admission...)}
	return nil
}

// Webhooks returns the dialer for the cluster's admission and conversion webhooks.
func (r *Registry) Webhooks() *webhook.Dialer { return r.webhooks }

// Close cancels the webhook calls in flight, and makes all later ones fail.
func (r *Registry) Close() { r.webhooks.Close() }

// withPresetAndGuard connects a new built-in resource to its preset objects and its guard, if it has them.
func (r *Registry) withPresetAndGuard(kind *catalog.Kind, resource *Resource) *Resource {
	for _, preset := range r.presets {
		if slices.Contains(preset.Kinds, kind) {
			preset.attach(resource.main)
		}
	}
	if guard := r.extensions.Guards[kind]; guard != nil {
		resource.Endpoint("").Storage = guarded{resource.main, guard}
	}
	return resource
}

// Admission returns the chain of plugins that every write must pass.
func (r *Registry) Admission() admission.Interface { return r.admit }

// Kinds returns the kinds that the cluster has now.
func (r *Registry) Kinds() *catalog.Catalog { return r.crds.Load().kinds }

// CRDs returns the established CRDs, sorted by name. Do not modify them.
func (r *Registry) CRDs() []*apiextensionsv1.CustomResourceDefinition {
	var established []*apiextensionsv1.CustomResourceDefinition
	for entry := range r.crds.Load().byName.Prefixed("") {
		if len(entry.kinds) > 0 {
			established = append(established, entry.source)
		}
	}
	return established
}

// Resource returns a kind's endpoints, and builds them on first use.
func (r *Registry) Resource(kind *catalog.Kind) (*Resource, error) {
	if !kind.Custom {
		return r.builtin[kind](), nil
	}
	if entry := r.crds.Load().of(kind); entry != nil {
		if build := entry.versions[kind.Version]; build != nil {
			return build()
		}
	}
	return nil, NotServed()
}

// Counts returns how many objects each resource has.
func (r *Registry) Counts() map[schema.GroupResource]int {
	for _, preset := range r.presets {
		preset.store()
	}
	byPrefix, counts := r.db.Counts(), map[schema.GroupResource]int{}
	for _, kind := range r.Kinds().Resources() {
		if kind.ViewOf == nil && kind.Allows("watch") {
			counts[kind.GroupResource()] = byPrefix[prefixOf(kind)]
		}
	}
	return counts
}

// NotServed returns the error for a route that does not exist.
func NotServed() error {
	return apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
}

// prefixOf returns the storage key prefix of a kind. As in Kubernetes, all versions share it.
func prefixOf(kind *catalog.Kind) string {
	if kind.ViewOf != nil {
		kind = kind.ViewOf
	}
	if kind.Group == "" {
		return "/registry/" + kind.Resource
	}
	return "/registry/" + kind.Group + "/" + kind.Resource
}

// ResourceOf returns the prefix of the resource that a stored object's key belongs to.
func ResourceOf(key string) string {
	// The parts are "", "registry", and then either a core resource, or a group and a resource.
	parts := strings.SplitN(key, "/", 5)
	if core := strings.Join(parts[:min(3, len(parts))], "/"); builtinByPrefix()[core] != nil {
		return core
	}
	return strings.Join(parts[:min(4, len(parts))], "/")
}

// kindAt returns the kind that is stored under a prefix, or nil if its CRD has been deleted.
func (r *Registry) kindAt(prefix string) *catalog.Kind {
	// A CRD may define a resource that only a later release has built in.
	if kind := r.crds.Load().byPrefix.Get(prefix); kind != nil {
		return kind
	}
	return builtinByPrefix()[prefix]
}

var builtinByPrefix = sync.OnceValue(func() map[string]*catalog.Kind {
	byPrefix := map[string]*catalog.Kind{}
	for _, kind := range catalog.Builtin().Served() {
		if kind.ViewOf == nil {
			byPrefix[prefixOf(kind)] = kind
		}
	}
	return byPrefix
})

// observe updates the change counters, namespace gates and CRDs after a commit. It runs under the store's lock.
func (r *Registry) observe(commit memory.Commit) {
	kind := builtinByPrefix()[commit.Prefix]
	if kind == nil {
		return
	}
	r.changes[kind].Add(1)
	if commit.Previous == nil && !commit.Deleted {
		r.decoders[kind].setNewest(commit.Record, commit.Decoded)
	}
	var err error
	switch kind {
	case namespaceKind:
		err = observeAs(commit, r.namespaces.observe)
	case crdKind:
		err = observeAs(commit, r.observeCRD)
	}
	if err != nil {
		r.log.Error("cannot read a stored object", "key", commit.Key, "error", err)
	}
}

func observeAs[T any, P interface {
	*T
	protoMessage
}](commit memory.Commit, observe func(obj P, deleted bool)) error {
	obj := P(new(T))
	if err := obj.Unmarshal(commit.Record.Value()); err != nil {
		return err
	}
	observe(obj, commit.Deleted)
	return nil
}

// Now returns the time on the cluster's clock.
func (r *Registry) Now() time.Time { return r.clock.Now() }

// Release returns the release of Kubernetes that the cluster is.
func (r *Registry) Release() release.Release { return r.release }
