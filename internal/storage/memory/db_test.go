package memory

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestObserveReplaysThenFollows(t *testing.T) {
	db := newDB(t, Options{})
	s := configMaps(db)
	create(t, s, "ns", "b")
	create(t, s, "ns", "a")

	var got []string
	stop := db.Observe(func(c Commit) {
		var stored corev1.ConfigMap
		must(t, stored.Unmarshal(c.Record.Value()))
		line := fmt.Sprintf("%d %s %s value=%s@%s deleted=%t", c.Revision, c.Prefix, c.Key, stored.Name, stored.ResourceVersion, c.Deleted)
		if c.Previous != nil {
			line += " replacing"
		}
		got = append(got, line)
	})
	create(t, s, "ns", "c")
	save(t, s, configMap("ns", "c"), 0) // changes nothing
	remove(t, s, keyOf("ns", "a"))
	changed := configMap("ns", "c")
	changed.Data = map[string]string{"new": "value"}
	save(t, s, changed, 0)
	stop()
	create(t, s, "ns", "unheard")

	want := []string{
		"2 /configmaps /configmaps/ns/b value=b@ deleted=false",
		"3 /configmaps /configmaps/ns/a value=a@ deleted=false",
		"4 /configmaps /configmaps/ns/c value=c@ deleted=false",
		"5 /configmaps /configmaps/ns/a value=a@ deleted=true",
		"6 /configmaps /configmaps/ns/c value=c@ deleted=false replacing",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("commits (-want +got):\n%s", diff)
	}
}

func TestMaxObjectsRefusesOnlyCreates(t *testing.T) {
	s := configMaps(newDB(t, Options{MaxObjects: 2}))
	create(t, s, "ns", "a")
	b := create(t, s, "ns", "b")

	err := s.Create(t.Context(), keyOf("ns", "c"), configMap("ns", "c"), nil, 0)
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "limit of 2 objects") {
		t.Errorf("a third create: got %v, want Forbidden with the limit", err)
	}
	if err := s.Create(t.Context(), keyOf("ns", "a"), configMap("ns", "a"), nil, 0); !storage.IsExist(err) {
		t.Errorf("a repeated create: got %v, want that it exists", err)
	}
	b.Data = map[string]string{"still": "writable"}
	save(t, s, b, 0)
	remove(t, s, keyOf("ns", "a"))
	create(t, s, "ns", "c")
	if diff := cmp.Diff(map[string]int{"/configmaps": 2}, s.db.Counts()); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
}

func TestOversizedObjectIsRefusedAsByEtcd(t *testing.T) {
	s := configMaps(newDB(t, Options{}))
	big := configMap("ns", "big")
	for size, want := range map[int]string{
		maxObjectBytes: "etcdserver: request is too large",
		maxSendBytes:   "rpc error: code = ResourceExhausted desc = trying to send message larger than max (",
	} {
		big.BinaryData = map[string][]byte{"data": make([]byte, size)}
		if err := s.Create(t.Context(), keyOf("ns", "big"), big, nil, 0); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%d bytes: got %v, want %s", size, err, want)
		}
	}
	if count := s.db.Counts()["/configmaps"]; count != 0 {
		t.Errorf("%d objects were stored", count)
	}
}

func TestTTLFollowsTheClockAndTheLatestWrite(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Unix(0, 0))
	db := newDB(t, Options{Clock: clock})
	s := configMaps(db)
	renewed := save(t, s, configMap("ns", "renewed"), 10)
	save(t, s, configMap("ns", "brief"), 10)
	renewed.Data = map[string]string{"count": "2"}
	save(t, s, renewed, 60)
	events := watchFromStart(t, s, "", storage.Everything)
	expectEvents(t, events, "ADDED renewed@2", "ADDED brief@3", "MODIFIED renewed@4")

	for _, step := range []struct{ seconds, left int }{{9, 2}, {1, 1}, {49, 1}} {
		clock.Step(time.Duration(step.seconds) * time.Second)
		db.Expire()
		if got := db.Counts()["/configmaps"]; got != step.left {
			t.Fatalf("at %ds, %d objects are left, want %d", clock.Now().Unix(), got, step.left)
		}
	}
	clock.Step(time.Hour) // and the timer does it unasked
	expectEvents(t, events, "DELETED brief@5", "DELETED renewed@6")
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	const writers, each = 8, 200
	s := configMaps(newDB(t, Options{}))
	create(t, s, "ns", "counter")
	increment := storage.SimpleUpdate(func(obj runtime.Object) (runtime.Object, error) {
		obj.(*corev1.ConfigMap).Generation++
		return obj, nil
	})
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for range each {
				if err := s.GuaranteedUpdate(t.Context(), keyOf("ns", "counter"), &corev1.ConfigMap{}, false, nil, increment, nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if got := remove(t, s, keyOf("ns", "counter")).Generation; got != writers*each {
		t.Errorf("the counter reached %d, want %d", got, writers*each)
	}
}

func TestUnstructuredListItemsAreIndependent(t *testing.T) {
	s := newDB(t, Options{}).Store(Resource{
		Prefix: "/example.com/widgets",
		Codec:  unstructured.UnstructuredJSONScheme,
		New:    func() runtime.Object { return &unstructured.Unstructured{} },
	})
	var want []unstructured.Unstructured
	for i := range 3 {
		name := strconv.Itoa(i)
		widget := unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "only" + name: true}}
		widget.SetName(name)
		must(t, s.Create(t.Context(), "/example.com/widgets/"+name, &widget, nil, 0))
		widget.SetResourceVersion(strconv.Itoa(i + 2))
		want = append(want, widget)
	}
	var list unstructured.UnstructuredList
	must(t, s.GetList(t.Context(), "/example.com/widgets", storage.ListOptions{Recursive: true}, &list))
	if diff := cmp.Diff(want, list.Items); diff != "" {
		t.Errorf("items (-want +got):\n%s", diff)
	}
}

func TestLimitsOnBytesAndOnOneKind(t *testing.T) {
	few := configMaps(newDB(t, Options{}))
	few.resource.MaxObjects = 1
	for want, s := range map[string]*Store{"limit of 1 bytes": configMaps(newDB(t, Options{MaxBytes: 1})), "1 objects of this kind": few} {
		create(t, s, "ns", "a")
		err := s.Create(t.Context(), keyOf("ns", "b"), configMap("ns", "b"), nil, 0)
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want Forbidden with %q", err, want)
		}
		remove(t, s, keyOf("ns", "a"))
		create(t, s, "ns", "b")
	}
}
