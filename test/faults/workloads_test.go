//go:build e2e

package faults

import (
	"errors"
	"fmt"
)

const (
	oldImage, newImage = "app:1", "app:2"
	nodes              = 3
	jobCompletions     = 12
)

// workload adds a selector and a Pod template to a spec.
func (w *world) workload(app string, spec fields) fields {
	labels := fields{"world": w.name, "app": app}
	spec["selector"] = fields{"matchLabels": labels}
	spec["template"] = fields{"metadata": fields{"labels": labels}, "spec": podSpec(oldImage)}
	return spec
}

func podSpec(image string) fields {
	return fields{"containers": []fields{{"name": "app", "image": image}}}
}

// workloadsUndone reports a workload with too few Pods, too many, or a status that does not say so.
func workloadsUndone(now state) error {
	addresses := map[string]*object{}
	return now.every(func(obj *object) error {
		want, ready, has := obj.Spec.Replicas, obj.Status.ReadyReplicas, obj.Status.Replicas
		switch obj.kind {
		case pods:
			if obj.terminating() || len(obj.Meta.OwnerReferences) != 1 || len(obj.Meta.Finalizers) > 0 {
				return fmt.Errorf("%s is not at rest: %+v", obj, obj.Meta)
			}
			if obj.Status.Phase == "Succeeded" {
				return nil
			}
			if other := addresses[obj.Status.PodIP]; other != nil || obj.Status.PodIP == "" {
				return fmt.Errorf("%s has the address %q, as has %v", obj, obj.Status.PodIP, other)
			}
			addresses[obj.Status.PodIP] = obj
			return nil
		case daemonSets:
			want, ready, has = nodes, obj.Status.NumberReady, now.podsOf(obj)
		case replicaSets, statefulSets:
			has = now.podsOf(obj)
		case deployments:
		default:
			return nil
		}
		if has != want || ready != want || obj.Status.ObservedGeneration != obj.Meta.Generation {
			return fmt.Errorf("%s wants %d Pods, and has %d, with the status %+v", obj, want, has, obj.Status)
		}
		return nil
	})
}

func (s state) podsOf(owner *object) (count int) {
	for _, dependent := range s.dependents(owner) {
		if dependent.kind == pods {
			count++
		}
	}
	return count
}

// onlyPodsGo is the safety check for workloads: nothing but their Pods may be deleted.
func (w *world) onlyPodsGo(now state) error {
	return w.before.every(func(was *object) error {
		switch is := now[was.Meta.UID]; {
		case was.Meta.Namespace != w.name:
			return now.untouched(was)
		case was.kind != pods && (is == nil || is.terminating()):
			return fmt.Errorf("%s was collected", was)
		}
		return nil
	})
}

func (w *world) scale(obj *object, replicas int) {
	must(w.t, w.via.patch(obj.path(), fields{"spec": fields{"replicas": replicas}}))
	obj.Spec.Replicas = replicas
}

func (s state) scaled(obj *object) error {
	if is := s[obj.Meta.UID]; is == nil || is.Spec.Replicas != obj.Spec.Replicas {
		return fmt.Errorf("%s has not the %d replicas that were acknowledged", obj, obj.Spec.Replicas)
	}
	return nil
}

// rollout gives a new image to a Deployment, a StatefulSet and a DaemonSet, and runs a Job.
type rollout struct {
	w                       *world
	web, store, agent, task *object
}

func newRollout(w *world) *rollout {
	r := &rollout{w: w}
	r.web = w.add(deployments, w.name, "web", fields{"spec": w.workload("web", fields{"replicas": 12 + w.random.IntN(12)})})
	r.store = w.add(statefulSets, w.name, "store", fields{"spec": w.workload("store", fields{"replicas": 4})})
	r.agent = w.add(daemonSets, w.name, "agent", fields{"spec": w.workload("agent", fields{})})
	once := podSpec(newImage)
	once["restartPolicy"] = "Never"
	r.task = w.add(jobs, w.name, "task", fields{"spec": fields{
		"suspend": true, "completions": jobCompletions, "parallelism": 3, "template": fields{"metadata": w.meta("", ""), "spec": once},
	}})
	w.kinds = append(w.kinds, statefulSets, daemonSets, revisions, jobs)
	w.baseline()
	// Each Pod is at least deleted, created, placed and started.
	w.gauge, w.changes = pods, 4*(r.web.Spec.Replicas+r.store.Spec.Replicas+nodes)
	return r
}

func (r *rollout) request() {
	each(r.w.t, []*object{r.web, r.store, r.agent, r.task}, func(obj *object) error {
		if obj == r.task {
			return r.w.via.patch(obj.path(), fields{"spec": fields{"suspend": false}})
		}
		return r.w.via.patch(obj.path(), fields{"spec": fields{"template": fields{"spec": podSpec(newImage)}}})
	})
}

func (r *rollout) interfere(state) {
	r.w.scale(r.web, 5+r.w.random.IntN(25))
	r.w.scale(r.store, 2+r.w.random.IntN(5))
}

func (r *rollout) harm(now state) error {
	return errors.Join(r.w.onlyPodsGo(now), now.scaled(r.web), now.scaled(r.store))
}

func (r *rollout) undone(now state) error {
	return errors.Join(workloadsUndone(now), now.every(func(obj *object) error {
		if obj.Meta.Namespace != r.w.name {
			return nil
		}
		switch histories := len(now.dependents(obj)) - now.podsOf(obj); obj.kind {
		case pods:
			if obj.Spec.Containers[0].Image != newImage {
				return fmt.Errorf("%s has the old image", obj)
			}
		case deployments, statefulSets, daemonSets:
			if histories != 2 {
				return fmt.Errorf("%s has %d revisions, not 2", obj, histories)
			}
		case jobs:
			succeeded := obj.Status.CompletionTime != "" && obj.Status.Succeeded == jobCompletions
			if !succeeded || obj.Status.Failed > 0 || now.podsOf(obj) != jobCompletions {
				return fmt.Errorf("%s should have run %d Pods, and has %d, with the status %+v", obj, jobCompletions, now.podsOf(obj), obj.Status)
			}
		}
		return nil
	}))
}

func (*rollout) release(state) {}

// scaleDown takes most Pods from a ReplicaSet. Its deletes are right when they are decided, and wrong
// once interfere has scaled it up again, although no Pod has changed: only fencing by the leader's term can reject them.
type scaleDown struct {
	w   *world
	set *object
}

const manyPods, fewPods = 50, 5

func newScaleDown(w *world) *scaleDown {
	s := &scaleDown{w, w.add(replicaSets, w.name, "many", fields{"spec": w.workload("many", fields{"replicas": manyPods})})}
	w.baseline()
	w.gauge, w.changes = pods, manyPods-fewPods
	return s
}

func (s *scaleDown) request()        { s.w.scale(s.set, fewPods) }
func (s *scaleDown) interfere(state) { s.w.scale(s.set, manyPods) }

func (s *scaleDown) harm(now state) error {
	kept := 0
	for _, pod := range s.w.before.dependents(s.set) {
		if is := now[pod.Meta.UID]; is != nil && !is.terminating() {
			kept++
		}
	}
	if kept < fewPods {
		return fmt.Errorf("only %d Pods were kept, not %d", kept, fewPods)
	}
	return errors.Join(s.w.onlyPodsGo(now), now.scaled(s.set))
}

func (*scaleDown) undone(now state) error { return workloadsUndone(now) }
func (*scaleDown) release(state)          {}
