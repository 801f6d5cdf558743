package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// quiet is longer than the second for which the Job controller batches, and gives the objects of
	// different steps different timestamps.
	quiet = 1200 * time.Millisecond
	// longQuiet follows the last step, since no later one would show a late change. It also follows a change of a policy,
	// which the API server looks for once a second.
	longQuiet = 4 * time.Second
	glance    = 100 * time.Millisecond
)

// kubernetes is the reference cluster, which all plays share, seen through one watch for each kind.
type kubernetes struct {
	client dynamic.Interface
	// waitTimeout is how long a state that differs must stay unchanged.
	waitTimeout time.Duration
	// prefix keeps this run's names from those of earlier ones.
	prefix string
	plays  atomic.Int64
	// seats is a semaphore that limits the plays that keep the cluster busy.
	seats chan struct{}
	// collectsCustomKinds is closed once the garbage collector has discovered them.
	collectsCustomKinds chan struct{}

	mu    sync.Mutex
	views map[string]*view
	// caughtUp is when the last probe but one that has been collected was sent.
	caughtUp time.Time
	// racy is counted over the plays that agreed.
	racy eventCounts
}

// view is the objects of one play.
type view struct {
	objects map[id]stored
	changed time.Time
	// version counts all that the watches have shown.
	version int
	// passages has what happened to each object since the last step.
	passages map[types.UID]passage
}

// passage is what the collector did to an object on the way to a settled state.
type passage struct {
	// unblocked says that its references stopped blocking, and waited that it was in foreground deletion.
	unblocked, waited bool
}

// sequenceOf returns the value of $NS in the play to which an object belongs.
func sequenceOf(s stored) string {
	name := cmp.Or(s.GetNamespace(), s.GetName())
	switch s.kind {
	case event:
		name = cmp.Or(s.text("involvedObject.namespace"), s.text("involvedObject.name"))
	case attachment:
		name = s.text("spec.nodeName")
	}
	ns, _, _ := strings.Cut(name, "-")
	return ns
}

// connect calls fail if the cluster stops answering.
func connect(ctx context.Context, fail func(error), kubeconfig string, atOnce int, waitTimeout time.Duration) (*kubernetes, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	k := &kubernetes{
		client: client, waitTimeout: waitTimeout, prefix: fmt.Sprintf("s%xn", time.Now().UnixMilli()%(1<<28)),
		seats: make(chan struct{}, atOnce), collectsCustomKinds: make(chan struct{}), views: map[string]*view{}, racy: eventCounts{},
	}
	for _, custom := range []*kind{widget, cell} {
		if err := createFrom(ctx, client.Resource(definitions), custom.definition()); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, fmt.Errorf("define %s on the reference: %w", custom.name, err)
		}
	}
	informers := dynamicinformer.NewDynamicSharedInformerFactory(client, 0)
	for _, watched := range kinds {
		informer := informers.ForResource(watched.resource()).Informer()
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(obj any) { k.note(watched, obj, true) },
			UpdateFunc: func(_, obj any) { k.note(watched, obj, true) },
			DeleteFunc: func(obj any) { k.note(watched, obj, false) },
		}); err != nil {
			return nil, err
		}
	}
	informers.Start(ctx.Done())
	informers.WaitForCacheSync(ctx.Done())
	go func() { fail(k.keepPace(ctx)) }()
	go func() {
		if err := cmp.Or(k.probe(ctx, widget), k.probe(ctx, cell)); err != nil {
			fail(err)
		}
		close(k.collectsCustomKinds)
	}()
	return k, nil
}

func (k *kubernetes) note(of *kind, obj any, exists bool) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	s := stored{of, obj.(*unstructured.Unstructured)}
	k.mu.Lock()
	defer k.mu.Unlock()
	v := k.views[sequenceOf(s)]
	if v == nil {
		return
	}
	// Events go on for as long as a controller retries, so they do not count as changes.
	if v.version++; of != event {
		v.changed = time.Now()
	}
	key := id{of, s.GetNamespace(), s.GetName()}
	if old, ok := v.objects[key]; ok {
		p := v.passages[s.GetUID()]
		p.unblocked = p.unblocked || old.blocks() && !s.blocks() && len(old.GetOwnerReferences()) == len(s.GetOwnerReferences())
		p.waited = p.waited || s.waits()
		v.passages[s.GetUID()] = p
	}
	if exists {
		v.objects[key] = s
	} else {
		delete(v.objects, key)
	}
}

// probe creates an object whose owner does not exist, and waits until the collector has deleted it.
func (k *kubernetes) probe(ctx context.Context, of *kind) error {
	resource, name := k.client.Resource(of.resource()).Namespace(metav1.NamespaceDefault), k.prefix+"-probe"
	if of.clusterScoped {
		resource = k.client.Resource(of.resource())
	}
	err := createFrom(ctx, resource, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, "+
		"ownerReferences: [{apiVersion: v1, kind: Namespace, name: never-was, uid: never-was}]}}", of.apiVersion, of.name, name))
	if err == nil {
		err = wait.PollUntilContextTimeout(ctx, 2*glance, 5*time.Minute, false, func(ctx context.Context) (bool, error) {
			_, err := resource.Get(ctx, name, metav1.GetOptions{})
			return apierrors.IsNotFound(err), nil
		})
	}
	if err != nil {
		return fmt.Errorf("see the reference collect a %s: %w", of.name, err)
	}
	return nil
}

