package garbagecollector

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/ownership"
)

// unwatchedOwnerPeriod is how often to poll for an owner whose deletion the feed will not report.
const unwatchedOwnerPeriod = 10 * time.Second

// ownerLookup is the result of looking up an object's owners.
type ownerLookup struct {
	standings []ownership.Standing
	// unwatched is set if a solid owner is not in the graph, which happens when the owner is an Event.
	unwatched bool
	err       error
}

func (c *collector) lookUpOwners(ctx context.Context, obj *ownership.Object, kinds *kindIndex) ownerLookup {
	result := ownerLookup{standings: make([]ownership.Standing, len(obj.Owners))}
	for i, ref := range obj.Owners {
		if c.rt.Presumes(ref.UID) {
			result.standings[i] = ownership.Solid
			continue
		}
		c.mu.Lock()
		seen, removed := c.graph.Get(ref.UID), c.graph.Removed(ref.UID)
		c.mu.Unlock()
		standing, err := c.standing(ctx, obj, ref, seen, removed, kinds)
		if err != nil {
			result.err = fmt.Errorf("read the owner %s %s: %w", ref.Kind, ref.Name, err)
		}
		result.standings[i] = standing
		result.unwatched = result.unwatched || standing == ownership.Solid && seen == nil
	}
	return result
}

// standing classifies one owner. It trusts the graph where that cannot cause a wrong delete, and otherwise reads
// live.
func (c *collector) standing(ctx context.Context, obj *ownership.Object, ref metav1.OwnerReference,
	seen, removed *ownership.Object, kinds *kindIndex,
) (ownership.Standing, error) {
	gvk := kinds.Canonical(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	isNamed := func(owner *ownership.Object) bool {
		return owner != nil && owner.Name == ref.Name && groupKindOf(owner) == gvk.GroupKind() &&
			(owner.Namespace == "" || owner.Namespace == obj.Namespace)
	}
	kind := kinds.ByKind(gvk)
	switch {
	case kind == nil && kinds.ofDeletedCRD(gvk) && isNamed(removed):
		// The owner and its CRD were both deleted before this dependent was examined.
		return ownership.Dangling, nil
	case kind == nil && kinds.isList(gvk):
		return ownership.Dangling, nil // Kubernetes looks for it as if it were an object.
	case kind == nil:
		return ownership.Unknown, nil
	case kind.Namespaced && obj.Namespace == "":
		return ownership.OutOfScope, nil
	case !kind.Allows("get") || len(content.IsPathSegmentName(ref.Name)) > 0:
		return ownership.Dangling, nil // No object is stored under such a kind or name.
	case removed != nil:
		return ownership.Dangling, nil // No UID is used twice.
	case isNamed(seen) && ownership.StandingOf(ref, seen) == ownership.Solid:
		return ownership.Solid, nil
	}
	live, err := c.client.Get(ctx, kind, obj.Namespace, ref.Name)
	switch {
	case apierrors.IsNotFound(err):
		return ownership.Dangling, nil
	case err != nil:
		return ownership.Unknown, err
	}
	return ownership.StandingOf(ref, ownership.Of(ref.APIVersion, ref.Kind, live)), nil
}
