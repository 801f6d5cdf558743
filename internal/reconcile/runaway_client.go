package reconcile

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

type goalKey struct{}

// WithGoal returns the context for creating an owner's objects under generated or hashed names. needed is how many of
// them the owner needs in all, and detail, which may be empty, changes when it needs different ones. Far more creates than
// that are a runaway. Without a goal, only creates under one name count as repeats.
func WithGoal(ctx context.Context, needed int, detail string) context.Context {
	return context.WithValue(ctx, goalKey{}, goal{writes: max(needed, 1), detail: detail})
}

// guardedClient is a controller's client. It refuses the writes of a runaway until their back-off ends.
type guardedClient struct {
	client.Client
	rt      *Runtime
	counter client.APIWriteCounter
	user    string
}

func (c guardedClient) now() moment {
	return moment{
		time: c.rt.clock.Now(), apiWrites: c.counter.APIWrites(),
		idles: c.rt.pool.idles.Load(), rewrites: c.rt.runaways.rewrites.Load(),
	}
}

func (c guardedClient) Create(ctx context.Context, kind *catalog.Kind, obj catalog.Object) (catalog.Object, error) {
	if kind.Policy == catalog.Ignored { // Events cause no reconcile.
		return c.Client.Create(ctx, kind, obj)
	}
	if c.rt.runaways.rewrites.Load() == 0 {
		created, _, err := c.create(ctx, kind, obj)
		return created, err
	}
	about := subject{user: c.user, verb: "create", kind: kind, namespace: obj.GetNamespace()}
	g, hasGoal := ctx.Value(goalKey{}).(goal)
	owner := metav1.GetControllerOfNoCopy(obj)
	if hasGoal && owner != nil {
		about.owner = owner.UID
	} else {
		about.name, g = cmp.Or(obj.GetName(), obj.GetGenerateName()), goal{writes: 1}
	}
	began := c.now()
	if refusal, nth := c.rt.runaways.check(about, g, began); refusal != nil {
		involved := referenceTo(client.RefTo(kind, obj))
		if owner != nil {
			involved.APIVersion, involved.Kind, involved.Name, involved.UID = owner.APIVersion, owner.Kind, owner.Name, owner.UID
		}
		c.report(ctx, involved, refusal, nth)
		return nil, refusal
	}
	created, rewrites, err := c.create(ctx, kind, obj)
	if err == nil {
		c.rt.runaways.count(about, g, began, rewrites)
	}
	return created, err
}

func (c guardedClient) create(ctx context.Context, kind *catalog.Kind, obj catalog.Object) (catalog.Object, []client.Rewrite, error) {
	ctx, rewrites := client.CollectRewrites(ctx)
	created, err := c.Client.Create(ctx, kind, obj)
	c.rt.runaways.noteRewrites(*rewrites)
	return created, *rewrites, err
}

// Edit treats an update as a repeat if it makes the same change as the previous one. It computes that diff only for
// objects whose updates admission has rewritten before.
func (c guardedClient) Edit(
	ctx context.Context, target client.Ref, subresource string, change func(catalog.Object) (bool, error),
) (catalog.Object, error) {
	if target.Kind.Policy == catalog.Ignored {
		return c.Client.Edit(ctx, target, subresource, change)
	}
	about := subject{user: c.user, verb: "update", subresource: subresource, kind: target.Kind, namespace: target.Namespace, name: target.Name}
	if !c.rt.runaways.tracks(about) {
		edited, rewrites, err := c.edit(ctx, target, subresource, change)
		if err == nil && len(rewrites) > 0 {
			c.rt.runaways.count(about, goal{writes: 1}, c.now(), rewrites)
		}
		return edited, err
	}
	var (
		g       = goal{writes: 1}
		began   = c.now()
		version string
		refusal *runawayError
		nth     int
	)
	edited, rewrites, err := c.edit(ctx, target, subresource, func(live catalog.Object) (bool, error) {
		version = live.GetResourceVersion()
		before := live.DeepCopyObject()
		changed, err := change(live)
		if err != nil || !changed {
			return changed, err
		}
		if g.detail, err = fingerprint(before, live); err != nil {
			return false, err
		}
		refusal, nth = c.rt.runaways.check(about, g, began)
		return refusal == nil, nil
	})
	if refusal != nil {
		c.report(ctx, referenceTo(target), refusal, nth)
		return nil, refusal
	}
	// An update that admission undid entirely is not stored, and so causes no other.
	if err == nil && len(rewrites) > 0 && edited.GetResourceVersion() != version {
		c.rt.runaways.count(about, g, began, rewrites)
	}
	return edited, err
}

func (c guardedClient) edit(
	ctx context.Context, target client.Ref, subresource string, change func(catalog.Object) (bool, error),
) (catalog.Object, []client.Rewrite, error) {
	ctx, rewrites := client.CollectRewrites(ctx)
	edited, err := c.Client.Edit(ctx, target, subresource, change)
	c.rt.runaways.noteRewrites(*rewrites)
	return edited, *rewrites, err
}

func (c guardedClient) Bind(ctx context.Context, binding *corev1.Binding) error {
	ctx, rewrites := client.CollectRewrites(ctx)
	err := c.Client.Bind(ctx, binding)
	c.rt.runaways.noteRewrites(*rewrites)
	return err
}

// report logs a runaway's first back-off, and records an Event for each.
func (c guardedClient) report(ctx context.Context, about corev1.ObjectReference, refusal *runawayError, nth int) {
	if nth == 1 {
		c.rt.log.Warn("a controller is in a loop with admission",
			"user", c.user, "object", about.Kind+"/"+about.Namespace+"/"+about.Name, "error", refusal)
	}
	if nth > 0 {
		c.rt.Recorder(c.Client, "kinship").Record(ctx, about, corev1.EventTypeWarning, "AdmissionLoop", refusal.message)
	}
}

func referenceTo(ref client.Ref) corev1.ObjectReference {
	return corev1.ObjectReference{
		APIVersion: ref.Kind.APIVersion(), Kind: ref.Kind.Name, Namespace: ref.Namespace, Name: ref.Name, UID: ref.UID,
	}
}
