package managedfields

import (
	"math/rand"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// pair is an Updater, and the field manager that it must agree with.
type pair struct {
	updater *Updater
	library *managedfields.FieldManager
}

func newPair(t testing.TB, kind *catalog.Kind, subresource, ignore string) pair {
	t.Helper()
	converter, err := openapi.TypeConverter(release.Release{}, kind)
	if err != nil {
		t.Fatal(err)
	}
	ignored := fieldpath.NewSet(fieldpath.MakePathOrDie(ignore))
	filters := fieldpath.NewExcludeFilterSetMap(map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(kind.APIVersion()): ignored})
	library, err := managedfields.NewDefaultFieldManager(converter, catalog.Scheme, catalog.Scheme, catalog.Scheme,
		kind.GVK(), kind.GroupVersion(), subresource, filters)
	if err != nil {
		t.Fatal(err)
	}
	return pair{NewUpdater(kind, subresource, ignored), library}
}

func clone(obj catalog.Object) catalog.Object { return obj.DeepCopyObject().(catalog.Object) }

// update returns the library's result, and whether the Updater gave it too rather than decline.
// The clock must stand still.
func (p pair) update(t *testing.T, live, obj catalog.Object, manager string) (catalog.Object, bool) {
	t.Helper()
	want := p.library.UpdateNoErrors(clone(live), clone(obj), manager).(catalog.Object)
	got, liveAfter := clone(obj), clone(live)
	taken := p.updater.Update(liveAfter, got, manager)
	switch {
	case !reflect.DeepEqual(live, liveAfter):
		t.Fatalf("the live object changed:\n%s", cmp.Diff(live, liveAfter))
	case !taken && !reflect.DeepEqual(obj, got):
		t.Fatalf("the object was declined, but changed:\n%s", cmp.Diff(obj, got))
	case taken && !reflect.DeepEqual(want, got):
		difference := cmp.Diff(want.GetManagedFields(), got.GetManagedFields())
		t.Fatalf("entries (-library +updater):\n%s\nfor the edit:\n%s", difference, cmp.Diff(live, obj))
	}
	return want, taken
}

func TestRandomHistoriesMatchTheLibrary(t *testing.T) {
	const writes = 8
	for _, kind := range catalog.Builtin().Served() {
		if _, stored := kind.New().(metav1.ObjectMetaAccessor); !stored || kind.Name == "CustomResourceDefinition" {
			continue
		}
		t.Run(kind.Name+"."+kind.APIVersion(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				seeds, taken := 20, 0
				if kind.Name == "Pod" || kind.Name == "Service" {
					seeds = 200
				}
				endpoints := []pair{newPair(t, kind, "", "status"), newPair(t, kind, "status", "spec")}
				for seed := range seeds {
					taken += playHistory(t, mutator{rand.New(rand.NewSource(int64(seed)))}, kind, endpoints, writes)
				}
				// A revision's data is free-form.
				if total := seeds * writes; taken < total*2/3 && kind.Name != "ControllerRevision" {
					t.Errorf("the updater took only %d of %d writes", taken, total)
				}
			})
		})
	}
}

// playHistory creates an object and edits it, and returns how many of the writes the Updater took.
func playHistory(t *testing.T, m mutator, kind *catalog.Kind, endpoints []pair, writes int) (taken int) {
	t.Helper()
	live, endpoint := kind.New(), endpoints[0]
	for range writes {
		obj := clone(live)
		for _, part := range reflect.ValueOf(obj).Elem().Fields() {
			if !m.oneIn(3) {
				m.edit(part, pick(m, 1, 1, 2, 4))
			}
		}
		if m.oneIn(10) {
			obj.SetManagedFields(nil)
		}
		result, ok := endpoint.update(t, live, obj, pick(m, "one", "two", "three", ""))
		if ok {
			taken++
		}
		// What made the Updater decline would mostly do so for the rest of the history.
		if ok || m.oneIn(4) {
			live = result
			live.SetUID("stored")
		}
		if m.oneIn(4) {
			live = applySome(m, kind, endpoint.library, live)
		}
		endpoint = pick(m, endpoints...)
		time.Sleep(pick(m, 0, 300*time.Millisecond, time.Second)) // The bubble's clock only.
	}
	return taken
}

// applySome has a manager apply the object as it is, and so share its fields, unless that is refused.
func applySome(m mutator, kind *catalog.Kind, library *managedfields.FieldManager, live catalog.Object) catalog.Object {
	intent := clone(live)
	intent.SetManagedFields(nil)
	intent.GetObjectKind().SetGroupVersionKind(kind.GVK())
	applied, err := library.Apply(clone(live), intent, pick(m, "one", "applier"), true)
	if err != nil {
		return live
	}
	return applied.(catalog.Object)
}

func entry(manager, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1",
		FieldsType: fieldsType, FieldsV1: metav1.NewFieldsV1(fields),
	}
}

const labelFields = `{"f:metadata":{"f:labels":{"f:a":{}}}}`

func podWith(entries ...metav1.ManagedFieldsEntry) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "stored", ManagedFields: entries}}
}

