package memory

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

// churn creates and deletes objects of a size in a new resource, so that only its history holds them.
func churn(t *testing.T, db *DB, prefix string, count, size int) {
	s := db.Store(Resource{Prefix: prefix, Codec: protobufCodec{}, New: func() runtime.Object { return &corev1.ConfigMap{} }})
	obj := configMap("ns", "a")
	obj.BinaryData = map[string][]byte{"data": make([]byte, size)}
	for range count {
		must(t, s.Create(t.Context(), prefix+"/ns/a", obj, nil, 0))
		remove(t, s, prefix+"/ns/a")
	}
}

// oldBytes measures the old versions that history keeps alive.
func oldBytes(db *DB) (total int) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, t := range db.tables {
		for _, c := range t.history.changes {
			if c.before != nil {
				total += c.before.Size()
			}
		}
	}
	return total
}

func TestAllResourcesShareOneBoundOnHistoryAndTheLargestPay(t *testing.T) {
	const limit = 1 << 20
	db := newDB(t, Options{})
	db.retention.maxBytes = limit
	quiet := configMaps(db)
	create(t, quiet, "ns", "early")
	for i := range 10 {
		churn(t, db, "/busy"+strconv.Itoa(i), 100, 10_000)
		if kept := oldBytes(db); kept > limit || kept < limit/2 {
			t.Fatalf("after %d resources, history holds %d bytes, want nearly %d", i+1, kept, limit)
		}
	}
	expectEvents(t, watchFromStart(t, quiet, "", storage.Everything), "ADDED early@2")
}

func TestHistoryAgesWithoutFurtherWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newDB(t, Options{})
		for round := range 2 {
			churn(t, db, "/large", 10, 1<<20)
			<-time.After(4 * time.Minute)
			if kept := oldBytes(db); kept < 10<<20 {
				t.Errorf("round %d: only %d bytes are left after 4 minutes", round, kept)
			}
			<-time.After(2 * time.Minute)
			if kept := oldBytes(db); kept > db.retention.minBytes {
				t.Errorf("round %d: %d bytes are left after 6 minutes", round, kept)
			}
		}
	})
}
