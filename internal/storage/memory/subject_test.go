package memory

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/storage"
	suite "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value"
)

// subject is a Store with the hooks that the suite needs.
type subject struct {
	*Store
	codec *transformingCodec
}

func newSubject(t *testing.T) *subject {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
	must(t, errors.Join(example.AddToScheme(scheme), examplev1.AddToScheme(scheme)))
	codec := &transformingCodec{
		Codec:       serializer.NewCodecFactory(scheme).LegacyCodec(examplev1.SchemeGroupVersion),
		transformer: suite.NewPrefixTransformer([]byte("test!"), false),
	}
	return &subject{codec: codec, Store: newDB(t, Options{}).Store(Resource{
		Prefix:        "/pods",
		GroupResource: schema.GroupResource{Resource: "pods"},
		Codec:         codec,
		New:           func() runtime.Object { return &example.Pod{} },
	})}
}

func (s *subject) UpdateTransformer(modify suite.TransformerModifier) (revert func()) {
	original := s.codec.current()
	s.codec.use(modify(original))
	return func() { s.codec.use(original) }
}

func (s *subject) UpdatePrefixTransformer(modify suite.PrefixTransformerModifier) (revert func()) {
	return s.UpdateTransformer(func(original value.Transformer) value.Transformer {
		clone := *original.(*suite.PrefixTransformer)
		return modify(&clone)
	})
}

func (s *subject) setUnreadable(unreadable bool) {
	prefix := "test!"
	if unreadable {
		prefix = "other!"
	}
	s.codec.use(suite.NewPrefixTransformer([]byte(prefix), false))
}

func (s *subject) compact(ctx context.Context, t *testing.T, resourceVersion string) {
	s.writeElsewhere(ctx, t) // the suite counts on the write with which etcd records a compaction
	revision, err := strconv.ParseUint(resourceVersion, 10, 64)
	must(t, err)
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	h := &s.table.history
	for len(h.changes) > 0 && h.changes[0].revision <= revision {
		s.db.dropOldest(s.table)
	}
	h.compacted = revision
}

// writeElsewhere raises the revision without touching the subject's resource.
func (s *subject) writeElsewhere(ctx context.Context, t *testing.T) int64 {
	before, err := s.GetCurrentResourceVersion(ctx)
	must(t, err)
	create(t, configMaps(s.db), "elsewhere", strconv.FormatUint(before, 10))
	return int64(before + 1)
}

func (s *subject) checkStoredForm(_ context.Context, t *testing.T, key string) {
	r, _ := s.db.lookup(s.table, key)
	if r == nil {
		t.Fatalf("nothing is stored at %s", key)
	}
	var pod example.Pod
	must(t, s.decode(r.Value(), &pod))
	if pod.ResourceVersion != "" || pod.SelfLink != "" { //nolint:staticcheck // selfLink must not be stored
		t.Errorf("%s is stored with a resourceVersion or selfLink: %+v", key, pod.ObjectMeta)
	}
}

func (s *subject) takeDecodes() uint64 {
	return s.codec.current().(*suite.PrefixTransformer).GetReadsAndReset()
}

func (s *subject) checkDecodes(t *testing.T, _, want uint64) {
	if got := s.takeDecodes(); got != want {
		t.Errorf("the list decoded %d objects, want %d", got, want)
	}
}

// countedLists makes checkDecodes count for the latest list alone.
type countedLists struct{ *subject }

func (c countedLists) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	c.takeDecodes()
	return c.subject.GetList(ctx, key, opts, list)
}

// transformingCodec puts the suite's transformers, with which it damages and
// counts reads, in the codec: a Store has none, since it encrypts nothing.
type transformingCodec struct {
	runtime.Codec
	mu          sync.Mutex
	transformer value.Transformer
	// echoes maps stored bytes to their plain form until they are first decoded:
	// the suite expects a writer's own result to bypass the transformer.
	echoes sync.Map
}

func (c *transformingCodec) current() value.Transformer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.transformer
}

func (c *transformingCodec) use(transformer value.Transformer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transformer = transformer
}

func (c *transformingCodec) Encode(obj runtime.Object, w io.Writer) error {
	plain, err := runtime.Encode(c.Codec, obj)
	if err != nil {
		return err
	}
	ctx, transformer := context.Background(), c.current()
	stored, err := transformer.TransformToStorage(ctx, plain, value.DefaultContext{})
	if err != nil {
		return err
	}
	// To a Store, stale bytes are those that the codec would now write differently.
	if prefixer, ok := transformer.(*suite.PrefixTransformer); ok {
		if _, stale, _ := prefixer.TransformFromStorage(ctx, stored, value.DefaultContext{}); stale {
			stored = append(stored, ' ')
		}
	}
	c.echoes.Store(string(stored), plain)
	_, err = w.Write(stored)
	return err
}

func (c *transformingCodec) Decode(
	stored []byte, kind *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	if plain, ok := c.echoes.LoadAndDelete(string(stored)); ok {
		return c.Codec.Decode(plain.([]byte), kind, into)
	}
	plain, _, err := c.current().TransformFromStorage(context.Background(), stored, value.DefaultContext{})
	if err != nil {
		return nil, nil, storage.NewInternalError(err)
	}
	return c.Codec.Decode(plain, kind, into)
}
