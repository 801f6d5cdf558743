package memory

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
)

func createMany(t testing.TB, s *Store, namespace string, count int) {
	for i := range count {
		create(t, s, namespace, strconv.Itoa(i))
	}
}

func TestStalledWatcherSurvivesABurst(t *testing.T) {
	const burst = 100_000
	s := configMaps(newDB(t, Options{}))
	events := watchFromStart(t, s, "", storage.Everything)
	createMany(t, s, "ns", burst)
	for i := range burst {
		expectEvents(t, events, fmt.Sprintf("ADDED %d@%d", i, i+2))
	}
}

func TestWatcherThatFallsBehindGetsAGaplessPrefixAndThenExpires(t *testing.T) {
	bounds := map[string]func(*retention){
		"count": func(r *retention) { r.maxChanges = 10 },
		"bytes": func(r *retention) { r.maxBytes = 1000 },
		"age":   func(r *retention) { r.minChanges = 10 },
	}
	for name, tighten := range bounds {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := configMaps(newDB(t, Options{}))
				tighten(&s.db.retention)
				events := watchFromStart(t, s, "", storage.Everything)
				obj := configMap("ns", "busy")
				for obj.Generation = 0; obj.Generation < 500; obj.Generation++ {
					save(t, s, obj, 0)
					if name == "age" {
						<-time.After(time.Minute)
					}
				}
				got := describe(<-events)
				for revision := 2; strings.HasSuffix(got, "@"+strconv.Itoa(revision)); revision++ {
					if revision == 501 {
						t.Fatal("the watcher never expired")
					}
					got = describe(<-events)
				}
				if got != "ERROR Expired" {
					t.Fatalf("got %q, want the next revision or an expiry", got)
				}
				expectEvents(t, events, "closed")
			})
		})
	}
}

func TestIdleWatcherOutlivesChurnOnOtherKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := configMaps(newDB(t, Options{}))
		s.db.retention.maxChanges = 10
		events := watchFromStart(t, s, "quiet", storage.Everything)
		synctest.Wait()
		createMany(t, s, "busy", 100)
		create(t, s, "quiet", "a")
		expectEvents(t, events, "ADDED a@102")
	})
}

func TestBookmarksComeEveryMinuteAtTheNewestRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := configMaps(newDB(t, Options{}))
		start := time.Now()
		events := watchFromStart(t, s, "quiet", storage.SelectionPredicate{AllowWatchBookmarks: true})
		createMany(t, s, "busy", 3)
		expectEvents(t, events, "BOOKMARK @4", "BOOKMARK @4")
		if waited := time.Since(start); waited != 2*time.Minute {
			t.Errorf("two bookmarks took %v", waited)
		}
	})
}

func TestClosingAStoreDrainsOnlyItsOwnWatches(t *testing.T) {
	const committed = 5 * batchSize
	db := newDB(t, Options{})
	closed, open := configMaps(db), configMaps(db)
	ending := watchFromStart(t, closed, "", storage.Everything)
	lasting := watchFromStart(t, open, "late", storage.Everything)
	createMany(t, open, "ns", committed)
	closed.Close()
	create(t, closed, "late", "a")

	for i := range committed {
		expectEvents(t, ending, fmt.Sprintf("ADDED %d@%d", i, i+2))
	}
	expectEvents(t, ending, "closed")
	expectEvents(t, lasting, fmt.Sprintf("ADDED a@%d", committed+2))
}

func TestClosingTheDBEndsStalledWatchesAndTimers(t *testing.T) {
	// The bubble fails if any of its goroutines is left blocked.
	synctest.Test(t, func(t *testing.T) {
		db := New(Options{})
		s := configMaps(db)
		save(t, s, configMap("ns", "expiring"), 3600)
		stalled := watchFromStart(t, s, "", storage.Everything)
		createMany(t, s, "ns", 5*batchSize)
		synctest.Wait()
		db.Close()
		for range len(stalled) {
			<-stalled
		}
		expectEvents(t, stalled, "closed")
		expectEvents(t, watchFromStart(t, s, "", storage.Everything), "closed")
	})
}

func TestWatchersMayChangeTheirObjects(t *testing.T) {
	s := configMaps(newDB(t, Options{}))
	first, second := watchFromStart(t, s, "", storage.Everything), watchFromStart(t, s, "", storage.Everything)
	create(t, s, "ns", "a")
	(<-first).Object.(*corev1.ConfigMap).Name = "changed"
	remove(t, s, keyOf("ns", "a"))
	expectEvents(t, first, "DELETED a@3")
	expectEvents(t, second, "ADDED a@2", "DELETED a@3")
}

func TestStreamedListFromTheFutureIsRefused(t *testing.T) {
	s := configMaps(newDB(t, Options{}))
	w, err := s.Watch(t.Context(), "/configmaps", storage.ListOptions{ResourceVersion: "9", Recursive: true, SendInitialEvents: new(true)})
	must(t, err)
	expectEvents(t, w.ResultChan(), string(watch.Error)+" Timeout", "closed")
}
