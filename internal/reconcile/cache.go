package reconcile

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Cache is the shared informer cache for the built-in kind whose Go type is T, such as *corev1.Pod. All controllers
// share its objects, so copy one before changing it. Cached objects have no managedFields. A returned slice belongs
// to the caller, and is in no particular order.
type Cache[T catalog.Object] struct {
	mu           sync.Mutex
	objects      map[Key]*entry[T]
	indexes      []*Index[T]
	byNamespace  *Index[T]
	byController *Index[T]
	handlers     []func(old, obj T)
}

type entry[T catalog.Object] struct {
	obj T
	// places has the entry's place in each index, in the order of Cache.indexes.
	places []place
}

type place struct {
	value    string
	position int
}

// CacheOf returns the runtime's cache of a kind. Call it before Run.
func CacheOf[T catalog.Object](rt *Runtime) *Cache[T] {
	kind := catalog.For[T]()
	if existing := rt.caches[kind]; existing != nil {
		return existing.(*Cache[T])
	}
	c := &Cache[T]{objects: map[Key]*entry[T]{}}
	c.byNamespace = c.NewIndex(func(obj T) string { return obj.GetNamespace() + "/" })
	c.byController = c.NewIndex(func(obj T) string {
		if controller := metav1.GetControllerOfNoCopy(obj); controller != nil {
			return string(controller.UID)
		}
		return obj.GetNamespace() + "/"
	})
	rt.caches[kind] = c
	return c
}

// OnChange registers an event handler. old is nil for a created object, and obj is nil for a deleted one.
func (c *Cache[T]) OnChange(handle func(old, obj T)) { c.handlers = append(c.handlers, handle) }

// Enqueue registers a handler that enqueues the key of every object that is created, updated or deleted.
func (c *Cache[T]) Enqueue(queue *Queue[Key]) {
	c.OnChange(func(old, obj T) { queue.Add(KeyOf(Latest(old, obj))) })
}

// Latest takes a handler's arguments and returns obj, or old if the object was deleted.
func Latest[T catalog.Object](old, obj T) T {
	var none T
	if catalog.Object(obj) == catalog.Object(none) {
		return old
	}
	return obj
}

// Get returns the object with that key, or nil.
func (c *Cache[T]) Get(key Key) (obj T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.objects[key]; e != nil {
		return e.obj
	}
	return obj
}

// All returns the objects of every namespace.
func (c *Cache[T]) All() []T {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]T, 0, len(c.objects))
	for _, e := range c.objects {
		all = append(all, e.obj)
	}
	return all
}

// In returns the objects of one namespace.
func (c *Cache[T]) In(namespace string) []T { return c.byNamespace.Get(namespace + "/") }

// ControlledBy returns the objects in a namespace whose controller reference has the UID.
func (c *Cache[T]) ControlledBy(namespace string, uid types.UID) []T {
	return slices.DeleteFunc(c.byController.Get(string(uid)), func(obj T) bool { return obj.GetNamespace() != namespace })
}

// Uncontrolled returns the objects in a namespace that have no controller reference.
func (c *Cache[T]) Uncontrolled(namespace string) []T {
	return slices.DeleteFunc(c.byController.Get(namespace+"/"), func(obj T) bool { return metav1.GetControllerOfNoCopy(obj) != nil })
}

func (c *Cache[T]) apply(change client.Change) {
	key := KeyOf(change.Object)
	var old, obj T
	c.mu.Lock()
	e := c.objects[key]
	if e == nil && change.Deleted {
		c.mu.Unlock()
		return
	}
	if e == nil {
		e = &entry[T]{places: make([]place, len(c.indexes))}
		c.objects[key] = e
	}
	if change.Deleted {
		if last, isFullObject := change.Object.(T); isFullObject {
			e.obj = last
		}
		old = e.obj
		delete(c.objects, key)
		for _, index := range c.indexes {
			index.move(e, "")
		}
	} else {
		old, obj = e.obj, change.Object.(T)
		e.obj = obj
		for _, index := range c.indexes {
			index.move(e, index.valueOf(obj))
		}
	}
	c.mu.Unlock()
	for _, handle := range c.handlers {
		handle(old, obj)
	}
}

// Index finds a cache's objects by one value of each, such as a Pod's node.
type Index[T catalog.Object] struct {
	cache   *Cache[T]
	number  int
	valueOf func(T) string
	entries map[string][]*entry[T]
}

// NewIndex adds an index, which leaves out objects whose value is empty. Call it before Run.
func (c *Cache[T]) NewIndex(valueOf func(T) string) *Index[T] {
	index := &Index[T]{cache: c, number: len(c.indexes), valueOf: valueOf, entries: map[string][]*entry[T]{}}
	c.indexes = append(c.indexes, index)
	return index
}

// Get returns the objects that have the value.
func (x *Index[T]) Get(value string) []T {
	x.cache.mu.Lock()
	defer x.cache.mu.Unlock()
	entries := x.entries[value]
	found := make([]T, len(entries))
	for i, e := range entries {
		found[i] = e.obj
	}
	return found
}

func (x *Index[T]) move(e *entry[T], value string) {
	from := e.places[x.number]
	if from.value == value {
		return
	}
	if from.value != "" {
		peers := x.entries[from.value]
		last := len(peers) - 1
		peers[from.position] = peers[last]
		peers[last].places[x.number].position = from.position
		peers[last] = nil
		x.entries[from.value] = peers[:last]
		if last == 0 {
			delete(x.entries, from.value)
		}
	}
	e.places[x.number] = place{value, len(x.entries[value])}
	if value != "" {
		x.entries[value] = append(x.entries[value], e)
	}
}
