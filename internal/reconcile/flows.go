package reconcile

import (
	"hash/maphash"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A flow is the work caused by changes to one owner's dependents, or to one object that has no owner. Its keys wait in the small
// lane until it has added flowBudget of them, or until the small flows of its namespace have added namespaceBudget together.
// Later keys wait in the bulk lane. Both counts are reset when the pool is idle.
const (
	flowBudget      = 256
	namespaceBudget = 4096
)

// A lane is one of the two FIFO orders in which keys wait.
type lane uint8

const (
	smallLane lane = iota
	bulkLane
	lanes
)

// flows chooses the lane of each key. The pool's lock guards all but the cause.
type flows struct {
	// flow and namespace are hashes of the cause: the change that is being dispatched, if any. A key that a reconcile adds at that
	// moment is charged to it too, which does no harm.
	flow, namespace atomic.Uint64
	seed            maphash.Seed

	// Two flows that share a slot replace each other, and so may count as small for longer.
	byFlow      [64]account
	byNamespace [16]account
	// uncaused counts the keys that timers and reconciles have added since the small lane was last empty.
	uncaused int
}

type account struct {
	id    uint64
	added int
}

func (f *flows) setCause(obj metav1.Object) {
	uid := obj.GetUID()
	if owners := obj.GetOwnerReferences(); len(owners) > 0 {
		uid = owners[0].UID
	}
	f.namespace.Store(maphash.String(f.seed, obj.GetNamespace()))
	f.flow.Store(maphash.String(f.seed, string(uid)))
}

func (f *flows) clearCause() { f.flow.Store(0) }

// charge counts one added key, and returns its lane.
func (f *flows) charge() lane {
	id := f.flow.Load()
	if id == 0 {
		if f.uncaused++; f.uncaused > flowBudget {
			return bulkLane
		}
		return smallLane
	}
	if accountOf(f.byFlow[:], id).spend(flowBudget) && accountOf(f.byNamespace[:], f.namespace.Load()).spend(namespaceBudget) {
		return smallLane
	}
	return bulkLane
}

func (f *flows) reset() {
	clear(f.byFlow[:])
	clear(f.byNamespace[:])
}

func accountOf(accounts []account, id uint64) *account {
	a := &accounts[id%uint64(len(accounts))]
	if a.id != id {
		*a = account{id: id}
	}
	return a
}

func (a *account) spend(budget int) bool {
	a.added++
	return a.added <= budget
}
