//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// work is what the controllers are doing when a fault strikes.
type work interface {
	// request starts the work.
	request()
	// interfere changes the desired state while no controller runs.
	interfere(now state)
	// harm reports a safety violation: something that is wrong at any stage of the work.
	harm(now state) error
	// undone reports what remains to do.
	undone(now state) error
	// release removes the finalizers that objects are stuck on, and updates the expected end state.
	release(now state)
}

// A world's seed chooses its work, by its place in this list.
var works = []string{"background", "foreground", "orphan", "namespace", "definition", "rollout", "scale-down"}

func workOf(seed uint64) string { return works[seed%uint64(len(works))] }

// state is a world's objects at one time.
type state map[types.UID]*object

// world is the objects of one round: those that the work concerns in one namespace, and bystanders in
// that and a second. All have the world's label.
type world struct {
	work
	t      *testing.T
	random *rand.Rand
	// via is the replica through which the test acts.
	via          *replica
	name, beside string
	kinds        []kind
	before       state
	// The work changes objects of the kind gauge at least changes times.
	gauge   kind
	changes int
}

func newWorld(t *testing.T, via *replica, seed uint64, work string) *world {
	t.Helper()
	w := &world{t: t, random: seeded(seed), via: via, name: fmt.Sprint("w", seed), beside: fmt.Sprint("w", seed, "-b")}
	w.kinds = []kind{namespaces, cells, widgets, configMaps, secrets, deployments, replicaSets, pods}
	home := w.add(namespaces, "", w.name, nil)
	w.add(namespaces, "", w.beside, nil)
	w.addBystanders()
	switch work {
	case "rollout":
		w.work = newRollout(w)
	case "scale-down":
		w.work = newScaleDown(w)
	default:
		w.work = newCascade(w, home, work)
	}
	return w
}

func (w *world) selector() string { return "world=" + w.name }

func (w *world) meta(namespace, name string, owners ...metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"world": w.name}, OwnerReferences: owners}
}

func (w *world) add(k kind, namespace, name string, rest fields, owners ...metav1.OwnerReference) *object {
	w.t.Helper()
	return w.via.create(w.t, k, w.meta(namespace, name, owners...), rest)
}

// addBystanders gives a dependent to each sort of owner that a new collector must find again.
func (w *world) addBystanders() {
	for _, owner := range []*object{
		w.add(configMaps, w.beside, "owner", nil), w.add(widgets, w.beside, "owner", nil), w.add(cells, "", w.beside, nil),
		w.add(events, w.beside, "owner", fields{
			"regarding": fields{"namespace": w.beside}, "eventTime": metav1.NowMicro(), "type": "Normal", "action": "Own", "reason": "Test",
			"reportingController": group + "/test", "reportingInstance": "test",
		}),
	} {
		w.add(configMaps, w.beside, "of-"+owner.kind.plural(), nil, owner.reference(true))
	}
	w.add(deployments, w.beside, "bystander", fields{"spec": w.workload("bystander", fields{"replicas": 3})})
}

// read is not one snapshot: a check of several kinds together needs the controllers to be idle.
func (w *world) read(from api) (state, error) {
	now := state{}
	for _, k := range w.kinds {
		all, err := from.list(k, "", w.selector())
		if err != nil && (k != w.gadgets() || codeOf(err) != http.StatusNotFound) {
			return nil, err
		}
		for _, obj := range all.Items {
			now[obj.Meta.UID] = obj
		}
	}
	return now, nil
}

func (w *world) await(what string, check func(state) error) (now state) {
	w.t.Helper()
	eventually(w.t, what, func() (err error) {
		if now, err = w.read(w.via.within(10 * time.Second)); err != nil {
			return err
		}
		return check(now)
	})
	return now
}

// baseline waits for the workloads, and notes the state from which the work will start.
func (w *world) baseline() {
	w.t.Helper()
	w.await("the workloads", workloadsUndone)
	w.flush()
	w.before = w.await("the first state", workloadsUndone)
}

