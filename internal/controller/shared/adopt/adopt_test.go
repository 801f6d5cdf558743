package adopt_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/memory"
)

// A Secret is the owner here, and ConfigMaps are its dependents.
type (
	dependent = *corev1.ConfigMap
	terms     = adopt.Terms[dependent]
	meta      = metav1.ObjectMeta
)

const hold = "example.com/hold"

var (
	web     = labels.Set{"app": "web"}
	byLabel = terms{Selector: web.AsSelector()}
)

// world has a runtime that is not running, so that its cache moves only when a test says so.
type world struct {
	t      *testing.T
	rt     *reconcile.Runtime
	client client.Client
	cache  *reconcile.Cache[dependent]
	owner  *corev1.Secret
	mine   []metav1.OwnerReference
}

func newWorld(t *testing.T) *world {
	db, log := memory.New(memory.Options{Clock: clock.RealClock{}}), slog.New(slog.DiscardHandler)
	t.Cleanup(db.Close)
	reg, err := registry.New(t.Context(), registry.Config{DB: db, Clock: clock.RealClock{}, Log: log})
	if err != nil {
		t.Fatal(err)
	}
	rt := reconcile.New(reg, release.Release{}, clock.RealClock{}, log)
	w := &world{t: t, rt: rt, client: rt.Client(client.APIServer()), cache: reconcile.CacheOf[dependent](rt)}
	for _, name := range []string{"here", "there"} {
		clustertest.Must(client.Create(t.Context(), w.client, &corev1.Namespace{ObjectMeta: meta{Name: name}}))
	}
	w.owner = w.secret("owner")
	w.mine = []metav1.OwnerReference{adopt.ControllerRef(w.owner)}
	return w
}

func (w *world) secret(name string) *corev1.Secret {
	return clustertest.Must(client.Create(w.t.Context(), w.client, &corev1.Secret{ObjectMeta: meta{Namespace: "here", Name: name}}))
}

func (w *world) add(m meta) dependent {
	if m.Namespace == "" {
		m.Namespace = "here"
	}
	return clustertest.Must(client.Create(w.t.Context(), w.client, &corev1.ConfigMap{ObjectMeta: m}))
}

func (w *world) edit(obj catalog.Object, change func(catalog.Object)) {
	clustertest.Must(w.client.Edit(w.t.Context(), client.RefTo(catalog.Of(obj), obj), "", func(live catalog.Object) (bool, error) {
		change(live)
		return true, nil
	}))
}

func (w *world) delete(obj catalog.Object) {
	w.t.Helper()
	if err := w.client.Delete(w.t.Context(), client.RefTo(catalog.Of(obj), obj), metav1.DeleteOptions{}); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) terminate(obj catalog.Object) {
	w.edit(obj, func(live catalog.Object) { live.SetFinalizers([]string{hold}) })
	w.delete(obj)
}

func (w *world) wantClaimed(terms terms, want ...string) {
	w.t.Helper()
	var got []string
	for _, obj := range clustertest.Must(adopt.Claim(w.t.Context(), w.client, w.cache, w.owner, terms)) {
		got = append(got, obj.Name)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.t.Errorf("claimed %q, want %q", got, want)
	}
}

// wantOwners describes each dependent by its owners, with a * on a controller, and its finalizers.
func (w *world) wantOwners(want map[string]string) {
	w.t.Helper()
	got := map[string]string{}
	for _, obj := range clustertest.Must(client.List[dependent](w.t.Context(), w.client, "")) {
		var words []string
		for _, ref := range obj.OwnerReferences {
			if ref.Controller != nil && *ref.Controller && *ref.BlockOwnerDeletion {
				ref.Name += "*"
			}
			words = append(words, ref.Name)
		}
		got[obj.Name] = strings.Join(append(words, obj.Finalizers...), " ")
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("owners (-want +got):\n%s", diff)
	}
}

func plainRef(owner *corev1.Secret) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: owner.Name, UID: owner.UID}}
}

func TestClaimAdoptsKeepsAndReleases(t *testing.T) {
	w := newWorld(t)
	other := w.secret("other")
	w.add(meta{Name: "kept", Labels: web, OwnerReferences: w.mine})
	w.add(meta{Name: "relabelled", OwnerReferences: append(plainRef(other), w.mine...)})
	w.add(meta{Name: "stray", Labels: web})
	w.add(meta{Name: "owned", Labels: web, OwnerReferences: plainRef(other)})
	w.add(meta{Name: "promoted", Labels: web, OwnerReferences: plainRef(w.owner)})
	w.add(meta{Name: "taken", Labels: web, OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(other)}})
	w.add(meta{Name: "unmatched"})
	w.add(meta{Name: "abroad", Namespace: "there", Labels: web})
	w.add(meta{Name: "impostor", Namespace: "there", Labels: web, OwnerReferences: w.mine})
	w.terminate(w.add(meta{Name: "dying", Labels: web}))
	w.rt.Sync()

	w.wantClaimed(byLabel, "kept", "owned", "promoted", "stray")
	w.wantOwners(map[string]string{
		"kept": "owner*", "relabelled": "other", "stray": "owner*", "owned": "owner* other", "promoted": "owner*",
		"taken": "other*", "unmatched": "", "abroad": "", "impostor": "owner*", "dying": hold,
	})
}

