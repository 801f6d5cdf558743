// Package garbagecollector performs the steps that package ownership decides.
package garbagecollector

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/catalog"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/ownership"
)

type collector struct {
	rt     *reconcile.Runtime
	client client.Client
	events *reconcile.Recorder
	queue  *reconcile.Queue[types.UID]

	mu    sync.RWMutex
	graph ownership.Graph
	kinds *kindIndex
	// unresolved are the objects that wait for a kind to be served.
	unresolved map[types.UID]struct{}
	// surveys has, for a runtime that lags, the function that catches up for each foreground owner.
	surveys map[types.UID]func()
	oversights

	// working is set once the objects that were there at the start are all in the graph.
	working atomic.Bool
}

// Register adds the garbage collector to a runtime. It returns the function to call when a custom kind has
// lost its last instance, before its definition goes.
func Register(rt *reconcile.Runtime) (finishKind func(context.Context, *catalog.Kind) error) {
	c := &collector{
		rt:         rt,
		client:     rt.Client(client.Controller("generic-garbage-collector")),
		kinds:      newKindIndex(catalog.Builtin(), nil),
		unresolved: map[types.UID]struct{}{},
		surveys:    map[types.UID]func(){},
		oversights: newOversights(),
	}
	c.events = rt.Recorder(c.client, "garbage-collector-controller")
	c.queue = reconcile.NewQueue(rt, "garbagecollector", c.reconcile)
	examine := c.queue.Add
	rt.OnMetadata(func(change client.Change) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if uid := change.Object.GetUID(); change.Deleted {
			delete(c.unresolved, uid)
			delete(c.surveys, uid)
			c.forget(uid)
			c.graph.Remove(uid, examine)
		} else {
			c.put(ownership.Of(c.kinds.apiVersionOf(change.Kind), change.Kind.Name, change.Object))
		}
	})
	rt.OnKinds(func(kinds *catalog.Catalog) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.kinds = newKindIndex(kinds, c.kinds)
		for uid := range c.unresolved {
			examine(uid)
		}
		clear(c.unresolved)
	})
	return c.finishKind
}

func (c *collector) reconcile(ctx context.Context, uid types.UID) error {
	c.working.Store(true) // No key is reconciled before then.
	c.mu.RLock()
	obj, kinds := c.graph.Get(uid), c.kinds
	c.mu.RUnlock()
	if obj == nil {
		return nil
	}
	var owners inquiry
	if !obj.Terminating {
		owners = c.inquire(ctx, obj, kinds)
	}
	step := c.decide(obj, owners.standings)
	if c.rt.Lags() && (step.Op == ownership.Release || step.Op == ownership.Delete) {
		if err := c.survey(ctx, obj, step, owners.standings); err != nil {
			return fmt.Errorf("find the dependents of %s: %w", obj, err)
		}
		step = c.decide(obj, owners.standings)
	}
	c.noteScope(obj, step, owners.standings)

	err := c.perform(ctx, obj, step, kinds)
	if errors.Is(err, errKindNotServed) || step.Op == ownership.Retry && owners.err == nil {
		c.awaitKinds(uid, kinds)
		return nil
	}
	if err = errors.Join(err, owners.err); err != nil {
		return fmt.Errorf("collect %s: %w", obj, err)
	}
	if owners.unwatched {
		c.queue.AddAfter(uid, unwatchedOwnerPeriod)
	}
	return nil
}

func (c *collector) decide(obj *ownership.Object, standings []ownership.Standing) ownership.Step {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.overlook(obj, c.graph.Decide(obj, standings))
}

func (c *collector) awaitKinds(uid types.UID, seen *kindIndex) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kinds != seen {
		c.queue.Add(uid)
	} else if c.graph.Get(uid) != nil {
		c.unresolved[uid] = struct{}{}
	}
}

// kindIndex is the catalog, as the collector needs it. It never changes.
type kindIndex struct {
	*catalog.Catalog
	byGroupKind map[schema.GroupKind]*catalog.Kind
	apiVersions map[*catalog.Kind]string
	// spellings has each kind's name, under that name in lower case.
	spellings map[schema.GroupKind]string
	// withdrawn holds the versions that were served when their definitions were deleted.
	withdrawn map[schema.GroupVersionKind]bool
}

func newKindIndex(kinds *catalog.Catalog, before *kindIndex) *kindIndex {
	index := &kindIndex{
		Catalog:     kinds,
		byGroupKind: map[schema.GroupKind]*catalog.Kind{},
		apiVersions: map[*catalog.Kind]string{},
		spellings:   map[schema.GroupKind]string{},
		withdrawn:   map[schema.GroupVersionKind]bool{},
	}
	for _, kind := range kinds.Resources() {
		index.apiVersions[kind] = kind.APIVersion()
		index.spellings[schema.GroupKind{Group: kind.Group, Kind: strings.ToLower(kind.Name)}] = kind.Name
		if groupKind := kind.GVK().GroupKind(); index.byGroupKind[groupKind] == nil && !kind.Unserved {
			index.byGroupKind[groupKind] = kind
		}
	}
	if before == nil {
		return index
	}
	for gvk := range before.withdrawn {
		if index.byGroupKind[gvk.GroupKind()] == nil {
			index.withdrawn[gvk] = true
		}
	}
	for _, kind := range before.Served() {
		if kinds.Preferred(kind.GroupResource()) == nil {
			index.withdrawn[kind.GVK()] = true
		}
	}
	return index
}

// spell returns the kind that a reference means: Kubernetes also knows each by its name in lower case.
func (k *kindIndex) spell(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	if name, ok := k.spellings[gvk.GroupKind()]; ok && k.ByKind(gvk) == nil {
		gvk.Kind = name
	}
	return gvk
}

func (k *kindIndex) isList(gvk schema.GroupVersionKind) bool {
	item, ok := strings.CutSuffix(gvk.Kind, "List")
	return ok && k.ByKind(gvk.GroupVersion().WithKind(item)) != nil
}

// apiVersionOf lets all objects of a kind share one string.
func (k *kindIndex) apiVersionOf(kind *catalog.Kind) string {
	if known, ok := k.apiVersions[kind]; ok {
		return known
	}
	return kind.APIVersion()
}

var errKindNotServed = errors.New("its kind is not served")

func (k *kindIndex) refTo(obj *ownership.Object) (client.Ref, error) {
	kind := k.byGroupKind[groupKindOf(obj)]
	if kind == nil {
		return client.Ref{}, errKindNotServed
	}
	return client.Ref{Kind: kind, Namespace: obj.Namespace, Name: obj.Name, UID: obj.UID}, nil
}

func groupKindOf(obj *ownership.Object) schema.GroupKind {
	return schema.FromAPIVersionAndKind(obj.APIVersion, obj.Kind).GroupKind()
}
