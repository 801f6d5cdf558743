package garbagecollector_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const hold = "example.com/hold"

var resources = map[string]schema.GroupVersionResource{
	"ConfigMap":   {Version: "v1", Resource: "configmaps"},
	"ClusterRole": {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "clusterroles"},
}

type object = *unstructured.Unstructured

// world is one random cluster. Its checks use nothing of package ownership.
type world struct {
	*clustertest.Cluster
	t       *testing.T
	random  *rand.Rand
	objects []object
	// attached, if set, runs the collector in the cluster's place.
	attached *kinship.Attachment
	// asked holds the policies of the test's own deletes.
	asked map[types.UID][]metav1.DeletionPropagation
}

func (w *world) Settle() {
	if w.attached == nil {
		w.Cluster.Settle()
	} else if err := w.attached.Settle(w.t.Context()); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) at(obj object) dynamic.ResourceInterface {
	return w.Dynamic.Resource(resources[obj.GetKind()]).Namespace(obj.GetNamespace())
}

func (w *world) create(kind, namespace, name string, finalizers ...string) object {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(resources[kind].GroupVersion().WithKind(kind))
	obj.SetNamespace(namespace)
	obj.SetName(name)
	obj.SetFinalizers(finalizers)
	return clustertest.Must(w.at(obj).Create(w.t.Context(), obj, metav1.CreateOptions{}))
}

func (w *world) populate() {
	for i := range 4 + w.random.IntN(20) {
		var finalizers []string
		if w.random.IntN(5) == 0 {
			finalizers = append(finalizers, hold)
		}
		if n := w.random.IntN(12); n < 2 {
			finalizers = append(finalizers, []string{"orphan", "foregroundDeletion"}[n])
		}
		kind, namespace := "ConfigMap", "default"
		switch w.random.IntN(12) {
		case 0:
			kind, namespace = "ClusterRole", ""
		case 1:
			namespace = "kube-public"
		}
		w.objects = append(w.objects, w.create(kind, namespace, "o"+strconv.Itoa(i), finalizers...))
	}
	for i, obj := range w.objects {
		var refs []metav1.OwnerReference
		for range w.random.IntN(3) {
			// Most owners come earlier; the rest make cycles.
			owner := w.objects[w.random.IntN(i+1)]
			if w.random.IntN(6) == 0 {
				owner = w.objects[w.random.IntN(len(w.objects))]
			}
			ref := metav1.OwnerReference{
				APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(),
				BlockOwnerDeletion: new(w.random.IntN(3) > 0),
			}
			switch w.random.IntN(25) {
			case 0:
				ref.UID = "never-was"
			case 1:
				ref.APIVersion = "retired.example.com/v1"
			}
			if !slices.ContainsFunc(refs, func(other metav1.OwnerReference) bool { return other.UID == ref.UID }) {
				refs = append(refs, ref)
			}
		}
		obj.SetOwnerReferences(refs)
		// A reference that blocks must be there before its owner starts to go, so none may go yet.
		if !slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return !w.resolves(obj, ref) }) {
			clustertest.Must(w.at(obj).Update(w.t.Context(), obj, metav1.UpdateOptions{}))
			obj.SetResourceVersion("")
		}
	}
}

func (w *world) resolves(dependent object, ref metav1.OwnerReference) bool {
	i := slices.IndexFunc(w.objects, func(obj object) bool { return obj.GetUID() == ref.UID })
	return i >= 0 && inReach(dependent, w.objects[i])
}

func inReach(dependent, owner object) bool {
	return owner.GetNamespace() == "" || owner.GetNamespace() == dependent.GetNamespace()
}

// unresolvable is the one excuse for outliving every owner.
func unresolvable(dependent object, ref metav1.OwnerReference) bool {
	return ref.APIVersion == "retired.example.com/v1" || dependent.GetNamespace() == "" && ref.Kind == "ConfigMap"
}

func (w *world) disturb() {
	var all sync.WaitGroup
	tolerate := func(err error) {
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			w.t.Error(err)
		}
	}
	for _, obj := range w.objects {
		if obj.GetResourceVersion() != "" {
			// These have a bad reference, and only now get their owners. They cannot be said to block.
			refs := obj.GetOwnerReferences()
			for i := range refs {
				refs[i].BlockOwnerDeletion = nil
			}
			obj.SetOwnerReferences(refs)
			clustertest.Must(w.at(obj).Update(w.t.Context(), obj, metav1.UpdateOptions{}))
		}
	}
	for range 1 + w.random.IntN(6) {
		obj := w.objects[w.random.IntN(len(w.objects))]
		policy := []metav1.DeletionPropagation{"Background", "Foreground", "Foreground", "Orphan"}[w.random.IntN(4)]
		w.asked[obj.GetUID()] = append(w.asked[obj.GetUID()], policy)
		all.Go(func() {
			tolerate(w.at(obj).Delete(w.t.Context(), obj.GetName(), metav1.DeleteOptions{PropagationPolicy: &policy}))
		})
	}
	all.Wait()
	w.Settle()
	for _, obj := range w.objects {
		if slices.Contains(obj.GetFinalizers(), hold) && w.random.IntN(2) == 0 {
			patch := []byte(`{"metadata":{"$deleteFromPrimitiveList/finalizers":["` + hold + `"]}}`)
			all.Go(func() {
				_, err := w.at(obj).Patch(w.t.Context(), obj.GetName(), types.StrategicMergePatchType, patch, metav1.PatchOptions{})
				tolerate(err)
			})
		}
	}
	all.Wait()
	w.Settle()
}