func TestUnusualEntriesAreDeclined(t *testing.T) {
	altered := func(alter func(*metav1.ManagedFieldsEntry)) *corev1.Pod {
		e := entry("old", labelFields)
		alter(&e)
		return podWith(e)
	}
	ports := func(keys ...string) *corev1.Pod {
		return podWith(entry("old", `{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{"f:ports":{"k:`+strings.Join(keys, `":{},"k:`)+`":{}}}}}}`))
	}
	var crowd []metav1.ManagedFieldsEntry
	for _, manager := range "abcdefghij" {
		crowd = append(crowd, entry(string(manager), labelFields))
	}
	cases := map[string]*corev1.Pod{
		"another version":      altered(func(e *metav1.ManagedFieldsEntry) { e.APIVersion = "v2" }),
		"another operation":    altered(func(e *metav1.ManagedFieldsEntry) { e.Operation = "Patch" }),
		"another format":       altered(func(e *metav1.ManagedFieldsEntry) { e.FieldsType = "FieldsV2" }),
		"no fields":            altered(func(e *metav1.ManagedFieldsEntry) { e.FieldsV1 = nil }),
		"a manager not UTF-8":  podWith(entry("\xff", labelFields)),
		"a manager twice":      podWith(entry("old", labelFields), entry("old", labelFields)),
		"ten managers":         podWith(crowd...),
		"a reset":              podWith(metav1.ManagedFieldsEntry{}),
		"a reset to none":      podWith([]metav1.ManagedFieldsEntry{}...),
		"white space":          podWith(entry("old", `{"f:spec": {}}`)),
		"names out of order":   podWith(entry("old", `{"f:spec":{},"f:metadata":{}}`)),
		"a needless dot":       podWith(entry("old", `{"f:spec":{".":{}}}`)),
		"an unknown field":     podWith(entry("old", `{"f:spec":{"f:future":{}}}`)),
		"an unmanaged field":   podWith(entry("old", `{"f:metadata":{"f:name":{}}}`)),
		"part of an atom":      podWith(entry("old", `{"f:spec":{"f:nodeSelector":{"f:a":{}}}}`)),
		"numbers sorted a-z":   ports(`{\"containerPort\":443,\"protocol\":\"TCP\"}`, `{\"containerPort\":80,\"protocol\":\"TCP\"}`),
		"a partial key":        ports(`{\"containerPort\":80}`),
		"a key of other types": ports(`{\"containerPort\":\"80\",\"protocol\":\"TCP\"}`),
	}
	synctest.Test(t, func(t *testing.T) {
		pods := newPair(t, catalog.For[*corev1.Pod](), "", "status")
		for name, live := range cases {
			obj := live.DeepCopy()
			obj.Spec.Hostname = "new"
			if _, taken := pods.update(t, live, obj, "new"); taken {
				t.Errorf("an object with %s was taken", name)
			}
		}
	})
}

func TestDamagedEntriesAreDeclinedOrMatchTheLibrary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, pods := mutator{rand.New(rand.NewSource(1))}, newPair(t, catalog.For[*corev1.Pod](), "", "status")
		created, _ := pods.update(t, &corev1.Pod{}, replicaPod(), "creator")
		fields, taken := created.GetManagedFields()[0].FieldsV1.GetRawString(), 0
		for at := range len(fields) {
			live, obj := created.(*corev1.Pod).DeepCopy(), replicaPod()
			live.ManagedFields[0].FieldsV1.SetRawString(fields[:at] + pick(m, "", "", "0", "z", `"`, `\`, "}", ",", " ") + fields[at+m.Intn(2):])
			obj.Labels["tier"], obj.Spec.Containers[0].Ports[0].ContainerPort = "front", 443
			// The library panics on some of the others.
			if pods.updater.Update(live, obj.DeepCopy(), "creator") {
				pods.update(t, live, obj, "creator")
				taken++
			}
		}
		if taken == 0 || taken == len(fields) {
			t.Errorf("the updater took %d of %d entries, want some of them", taken, len(fields))
		}
	})
}

// Kubernetes' manager gives up on an object in which an element of a list has none of its keys. The
// Updater does not look for those in ignored fields or inside atoms, so no list there may allow one.
func TestElementsThatAreNotComparedHaveKeys(t *testing.T) {
	var keyless []string
	seen := map[*field]bool{}
	var visit func(path string, s *shape)
	visit = func(path string, s *shape) {
		keyed := len(s.keys) == 0
		for _, key := range s.keys {
			keyed = keyed || !key.omitEmpty && key.omitZero == nil || key.fallback.IsValid()
		}
		if !keyed {
			keyless = append(keyless, path)
		}
		if s.element != nil {
			visit(path+"[]", s.element)
		}
		for i := range s.fields {
			if f := &s.fields[i]; !seen[f] {
				seen[f] = true
				visit(path+"."+f.name, f.shape())
			}
		}
	}
	for _, kind := range catalog.Builtin().Served() {
		visit(kind.Name, NewUpdater(kind, "", nil).whole)
	}
	compared := []string{"ServiceAccount.secrets", "FlowSchema.status.conditions", "PriorityLevelConfiguration.status.conditions"}
	if diff := cmp.Diff(compared, keyless); diff != "" {
		t.Errorf("lists whose elements can omit every key (-always compared +found):\n%s", diff)
	}
}