// flush returns once the collector has reached a change made now. Its work queue is shared, and FIFO.
func (w *world) flush() {
	w.t.Helper()
	never := metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "never-was", UID: "never-was"}
	manifest := configMaps.manifest(metav1.ObjectMeta{GenerateName: "probe-", OwnerReferences: []metav1.OwnerReference{never}}, nil)
	via := w.via.within(10 * time.Second)
	var probe *object
	eventually(w.t, "a write", func() (err error) {
		probe, err = via.post(configMaps, w.beside, manifest)
		return err
	})
	eventually(w.t, "the collector", func() error { return via.gone(probe.path()) })
}

// begin requests the work, and returns at a random point of it.
func (w *world) begin() {
	w.t.Helper()
	start, err := w.via.list(w.gauge, w.name, w.selector())
	must(w.t, err)
	ctx, cancel := context.WithTimeout(w.t.Context(), *waitTimeout)
	defer cancel()
	left, reached := 1+w.random.IntN(w.changes*2/3), make(chan error, 1)
	go func() {
		reached <- w.via.watch(ctx, w.gauge.in(w.name), w.selector(), start.Meta.Revision, func(string, json.RawMessage) bool {
			left--
			return left > 0
		})
	}()
	w.request()
	must(w.t, <-reached)
}

// interrupted checks what a fault has left, and reports whether the work was still under way.
func (w *world) interrupted(from api) (state, bool) {
	w.t.Helper()
	c, deletes := w.work.(*cascade)
	targetGone := deletes && from.gone(c.target.path()) == nil
	now, err := w.read(from)
	must(w.t, err)
	must(w.t, w.harm(now))
	if targetGone {
		must(w.t, c.disorder(now))
	}
	return now, w.undone(now) != nil
}

// finished waits for the expected end state, and returns it once the controllers have had time to overshoot.
func (w *world) finished() state {
	w.t.Helper()
	check := func(now state) error {
		if err := w.harm(now); err != nil {
			return permanentError{err}
		}
		return w.undone(now)
	}
	w.await("the work to end", check)
	w.flush()
	return w.await("the end to last", check)
}

// conclude checks the end, and again after the finalizers are released.
func (w *world) conclude() {
	w.t.Helper()
	w.release(w.finished())
	w.finished()
}

// remove keeps the store small. It does not wait.
func (w *world) remove() {
	w.t.Helper()
	for _, path := range []string{namespaces.at("", w.name), namespaces.at("", w.beside), cells.in("") + "?labelSelector=" + w.selector()} {
		if err := w.via.delete(path); codeOf(err) != http.StatusNotFound {
			must(w.t, err)
		}
	}
}

// untouched reports an object that has been written to or deleted.
func (s state) untouched(was *object) error {
	switch now := s[was.Meta.UID]; {
	case now == nil:
		return fmt.Errorf("%s is gone, and should be untouched", was)
	case now.Meta.Revision != was.Meta.Revision:
		return fmt.Errorf("%s should be untouched, but changed from\n%+v to\n%+v", was, *was, *now)
	}
	return nil
}

// every reports the first few objects that fail a check.
func (s state) every(check func(*object) error) error {
	var faults []error
	for _, uid := range slices.Sorted(maps.Keys(s)) {
		if err := check(s[uid]); err != nil {
			faults = append(faults, err)
		}
	}
	if len(faults) > 5 {
		faults = append(faults[:5], fmt.Errorf("and %d more", len(faults)-5))
	}
	return errors.Join(faults...)
}

func (s state) dependents(owner *object) (found []*object) {
	for _, obj := range s {
		if obj.names(owner.Meta.UID) {
			found = append(found, obj)
		}
	}
	return found
}

func (o *object) names(owner types.UID) bool {
	return slices.ContainsFunc(o.Meta.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner })
}
