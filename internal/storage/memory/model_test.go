package memory

import (
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"
)

// model is the simplest store that could work: a full copy for each revision.
type model struct {
	t      *testing.T
	store  *Store
	states []map[string]*corev1.ConfigMap // the first is revision 1
}

// The namespaces are prefixes of each other, with characters on both sides of "/".
var modelNamespaces = []string{"a", "a-b", "a0"}

func (m *model) write(rt *rapid.T) {
	obj := configMap(rapid.SampledFrom(modelNamespaces).Draw(rt, "namespace"), rapid.StringMatching("[p-t]").Draw(rt, "name"))
	key := keyOf(obj.Namespace, obj.Name)
	state := maps.Clone(m.states[len(m.states)-1])
	if state[key] != nil && rapid.Bool().Draw(rt, "delete") {
		remove(m.t, m.store, key)
		delete(state, key)
	} else {
		obj.Generation = int64(len(m.states))
		obj.Labels = map[string]string{"picked": strconv.FormatBool(rapid.Bool().Draw(rt, "picked"))}
		save(m.t, m.store, obj, 0)
		obj.ResourceVersion = strconv.Itoa(len(m.states) + 1)
		state[key] = obj
	}
	m.states = append(m.states, state)
}

// selection returns "name@resourceVersion" by key, for what a client would see.
func (m *model) selection(revision int, namespace string, selector labels.Selector) map[string]string {
	selected := map[string]string{}
	for key, obj := range m.states[revision-1] {
		if (namespace == "" || obj.Namespace == namespace) && selector.Matches(labels.Set(obj.Labels)) {
			selected[key] = obj.Name + "@" + obj.ResourceVersion
		}
	}
	return selected
}

func drawScope(rt *rapid.T) (string, storage.SelectionPredicate) {
	predicate := storage.SelectionPredicate{Label: labels.Everything(), GetAttrs: storage.DefaultNamespaceScopedAttr}
	if rapid.Bool().Draw(rt, "filtered") {
		predicate.Label = labels.Set{"picked": "true"}.AsSelector()
	}
	return rapid.SampledFrom(append([]string{""}, modelNamespaces...)).Draw(rt, "scope"), predicate
}

// list pages through some revision, with a write between pages.
func (m *model) list(rt *rapid.T) {
	namespace, predicate := drawScope(rt)
	predicate.Limit = rapid.Int64Range(0, 4).Draw(rt, "limit")
	revision := len(m.states) - rapid.IntRange(0, len(m.states)-1).Draw(rt, "age")
	selected := m.selection(revision, namespace, predicate.Label)
	var want, got []string
	for _, key := range slices.Sorted(maps.Keys(selected)) {
		want = append(want, selected[key])
	}

	opts := storage.ListOptions{ResourceVersion: strconv.Itoa(revision), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	for more := true; more; opts = (storage.ListOptions{}) {
		opts.Recursive, opts.Predicate = true, predicate
		var list corev1.ConfigMapList
		must(m.t, m.store.GetList(m.t.Context(), keyOf(namespace, ""), opts, &list))
		for _, item := range list.Items {
			got = append(got, item.Name+"@"+item.ResourceVersion)
		}
		if left := int(ptr.Deref(list.RemainingItemCount, 0)); predicate.Empty() && left != len(want)-len(got) {
			rt.Fatalf("remainingItemCount is %d, want %d", left, len(want)-len(got))
		}
		predicate.Continue, more = list.Continue, list.Continue != ""
		m.write(rt)
		if rapid.Bool().Draw(rt, "forget pages") {
			m.store.table.pages = nil
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		rt.Fatalf("list at %d (-model +store):\n%s", revision, diff)
	}
}

// watch replays all history, which must be the differences between selections.
func (m *model) watch(rt *rapid.T) {
	namespace, predicate := drawScope(rt)
	var want, got []string
	for revision := 2; revision <= len(m.states); revision++ {
		before, after := m.selection(revision-1, namespace, predicate.Label), m.selection(revision, namespace, predicate.Label)
		for key, now := range after {
			if was, ok := before[key]; !ok {
				want = append(want, "ADDED "+now)
			} else if was != now {
				want = append(want, "MODIFIED "+now)
			}
		}
		for key, was := range before {
			if name, _, _ := strings.Cut(was, "@"); after[key] == "" {
				want = append(want, "DELETED "+name+"@"+strconv.Itoa(revision))
			}
		}
	}
	view := configMaps(m.store.db)
	events := watchFromStart(m.t, view, namespace, predicate)
	view.Close()
	for event := range events {
		got = append(got, describe(event))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		rt.Fatalf("events (-model +store):\n%s", diff)
	}
}

func TestListsAndWatchesAgreeWithAModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must(t, seed.Set("1"))
	}
	rapid.Check(t, func(rt *rapid.T) {
		m := &model{t: t, store: configMaps(newDB(t, Options{})), states: []map[string]*corev1.ConfigMap{{}}}
		rt.Repeat(map[string]func(*rapid.T){"write": m.write, "list": m.list, "watch": m.watch})
	})
}