func TestTermsNarrowAClaim(t *testing.T) {
	w := newWorld(t)
	const tracking = "example.com/tracking"
	w.add(meta{Name: "stray", Labels: web})
	w.add(meta{Name: "unfit-stray", Labels: web})
	w.add(meta{Name: "unfit", Labels: web, OwnerReferences: w.mine, Finalizers: []string{tracking, hold}})
	w.add(meta{Name: "skipped-stray", Labels: web})
	w.add(meta{Name: "skipped", OwnerReferences: w.mine})
	w.rt.Sync()

	w.wantClaimed(terms{
		Selector: byLabel.Selector, Finalizer: tracking,
		Fits: func(obj dependent) bool { return !strings.HasPrefix(obj.Name, "unfit") },
		Skip: func(obj dependent) bool { return strings.HasPrefix(obj.Name, "skipped") },
	}, "stray")
	w.wantOwners(map[string]string{"stray": "owner* " + tracking, "unfit-stray": "", "unfit": hold, "skipped-stray": "", "skipped": "owner*"})
}

func TestTerminatingOwnerNeitherAdoptsNorReleases(t *testing.T) {
	w := newWorld(t)
	w.add(meta{Name: "kept", Labels: web, OwnerReferences: w.mine})
	w.add(meta{Name: "relabelled", OwnerReferences: w.mine})
	w.add(meta{Name: "stray", Labels: web})
	w.terminate(w.owner)
	w.owner = clustertest.Must(client.Get[*corev1.Secret](t.Context(), w.client, "here", "owner"))
	w.rt.Sync()

	w.wantClaimed(byLabel, "kept")
	w.wantOwners(map[string]string{"kept": "owner*", "relabelled": "owner*", "stray": ""})
}

func TestOwnerThatTheCacheShowsTooLateAdoptsNothing(t *testing.T) {
	for name, happen := range map[string]func(*world){
		"terminating": func(w *world) { w.terminate(w.owner) },
		"gone":        func(w *world) { w.delete(w.owner) },
		"replaced":    func(w *world) { w.delete(w.owner); w.secret("owner") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.add(meta{Name: "stray", Labels: web})
			w.rt.Sync()
			happen(w)
			if _, err := adopt.Claim(t.Context(), w.client, w.cache, w.owner, byLabel); !apierrors.IsConflict(err) {
				t.Errorf("got %v, want a conflict", err)
			}
			w.wantOwners(map[string]string{"stray": ""})
		})
	}
}

func TestDependentsThatChangeBehindTheCacheAreLeftAlone(t *testing.T) {
	w := newWorld(t)
	stray := func(name string) dependent { return w.add(meta{Name: name, Labels: web}) }
	gone, replaced, taken, relabelled, dying := stray("gone"), stray("replaced"), stray("taken"), stray("relabelled"), stray("dying")
	unwanted, reborn := w.add(meta{Name: "unwanted", OwnerReferences: w.mine}), w.add(meta{Name: "reborn", OwnerReferences: w.mine})
	w.rt.Sync()
	for _, obj := range []dependent{gone, replaced, unwanted, reborn} {
		w.delete(obj)
	}
	stray("replaced")
	w.add(meta{Name: "reborn", Labels: web, OwnerReferences: w.mine})
	rival := []metav1.OwnerReference{adopt.ControllerRef(w.secret("rival"))}
	w.edit(taken, func(live catalog.Object) { live.SetOwnerReferences(rival) })
	w.edit(relabelled, func(live catalog.Object) { live.SetLabels(nil) })
	w.terminate(dying)

	w.wantClaimed(byLabel)
	w.wantOwners(map[string]string{"replaced": "", "reborn": "owner*", "taken": "rival*", "relabelled": "", "dying": hold})
}

func TestWatchQueuesTheOwnersThatAChangeConcerns(t *testing.T) {
	w := newWorld(t)
	rival := w.secret("rival")
	var queued []string
	queue := reconcile.NewQueue(w.rt, "test", func(_ context.Context, key reconcile.Key) error {
		queued = append(queued, key.Name)
		return nil
	}).Serial()
	adopt.Watch(reconcile.CacheOf[*corev1.Secret](w.rt), w.cache, queue, func(owner *corev1.Secret) labels.Selector {
		return labels.Set{"app": owner.Name}.AsSelector()
	})
	go w.rt.Run(t.Context())

	obj := w.add(meta{Name: "dependent", Labels: labels.Set{"app": "owner"}})
	setOwners := func(refs ...metav1.OwnerReference) func(catalog.Object) {
		return func(live catalog.Object) { live.SetOwnerReferences(refs) }
	}
	for _, step := range []struct {
		name   string
		change func(catalog.Object)
		want   []string
	}{
		{"a stray appears", func(catalog.Object) {}, []string{"owner"}},
		{"a stray is annotated", func(live catalog.Object) { live.SetAnnotations(web) }, nil},
		{"a stray is relabelled", func(live catalog.Object) { live.SetLabels(labels.Set{"app": "rival"}) }, []string{"rival"}},
		{"it is adopted", setOwners(adopt.ControllerRef(rival)), []string{"rival"}},
		{"it changes hands", setOwners(w.mine...), []string{"owner", "rival"}},
		{"it is orphaned", setOwners(), []string{"owner", "rival"}},
	} {
		w.edit(obj, step.change)
		if err := w.rt.Settle(t.Context()); err != nil {
			t.Fatal(err)
		}
		slices.Sort(queued)
		if got := slices.Compact(queued); !slices.Equal(got, step.want) {
			t.Errorf("when %s, queued %q, want %q", step.name, got, step.want)
		}
		queued = nil
	}
}
