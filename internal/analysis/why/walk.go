package why

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// wait is an object that must be removed before another can be. If it is still live, a controller is certain to
// delete it, so whatever will hold it then is a cause for the target too.
type wait struct {
	obj    *snapshot.Object
	reason string
	// blocks means that the wait is for a blocking owner reference.
	blocks bool
	// finalizer is set if the wait is that of a tool's finalizer.
	finalizer string
	// policy is the one under which a live object will be deleted.
	policy metav1.DeletionPropagation
	// due means that a live object should have been deleted by now.
	due bool
	// skipsAdmission means that its deletion will bypass admission webhooks.
	skipsAdmission bool
	// partial means that the wait is only for one of the object's finalizers, so it cannot close a cycle.
	partial bool
	// withNamespace means that the namespace controller will delete it.
	withNamespace bool
}

// visit is an object on the path from the target to the walk's current position.
type visit struct {
	wait
	// parent is nil for the target.
	parent *visit
	depth  int
	// line is its index in Answer.Path.
	line  int
	waits []wait
	// held means that there is a cause at or below it.
	held bool
	// live counts the live objects from the target down to this one.
	live int
	// awaitsPodsOf is the last namespace for whose Pods it was made to wait.
	awaitsPodsOf string
	// newer are its blocking dependents that were created after it was deleted.
	newer []*snapshot.Object
}

type causeKey struct {
	code   Code
	object string
}

// walk is a depth-first search from a terminating object through everything that it waits for.
type walk struct {
	*inquiry
	stack []*visit
	open  map[*snapshot.Object]*visit
	// closed records, for each object that the walk has finished, whether it is held.
	closed map[*snapshot.Object]bool
	// foreground has the live objects that will wait for their dependents.
	foreground map[*snapshot.Object]bool
	// members has the objects that a tool's controller deletes, and waits for.
	members map[*snapshot.Object]bool
	// emptied has the namespaces whose content the walk examines.
	emptied map[string]bool
	causes  map[causeKey]*Cause
	blamed  map[availability.Guard]bool
	// conversions caches each kind's conversion webhook, or nil if it has none.
	conversions map[*snapshot.Kind]*availability.Conversion
}

func newWalk(q *inquiry) *walk {
	return &walk{
		inquiry: q, open: map[*snapshot.Object]*visit{}, closed: map[*snapshot.Object]bool{}, members: map[*snapshot.Object]bool{},
		foreground: map[*snapshot.Object]bool{}, emptied: map[string]bool{}, causes: map[causeKey]*Cause{},
		blamed: map[availability.Guard]bool{}, conversions: map[*snapshot.Kind]*availability.Conversion{},
	}
}

func (w *walk) run(target *snapshot.Object) {
	w.enter(wait{obj: target})
	for len(w.stack) > 0 {
		v := w.stack[len(w.stack)-1]
		if len(v.waits) == 0 {
			w.leave(v)
			continue
		}
		next := v.waits[0]
		v.waits = v.waits[1:]
		held, closed := w.closed[next.obj]
		switch {
		case w.open[next.obj] != nil:
			w.closeCycle(v, next)
		case !closed:
			w.enter(next)
		case held:
			v.held = true
			w.answer.Path = append(w.answer.Path, Hop{Ref: refTo(next.obj), Depth: v.depth + 1, Reason: next.reason, Repeated: true})
		}
	}
	rank := func(c *Cause) int {
		if c.Latent && c.Code == Finalizer {
			return c.Code.urgency() + 1
		}
		return c.Code.urgency()
	}
	slices.SortStableFunc(w.answer.Causes, func(a, b *Cause) int { return cmp.Compare(rank(a), rank(b)) })
	if len(w.answer.Causes) == 0 && w.overdue(target) {
		w.note("If it stays, check that kube-controller-manager is running, and read its log: RBAC may refuse its writes.")
	}
}

func (w *walk) enter(next wait) {
	v := &visit{wait: next, depth: len(w.stack), line: len(w.answer.Path)}
	if v.depth > 0 {
		v.parent = w.stack[v.depth-1]
		v.live = v.parent.live
	}
	if !v.obj.Terminating {
		v.live++
		v.reason += ", not yet deleted"
	}
	w.stack, w.open[v.obj] = append(w.stack, v), v
	w.answer.Path = append(w.answer.Path, Hop{Ref: refTo(v.obj), Depth: v.depth, Reason: v.reason})
	w.examine(v)
}

func (w *walk) leave(v *visit) {
	w.checkRecreation(v)
	w.stack = w.stack[:v.depth]
	delete(w.open, v.obj)
	w.closed[v.obj] = v.held
	if v.held && v.parent != nil {
		v.parent.held = true
	}
	if !v.held && !v.obj.Terminating && v.line == len(w.answer.Path)-1 {
		w.answer.Path = w.answer.Path[:v.line] // Nothing will block its deletion.
	}
}