// keepPace sends probe after probe, so that a cluster that is only slow does not pass for a quiet one.
func (k *kubernetes) keepPace(ctx context.Context) error {
	var previous time.Time
	for {
		sent := time.Now()
		if err := k.probe(ctx, configMap); err != nil {
			return err
		}
		k.mu.Lock()
		k.caughtUp, previous = previous, sent
		k.mu.Unlock()
	}
}

// difference is the first moment of a trace at which the reference did otherwise.
type difference struct {
	at       int
	verdict  string
	state    state
	passages map[id]passage
}

// follow plays a trace's steps in new namespaces, and returns nil if the reference did all that Kinship did.
func (k *kubernetes) follow(ctx context.Context, t trace) (*difference, error) {
	if slices.ContainsFunc(t, func(m moment) bool { return m.target.kind.custom() }) {
		<-k.collectsCustomKinds
	}
	ns, v := fmt.Sprint(k.prefix, k.plays.Add(1)), &view{objects: map[id]stored{}, passages: map[types.UID]passage{}}
	k.mu.Lock()
	k.views[ns] = v
	k.mu.Unlock()
	k.seats <- struct{}{}
	var now, racy state
	defer func() {
		k.abandon(ctx, now)
		<-k.seats
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.views, ns)
	}()

	p := player{newNormalizer(ns), k.client}
	for i, m := range t {
		verdict, err := p.play(ctx, m.step, now)
		if err != nil {
			return nil, fmt.Errorf("%s %s on the reference: %w", m.verb, m.target, err)
		}
		before := now
		if now, racy, err = k.settle(ctx, p.normalizer, v, m, i == len(t)-1); err != nil {
			return nil, err
		}
		passages := k.takePassages(v, before)
		if verdict != m.verdict || !now.equal(m.after) {
			return &difference{i, verdict, now, passages}, nil
		}
		p.settled(now)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.racy.add(t[len(t)-1].racy, racy)
	return nil, nil
}

// abandon forces out a play's terminating namespaces, which the reference would go on polling at great cost. It deletes
// the play's nodes and policies, which every later Pod and request would have to consider.
func (k *kubernetes) abandon(ctx context.Context, last state) {
	for _, o := range last.of(node, policy, policyBinding) {
		_ = k.client.Resource(o.kind.resource()).Delete(ctx, o.GetName(), metav1.DeleteOptions{}) // A failure only costs time.
	}
	for _, o := range last.where(func(o object) bool { return o.kind == namespace && o.terminating() }) {
		forced := o.DeepCopy()
		forced.SetResourceVersion("")
		forced.SetFinalizers(nil)
		unstructured.RemoveNestedField(forced.Object, "spec")
		_, _ = k.client.Resource(namespace.resource()).Update(ctx, forced, metav1.UpdateOptions{}, "finalize") // A failure only costs time.
	}
}

func (k *kubernetes) takePassages(v *view, among state) map[id]passage {
	k.mu.Lock()
	defer k.mu.Unlock()
	passages := map[id]passage{}
	for _, o := range among {
		if p := v.passages[o.GetUID()]; p != (passage{}) {
			passages[o.id] = p
		}
	}
	clear(v.passages)
	return passages
}

// settle returns a play's state once it is the expected one and has been quiet for the time needed, or
// is another state that has not changed within the timeout.
func (k *kubernetes) settle(ctx context.Context, n *normalizer, v *view, m moment, atEnd bool) (now, racy state, err error) {
	start, waitTimeout, needed := time.Now(), k.waitTimeout, quiet
	if atEnd || m.target.kind.is(policy, policyBinding) {
		needed = longQuiet
	}
	if slices.ContainsFunc(m.before, func(o object) bool { return o.kind == namespace && (o.terminating() || o.id == m.target) }) {
		waitTimeout *= 4 // The namespace controller polls, and has a long queue of its own.
	}
	read := -1
	err = wait.PollUntilContextCancel(ctx, glance, false, func(context.Context) (bool, error) {
		k.mu.Lock()
		version, changed, caughtUp, objects := v.version, v.changed, k.caughtUp, slices.Collect(maps.Values(v.objects))
		k.mu.Unlock()
		if changed.Before(start) {
			changed = start
		}
		restless := time.Since(start) > 5*waitTimeout
		if !restless && (time.Since(changed) < needed || caughtUp.Before(changed)) {
			return false, nil
		}
		if read != version {
			read = version
			now, racy = n.state(objects, atEnd)
		}
		return restless || now.equal(m.after) || caughtUp.Sub(changed) > waitTimeout, nil
	})
	return now, racy, err
}
