package garbagecollector

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/ownership"
)

// oversights tracks objects that the ownership rules would collect, but that Kubernetes' garbage collector does not
// examine again until it restarts. We skip them too, so that a test cannot pass here by relying on their deletion.
// collector.mu guards the maps.
type oversights struct {
	// latecomers has, by owner, the dependents that were added after its foreground deletion began.
	latecomers map[types.UID]map[types.UID]struct{}
	// outOfScope has the cluster-scoped objects that were given up on because they name a namespaced owner. Removing that
	// reference does not make Kubernetes examine them again.
	outOfScope map[types.UID]struct{}
}

func newOversights() oversights {
	return oversights{map[types.UID]map[types.UID]struct{}{}, map[types.UID]struct{}{}}
}

func (o oversights) forget(uid types.UID) {
	delete(o.latecomers, uid)
	delete(o.outOfScope, uid)
}

// put records a change in the graph, and queues what Kubernetes would examine for it.
func (c *collector) put(obj *ownership.Object) {
	old := c.graph.Get(obj.UID)
	added := addedReferences(old, obj)
	c.checkOwnerNamespaces(obj, added)
	if old == nil {
		c.checkDependentNamespaces(obj)
	}
	for _, ref := range added {
		// The order of events is unknown for objects that existed at the start, and across kinds if the caches lag.
		inOrder := c.synced && (!c.rt.Lags() || ref.APIVersion == obj.APIVersion && ref.Kind == obj.Kind)
		if inOrder && ownership.StandingOf(ref, c.graph.Get(ref.UID)) == ownership.Waiting {
			if c.latecomers[ref.UID] == nil {
				c.latecomers[ref.UID] = map[types.UID]struct{}{}
			}
			c.latecomers[ref.UID][obj.UID] = struct{}{}
		}
	}
	if ownership.StandingOf(metav1.OwnerReference{UID: obj.UID}, obj) != ownership.Waiting {
		delete(c.latecomers, obj.UID)
	}
	_, givenUp := c.outOfScope[obj.UID]
	c.graph.Put(obj, func(uid types.UID) {
		if uid != obj.UID || !givenUp || len(added) > 0 || obj.Terminating {
			c.queue.Add(uid)
		}
	})
}

// addedReferences returns the object's references to owners that its old version, which may be nil, did not have.
func addedReferences(old, obj *ownership.Object) (added []metav1.OwnerReference) {
	if old == nil || len(obj.Owners) == 0 {
		return obj.Owners
	}
	had := make(map[types.UID]bool, len(old.Owners))
	for _, ref := range old.Owners {
		had[ref.UID] = true
	}
	for _, ref := range obj.Owners {
		if !had[ref.UID] {
			added = append(added, ref)
		}
	}
	return added
}

// skipLatecomers removes the latecomers from a step that releases their owner.
func (o oversights) skipLatecomers(owner *ownership.Object, step ownership.Step) ownership.Step {
	if late := o.latecomers[owner.UID]; late != nil && step.Op == ownership.Release {
		step.Dependents = slices.DeleteFunc(step.Dependents, func(dependent *ownership.Object) bool {
			_, isLate := late[dependent.UID]
			return isLate
		})
	}
	return step
}

// noteScope remembers whether the collector has given up on an object.
func (c *collector) noteScope(obj *ownership.Object, step ownership.Step, standings []ownership.Standing) {
	if obj.Namespace != "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if step.Op == ownership.Keep && slices.Contains(standings, ownership.OutOfScope) && c.graph.Get(obj.UID) != nil {
		c.outOfScope[obj.UID] = struct{}{}
	} else {
		delete(c.outOfScope, obj.UID)
	}
}
