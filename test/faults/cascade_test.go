//go:build e2e

package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// fate is what becomes of an object, in the words of `kinship plan`.
type fate string

const (
	untouched     fate = "untouched"
	orphaned      fate = "orphaned"
	later         fate = "later"
	orphanedLater fate = "orphaned-then-later"
	stuck         fate = "stuck"
	deleted       fate = "deleted"
)

// cascade is a delete that must end as `kinship plan` said beforehand.
type cascade struct {
	w              *world
	target, keeper *object
	policy         string
	// fates has several entries for an object only where the plan states a race.
	fates map[types.UID][]fate
}

func newCascade(w *world, home *object, work string) *cascade {
	c := &cascade{w: w, policy: "background"}
	if work == "foreground" || work == "orphan" {
		c.policy = work
	}
	c.target, c.keeper = w.addGraph(home, work)
	w.baseline()
	c.predict()
	w.gauge = configMaps
	for uid, obj := range w.before {
		if obj.kind == configMaps && obj.Meta.Namespace == w.name && !c.may(uid, untouched, later) {
			w.changes++
		}
	}
	return c
}

func (c *cascade) predict() {
	t := c.w.t
	plan := exec.Command(*program, "plan", "--kubeconfig", c.w.via.kubeconfig, "-n", c.w.name,
		c.target.kind.plural(), c.target.Meta.Name, "--cascade="+c.policy, "-o", "json")
	var complaint strings.Builder
	plan.Stderr = &complaint
	output, err := plan.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", plan.Args, err, &complaint)
	}
	var lists map[fate][]struct {
		UID  types.UID
		Race []fate
	}
	must(t, json.Unmarshal(output, &lists))
	c.fates = map[types.UID][]fate{}
	for uid := range c.w.before {
		c.fates[uid] = []fate{untouched}
	}
	for _, list := range []fate{orphaned, later, stuck, deleted} {
		for _, entry := range lists[list] {
			shown := list
			if list == later && slices.Index(c.fates[entry.UID], orphaned) == 0 {
				shown = orphanedLater
			}
			c.fates[entry.UID] = append([]fate{shown}, entry.Race...)
		}
	}
}

func (c *cascade) request() {
	policy := strings.ToUpper(c.policy[:1]) + c.policy[1:]
	must(c.w.t, c.w.via.do(http.MethodDelete, c.target.path(), fields{"propagationPolicy": policy}, nil))
}

// interfere adds a second owner to leaf objects that the cascade would delete.
func (c *cascade) interfere(now state) {
	if c.target.kind == namespaces {
		return // Deleting a namespace deletes its objects whoever owns them.
	}
	for uid, obj := range now {
		free := obj.kind == configMaps && !obj.terminating() && len(obj.Meta.Finalizers) == 0 && len(c.w.before.dependents(obj)) == 0
		if !free || c.fates[uid][0] != deleted || obj.Meta.Revision%2 == 0 {
			continue
		}
		rescued := &object{kind: configMaps}
		change := metav1.ObjectMeta{
			ResourceVersion: fmt.Sprint(obj.Meta.Revision),
			OwnerReferences: []metav1.OwnerReference{c.keeper.reference(true)},
		}
		switch err := c.w.via.do(http.MethodPatch, obj.path(), fields{"metadata": change}, rescued); codeOf(err) {
		case http.StatusNotFound, http.StatusConflict: // The collector was first.
		default:
			must(c.w.t, err)
			c.w.before[uid], c.fates[uid] = rescued, []fate{untouched}
		}
	}
}

func (c *cascade) may(uid types.UID, fates ...fate) bool {
	return slices.ContainsFunc(c.fates[uid], func(f fate) bool { return slices.Contains(fates, f) })
}

func (c *cascade) harm(now state) error {
	if target := now[c.target.Meta.UID]; target != nil && !target.terminating() {
		return fmt.Errorf("the acknowledged delete of %s is lost", target)
	}
	return c.w.before.every(func(was *object) error {
		uid := was.Meta.UID
		is := now[uid]
		switch {
		case slices.Equal(c.fates[uid], []fate{untouched}):
			return now.untouched(was)
		case is == nil || is.terminating():
			if !c.may(uid, deleted, stuck) {
				return fmt.Errorf("%s was collected, but the plan says %v", was, c.fates[uid])
			}
			return nil
		}
		for _, ref := range was.Meta.OwnerReferences {
			if !is.names(ref.UID) && !c.may(ref.UID, deleted, stuck) {
				return fmt.Errorf("%s has lost its reference to %s, which stays", was, ref.Name)
			}
		}
		return nil
	})
}

func (c *cascade) undone(now state) error {
	return c.w.before.every(func(was *object) error {
		uid := was.Meta.UID
		is, fits := now[uid], []fate{untouched, later}
		switch {
		case is == nil:
			fits = []fate{deleted}
		case is.terminating():
			fits = []fate{stuck}
		case len(is.Meta.OwnerReferences) < len(was.Meta.OwnerReferences):
			fits = []fate{orphaned, orphanedLater}
		}
		if !c.may(uid, fits...) {
			return fmt.Errorf("%s is %s, but the plan says %v", was, fits[0], c.fates[uid])
		}
		if is != nil && !is.terminating() {
			for _, ref := range is.Meta.OwnerReferences {
				if c.w.before[ref.UID] != nil && now[ref.UID] == nil {
					return fmt.Errorf("%s still names %s, which is gone", was, ref.Name)
				}
			}
		}
		return nil
	})
}

func (c *cascade) release(now state) {
	for _, fates := range c.fates {
		for i, f := range fates {
			if f == stuck || f == later || f == orphanedLater {
				fates[i] = deleted
			}
		}
	}
	for uid, obj := range now {
		// A survivor loses its reference to an owner that goes only now, which no plan lists.
		mayBeDeleted := func(ref metav1.OwnerReference) bool { return c.may(ref.UID, deleted) }
		if c.may(uid, untouched) && slices.ContainsFunc(obj.Meta.OwnerReferences, mayBeDeleted) {
			c.fates[uid] = append(c.fates[uid], orphaned)
		}
	}
	for uid, obj := range now {
		if !slices.Contains(obj.Meta.Finalizers, finalizer) {
			continue
		}
		// The collector's own finalizers may come and go meanwhile.
		eventually(c.w.t, "a finalizer's removal", func() error {
			live := &object{kind: obj.kind}
			if err := c.w.via.get(obj.path(), live); err != nil {
				return err
			}
			rest := slices.DeleteFunc(live.Meta.Finalizers, func(name string) bool { return name == finalizer })
			patch := fields{"metadata": fields{"resourceVersion": fmt.Sprint(live.Meta.Revision), "finalizers": rest}}
			err := c.w.via.do(http.MethodPatch, obj.path(), patch, live)
			c.w.before[uid].Meta.Revision = live.Meta.Revision
			return err
		})
	}
}

// disorder reports a dependent that the target should have waited for, given a state read after it had gone.
func (c *cascade) disorder(now state) error {
	return now.every(func(obj *object) error {
		waitedFor := slices.ContainsFunc(obj.Meta.OwnerReferences, func(ref metav1.OwnerReference) bool {
			return ref.UID == c.target.Meta.UID && (c.policy == "orphan" || c.policy == "foreground" && *ref.BlockOwnerDeletion)
		})
		if waitedFor || c.target.kind == namespaces && obj.Meta.Namespace == c.w.name {
			return fmt.Errorf("%s went before %s", c.target, obj)
		}
		return nil
	})
}