// history returns every change since a revision, in order.
func (w *world) history(since string) []watch.Event {
	var events []watch.Event
	for kind, namespace := range map[string]string{"ConfigMap": "default", "ClusterRole": ""} {
		last := w.create(kind, namespace, "last")
		watcher := clustertest.Must(w.Dynamic.Resource(resources[kind]).Watch(w.t.Context(), metav1.ListOptions{ResourceVersion: since}))
		for event := range watcher.ResultChan() {
			if event.Object.(object).GetUID() == last.GetUID() {
				break
			}
			events = append(events, event)
		}
		watcher.Stop()
	}
	revision := func(e watch.Event) int { return clustertest.Must(strconv.Atoi(e.Object.(object).GetResourceVersion())) }
	slices.SortFunc(events, func(a, b watch.Event) int { return cmp.Compare(revision(a), revision(b)) })
	return events
}

func terminatesWith(obj object, finalizer string) bool {
	return obj != nil && obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), finalizer)
}

type tally struct{ collected, released, orphaned int }

func (w *world) check(events []watch.Event, seen *tally) {
	state, waited, orphaning := map[types.UID]object{}, map[types.UID]bool{}, map[types.UID]bool{}
	solid := func(dependent object, ref metav1.OwnerReference) bool {
		return state[ref.UID] != nil && inReach(dependent, state[ref.UID]) && !waited[ref.UID]
	}
	for _, event := range events {
		obj := event.Object.(object)
		uid, name := obj.GetUID(), obj.GetName()
		old, asked := state[uid], w.asked[uid]
		if event.Type == watch.Deleted {
			obj = nil
		}
		if old != nil && old.GetDeletionTimestamp() == nil && (obj == nil || obj.GetDeletionTimestamp() != nil) && len(asked) == 0 {
			seen.collected++
			if refs := old.GetOwnerReferences(); len(refs) == 0 || slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool {
				return solid(old, ref) || unresolvable(old, ref)
			}) {
				w.t.Errorf("%s was collected with the owners %v", name, refs)
			}
		}
		for finalizer, policy := range map[string]metav1.DeletionPropagation{"foregroundDeletion": "Foreground", "orphan": "Orphan"} {
			overridden := slices.ContainsFunc(asked, func(other metav1.DeletionPropagation) bool { return other != policy })
			if !terminatesWith(old, finalizer) || terminatesWith(obj, finalizer) || overridden {
				continue
			}
			seen.released++
			for _, dependent := range state {
				for _, ref := range dependent.GetOwnerReferences() {
					// References with no flag are those that came while the deletes ran.
					if ref.UID == uid && ref.BlockOwnerDeletion != nil && (*ref.BlockOwnerDeletion || policy == "Orphan") {
						w.t.Errorf("%s lost %s while %s referred to it", name, finalizer, dependent.GetName())
					}
				}
			}
		}
		if old != nil && obj != nil {
			for _, ref := range old.GetOwnerReferences() {
				kept := slices.ContainsFunc(obj.GetOwnerReferences(), func(now metav1.OwnerReference) bool { return now.UID == ref.UID })
				if !kept && orphaning[ref.UID] {
					seen.orphaned++
				} else if !kept && solid(old, ref) {
					w.t.Errorf("%s lost its solid owner %s", name, ref.Name)
				}
			}
		}
		waited[uid] = waited[uid] || terminatesWith(obj, "foregroundDeletion")
		orphaning[uid] = orphaning[uid] || terminatesWith(obj, "orphan")
		if state[uid] = obj; obj == nil {
			delete(state, uid)
		}
	}
	w.checkNothingIsLeftUndone(state)
}

func (w *world) checkNothingIsLeftUndone(state map[types.UID]object) {
	blocked := map[types.UID]bool{}
	for _, obj := range state {
		refs := obj.GetOwnerReferences()
		excused := len(refs) == 0 || obj.GetDeletionTimestamp() != nil
		for _, ref := range refs {
			excused = excused || unresolvable(obj, ref) || state[ref.UID] != nil && inReach(obj, state[ref.UID])
			blocked[ref.UID] = blocked[ref.UID] || ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
		}
		if !excused {
			w.t.Errorf("%s is live, with only the absent owners %v", obj.GetName(), refs)
		}
	}
	for uid, obj := range state {
		if terminatesWith(obj, "orphan") || terminatesWith(obj, "foregroundDeletion") && !blocked[uid] {
			w.t.Errorf("%s still has %v, though nothing holds it", obj.GetName(), obj.GetFinalizers())
		}
	}
}

func TestRandomGraphsUnderConcurrentDeletes(t *testing.T) {
	var seen tally
	for seed := range uint64(190) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), asked: map[types.UID][]metav1.DeletionPropagation{}}
			if seed < 150 {
				w.Cluster = clustertest.Start(t, kinship.WithControllers("garbagecollector"))
			} else {
				w.Cluster = clustertest.Start(t, kinship.WithControllers())
				w.attached = clustertest.Must(kinship.Attach(t.Context(), w.Config(), "garbagecollector"))
				defer w.attached.Stop()
			}
			since := w.create("ConfigMap", "default", "first").GetResourceVersion()
			w.populate()
			w.disturb()
			w.check(w.history(since), &seen)
		})
	}
	if min(seen.collected, seen.released, seen.orphaned) < 50 {
		t.Errorf("the graphs tried too little: %+v", seen)
	}
}
