package why

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/kube/nodes"
)

// prediction describes a step as a plan.Intervention, and caches the resulting plan.
type prediction struct {
	// change is a function, since finding what a step reaches may take a pass over the cluster.
	change func() plan.Intervention
	// spared is an object that change deletes to simulate its repair. The real step keeps it.
	spared *snapshot.Object
	// result is set once the prediction has been made.
	result *plan.Plan
}

// predictionKey identifies a prediction that many steps may share: the type of step, and what it acts on.
type predictionKey struct {
	step, name    string
	object, other *snapshot.Object
}

func (q *inquiry) shared(key predictionKey, spared *snapshot.Object, change func() plan.Intervention) *prediction {
	if q.predictions[key] == nil {
		q.predictions[key] = &prediction{change: sync.OnceValue(change), spared: spared}
	}
	return q.predictions[key]
}

func after(change plan.Intervention) *prediction {
	return &prediction{change: func() plan.Intervention { return change }}
}

func afterDeleting(request plan.Request) *prediction {
	return after(plan.Intervention{Request: request})
}

func afterReleasing(obj *snapshot.Object, finalizer string) *prediction {
	return after(plan.Intervention{Removed: []plan.Finalizer{{Object: obj, Name: finalizer}}})
}

// afterUnblocking assumes that the owner's other blockers are released too, so as not to understate the loss.
func afterUnblocking(owner *snapshot.Object) *prediction {
	return afterReleasing(owner, metav1.FinalizerDeleteDependents)
}

// afterStopping predicts the removal of a node's terminating Pods. A taint, if given, also evicts the Pods that do not tolerate it.
func (q *inquiry) afterStopping(node string, taint *corev1.Taint) *prediction {
	return &prediction{change: sync.OnceValue(func() plan.Intervention {
		request := plan.Request{Cascade: metav1.DeletePropagationBackground, Force: true}
		for _, obj := range q.snap.OfKind(snapshot.For[*corev1.Pod]()) {
			pod, ok := snapshot.As[*corev1.Pod](obj)
			if ok && pod.Spec.NodeName == node && (obj.Terminating || taint != nil && nodes.Toleration(pod, taint) == nil) {
				request.Targets = append(request.Targets, obj)
			}
		}
		return plan.Intervention{Request: request}
	})}
}

// afterResuming predicts a step that lets the target's deletion continue.
func (q *inquiry) afterResuming() *prediction {
	return q.shared(predictionKey{step: "resume"}, nil, func() plan.Intervention { return q.resuming(nil) })
}

// afterClearing predicts the deletion of a webhook configuration or an APIService.
func (q *inquiry) afterClearing(obstacle *snapshot.Object) *prediction {
	return q.shared(predictionKey{step: "clear", object: obstacle}, nil, func() plan.Intervention { return q.resuming(obstacle) })
}

// afterBypassing predicts a step after which a webhook or an API is still registered, but no longer blocks anything.
func (q *inquiry) afterBypassing(registration *snapshot.Object) *prediction {
	key := predictionKey{step: "disarm", object: registration}
	return q.shared(key, registration, func() plan.Intervention { return q.resuming(registration) })
}

// resuming deletes an obstacle, which may be nil, and repeats the target's deletion and any other that the obstacle blocks.
func (q *inquiry) resuming(obstacle *snapshot.Object) plan.Intervention {
	var targets []*snapshot.Object
	// Deleting a CRD does not simulate the repair of its conversion webhook: it would delete the custom resources.
	if obstacle != nil && !obstacle.Is(snapshot.CustomResourceDefinition) {
		targets = append(targets, obstacle)
	}
	if q.target.Terminating {
		targets = append(targets, q.target)
	}
	for _, obj := range q.terminating() {
		if obstacle != nil && obj != q.target && q.isHeldBy(obj, obstacle) {
			targets = append(targets, obj)
		}
	}
	if obstacle != nil {
		targets = append(targets, q.uncollected(obstacle)...)
	}
	return plan.Intervention{Request: plan.Request{Targets: targets, Resumes: true}}
}

// isHeldBy reports whether a webhook configuration, a policy or a CRD's conversion webhook, holds a terminating object.
func (f *facts) isHeldBy(obj, obstacle *snapshot.Object) bool {
	holds := func(obj *snapshot.Object, request availability.Request) bool {
		return f.snap.Definition(obj.Type) == obstacle || f.admission().IsRefusedBy(request, obstacle)
	}
	holdsContent := func(content *snapshot.Object) bool {
		return holds(content, availability.DeletionWithNamespace(content))
	}
	holdsFinalizer := func(finalizer string) bool { return holds(obj, availability.Update(obj, finalizer)) }
	return holdsFinalizer("") || slices.ContainsFunc(obj.Finalizers, holdsFinalizer) ||
		obj.IsNamespace() && slices.ContainsFunc(f.snap.InNamespace(obj.Name), holdsContent)
}

// afterServing predicts a step that lets a controller finish its cleanup of one object.
func afterServing(obj *snapshot.Object, finalizer string) *prediction {
	return after(plan.Intervention{Served: []plan.Finalizer{{Object: obj, Name: finalizer}}})
}

// afterReinstalling predicts the return of a missing controller, which finishes every deletion that waits for its finalizer.
func (q *inquiry) afterReinstalling(finalizer string) *prediction {
	return q.shared(predictionKey{step: "reinstall", name: finalizer}, nil, func() plan.Intervention {
		return plan.Intervention{Served: q.awaited(func(f plan.Finalizer) bool {
			return f.Name == finalizer && q.tools.ControllerOf(f.Object, f.Name).State == tools.Gone
		})}
	})
}

// afterStarting predicts that a workload gets a ready Pod. It then finishes every deletion that waits for one of its
// finalizers, and serves the webhook or API of registration, if that is not nil.
func (q *inquiry) afterStarting(workload, registration *snapshot.Object) *prediction {
	return q.shared(predictionKey{step: "start", object: workload, other: registration}, registration, func() (change plan.Intervention) {
		if registration != nil {
			change = q.resuming(registration)
		}
		change.Served = q.awaited(func(f plan.Finalizer) bool {
			found := q.tools.ControllerOf(f.Object, f.Name).Workload
			return found != nil && found.Object == workload
		})
		return change
	})
}

// awaited returns the matching finalizers of all terminating objects, and of the live ones that will hold the target next.
func (q *inquiry) awaited(matches func(plan.Finalizer) bool) (found []plan.Finalizer) {
	objects := slices.Clone(q.terminating())
	for _, cause := range q.answer.Causes {
		if cause.Code == Finalizer && !cause.holds.obj.Terminating {
			objects = append(objects, cause.holds.obj)
		}
	}
	for _, obj := range objects {
		for _, name := range obj.Finalizers {
			if finalizer := (plan.Finalizer{Object: obj, Name: name}); !finalizers.IsPolicy(name) && matches(finalizer) {
				found = append(found, finalizer)
			}
		}
	}
	return found
}
