package memory

import (
	"io"
	"path"
	"testing"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func newDB(t testing.TB, opts Options) *DB {
	db := New(opts)
	t.Cleanup(db.Close)
	return db
}

// protobufCodec stores ConfigMaps as bare protobuf, as the registry does.
type protobufCodec struct{}

func (protobufCodec) Identifier() runtime.Identifier { return "configmaps" }

func (protobufCodec) Encode(obj runtime.Object, w io.Writer) error {
	data, err := obj.(*corev1.ConfigMap).Marshal()
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

func (protobufCodec) Decode(
	data []byte, _ *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	return into, nil, into.(*corev1.ConfigMap).Unmarshal(data)
}

func configMaps(db *DB) *Store {
	return db.Store(Resource{
		Prefix:        "/configmaps",
		GroupResource: schema.GroupResource{Resource: "configmaps"},
		Codec:         protobufCodec{},
		New:           func() runtime.Object { return &corev1.ConfigMap{} },
	})
}

func keyOf(namespace, name string) string { return path.Join("/configmaps", namespace, name) }

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func create(t testing.TB, s *Store, namespace, name string) *corev1.ConfigMap {
	t.Helper()
	out := &corev1.ConfigMap{}
	must(t, s.Create(t.Context(), keyOf(namespace, name), configMap(namespace, name), out, 0))
	return out
}

// save creates or replaces obj, and returns what was stored.
func save(t testing.TB, s *Store, obj *corev1.ConfigMap, ttl uint64) *corev1.ConfigMap {
	t.Helper()
	out := &corev1.ConfigMap{}
	must(t, s.GuaranteedUpdate(t.Context(), keyOf(obj.Namespace, obj.Name), out, true, nil,
		func(runtime.Object, storage.ResponseMeta) (runtime.Object, *uint64, error) { return obj, &ttl, nil }, nil))
	return out
}

func remove(t testing.TB, s *Store, key string) *corev1.ConfigMap {
	out := &corev1.ConfigMap{}
	must(t, s.Delete(t.Context(), key, out, nil, storage.ValidateAllObjectFunc, nil, storage.DeleteOptions{}))
	return out
}

// watchFromStart watches a namespace, or all of them, from the first revision.
func watchFromStart(t testing.TB, s *Store, namespace string, predicate storage.SelectionPredicate) <-chan watch.Event {
	t.Helper()
	w, err := s.Watch(t.Context(), keyOf(namespace, ""), storage.ListOptions{ResourceVersion: "1", Recursive: true, Predicate: predicate})
	must(t, err)
	return w.ResultChan()
}

// describe returns an event as "ADDED name@resourceVersion" or "ERROR reason".
func describe(event watch.Event) string {
	switch obj := event.Object.(type) {
	case *corev1.ConfigMap:
		return string(event.Type) + " " + obj.Name + "@" + obj.ResourceVersion
	case *metav1.Status:
		return string(event.Type) + " " + string(obj.Reason)
	}
	return "closed"
}

func expectEvents(t testing.TB, events <-chan watch.Event, want ...string) {
	t.Helper()
	for _, want := range want {
		if got := describe(<-events); got != want {
			t.Fatalf("got event %q, want %q", got, want)
		}
	}
}