// hold records a cause under a visit. It returns the cause, and whether this is its first mention.
func (w *walk) hold(v *visit, code Code, ref Ref, reason string) (cause *Cause, first bool) {
	v.held = true
	w.answer.Path = append(w.answer.Path, Hop{Ref: ref, Depth: v.depth + 1, Reason: reason, Code: code})
	key, latent := causeKey{code, ref.Object}, !v.obj.Terminating && !v.due
	if cause = w.causes[key]; cause != nil {
		cause.Latent = cause.Latent && latent
		return cause, false
	}
	cause = &Cause{Code: code, Ref: ref, Reason: reason, Latent: latent, Evidence: []string{}, Advice: []Step{}, holds: v}
	w.causes[key], w.answer.Causes = cause, append(w.answer.Causes, cause)
	return cause, true
}

// examine finds everything that blocks the removal of one object.
func (w *walk) examine(v *visit) {
	obj := v.obj
	if !obj.Terminating && !v.skipsAdmission {
		request := availability.Deletion(obj)
		if v.blocks {
			request = request.By(availability.GarbageCollector)
		}
		if v.withNamespace {
			request = availability.DeletionWithNamespace(obj)
		}
		w.admit(v, request, v.due)
		w.checkGuards(v)
	}
	if obj.Is(snapshot.For[*corev1.Pod]()) {
		w.checkNode(v)
	}
	w.checkPolicy(v)
	if obj.IsNamespace() {
		w.checkNamespace(v)
	}
	if obj.Is(snapshot.CustomResourceDefinition) && !obj.Terminating {
		w.checkInstances(v) // It gets its finalizer when it is deleted.
	}
	var foreign []string
	for _, finalizer := range obj.Finalizers {
		if !w.checkFinalizer(v, finalizer) && !slices.Contains(foreign, finalizer) {
			foreign = append(foreign, finalizer)
			w.admit(v, availability.Update(obj, finalizer), false)
		}
	}
	w.holdByFinalizers(v, foreign)
	if len(obj.Finalizers) > 0 {
		w.checkConversion(v, obj.Type, "")
	}
}

// checkFinalizer examines what a finalizer waits for. It reports false if the finalizer is itself a cause.
func (w *walk) checkFinalizer(v *visit, finalizer string) bool {
	obj, removal := v.obj, availability.Update(v.obj, finalizer)
	if f := w.tools.FinalizationOf(obj, finalizer); f != nil {
		return w.checkCleanup(v, finalizer, f)
	}
	rule := finalizers.Lookup(obj.Type.GroupKind(), finalizer)
	if rule.External && rule.Waits != finalizers.DiskDeleted {
		return false
	}
	var free bool
	switch rule.Waits {
	case finalizers.BlockingDependents, finalizers.Orphaning:
		return !obj.Is(snapshot.Event)
	case finalizers.PodCounted:
		return w.checkTracking(v)
	case finalizers.ClaimUsers:
		free = w.checkClaim(v)
	case finalizers.BoundClaim:
		free = w.checkVolume(v)
	case finalizers.DiskDeleted:
		return w.checkReclaim(v, finalizer, rule)
	case finalizers.ClassUsers:
		free = w.checkAttributesClass(v)
	case finalizers.DeviceUsers:
		free = w.checkDeviceClaim(v)
	case finalizers.AddressUsers:
		free = w.checkRange(v)
	case finalizers.Instances:
		free, removal = w.checkInstances(v), removal.On("status")
	default:
		return false
	}
	w.admit(v, removal, free && w.overdue(obj))
	return true
}

// follow adds a wait for an object that uses v, and reports whether that object is certain to be deleted. If it is not,
// it is itself a cause, and so is whatever will hold it once it is deleted by hand.
func (w *walk) follow(v *visit, user *snapshot.Object, reason string) bool {
	policy, deleted := w.willBeDeleted(user)
	w.awaitPodsBefore(v, user)
	v.waits = append(v.waits, wait{obj: user, reason: reason, policy: cmp.Or(policy, metav1.DeletePropagationBackground)})
	return deleted
}

// awaitPodsBefore adds waits for the Pods that keep a terminating namespace from deleting one of its other objects.
func (w *walk) awaitPodsBefore(v *visit, content *snapshot.Object) {
	kind, namespace := snapshot.For[*corev1.Pod](), content.Namespace
	covered := w.emptied[namespace] || v.awaitsPodsOf == namespace
	if covered || content.Terminating || content.Is(kind) || w.terminatingNamespace(content) == nil {
		return
	}
	v.awaitsPodsOf = namespace
	for _, pod := range w.snap.In(kind, namespace) {
		if pod.Terminating {
			v.waits = append(v.waits, wait{obj: pod, reason: "must be gone before its namespace deletes " + name(content)})
		}
	}
}
