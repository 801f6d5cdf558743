package memory

import (
	"fmt"
	"math/rand/v2"
	goruntime "runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage"
)

// dependent returns a ConfigMap like those of a cascade.
func dependent() *corev1.ConfigMap {
	const uid = "6f1c2f0e-8a53-4c0b-9d0a-3b7e5f4a9c21"
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ns", Name: "dependent", UID: uid, CreationTimestamp: metav1.Now(),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "owner", UID: uid}},
		},
		Data: map[string]string{"key": "value"},
	}
}

// shuffledKeys returns keys in the worst order for the processor's caches.
func shuffledKeys(count int) []string {
	keys := make([]string, count)
	for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(count) {
		keys[i] = keyOf("ns", "dependent-"+strconv.Itoa(n))
	}
	return keys
}

func populate(b *testing.B, s *Store, keys []string) *Store {
	obj := dependent()
	for _, key := range keys {
		must(b, s.Create(b.Context(), key, obj, &corev1.ConfigMap{}, 0))
	}
	return s
}

// bySize runs a benchmark at each size, and reports its time for each object.
func bySize(b *testing.B, run func(b *testing.B, keys []string)) {
	for _, size := range []int{10_000, 100_000, 1_000_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			run(b, shuffledKeys(size))
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/object")
		})
	}
}

func BenchmarkCreate(b *testing.B) {
	bySize(b, func(b *testing.B, keys []string) {
		for b.Loop() {
			populate(b, configMaps(New(Options{})), keys)
		}
	})
}

func BenchmarkDeleteInRandomOrder(b *testing.B) { benchmarkDelete(b, func([]string) {}) }
func BenchmarkDeleteInKeyOrder(b *testing.B)    { benchmarkDelete(b, slices.Sort) }

func benchmarkDelete(b *testing.B, order func(keys []string)) {
	bySize(b, func(b *testing.B, keys []string) {
		order(keys)
		for b.Loop() {
			b.StopTimer()
			s := populate(b, configMaps(New(Options{})), keys)
			goruntime.GC()
			b.StartTimer()
			for _, key := range keys {
				remove(b, s, key)
			}
		}
	})
}

func BenchmarkListInPages(b *testing.B) {
	bySize(b, func(b *testing.B, keys []string) {
		s := populate(b, configMaps(New(Options{})), keys)
		for b.Loop() {
			opts := storage.ListOptions{Recursive: true, Predicate: storage.SelectionPredicate{Limit: 500}}
			for more := true; more; more = opts.Predicate.Continue != "" {
				var list corev1.ConfigMapList
				must(b, s.GetList(b.Context(), "/configmaps/ns", opts, &list))
				opts.Predicate.Continue = list.Continue
			}
		}
	})
}

func BenchmarkListSmallNamespaceBesideALargeOne(b *testing.B) {
	s := populate(b, configMaps(New(Options{})), shuffledKeys(100_000))
	createMany(b, s, "small", 10)
	for b.Loop() {
		must(b, s.GetList(b.Context(), "/configmaps/small", storage.ListOptions{Recursive: true}, &corev1.ConfigMapList{}))
	}
}

func BenchmarkCreate10000Watched(b *testing.B) {
	keys := shuffledKeys(10_000)
	for _, watchers := range []int{1, 10, 100} {
		b.Run(fmt.Sprintf("watchers=%d", watchers), func(b *testing.B) {
			for b.Loop() {
				s := configMaps(New(Options{}))
				var readers sync.WaitGroup
				for range watchers {
					events := watchFromStart(b, s, "", storage.Everything)
					readers.Go(func() {
						for range keys {
							<-events
						}
					})
				}
				populate(b, s, keys)
				readers.Wait()
				s.db.Close()
			}
		})
	}
}

// BenchmarkEmptyCluster shows, in B/op, what an idle cluster's storage costs.
func BenchmarkEmptyCluster(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		db := New(Options{})
		for i := range 60 {
			db.Store(Resource{Prefix: "/" + strconv.Itoa(i)})
		}
		db.Close()
	}
}
