package plan

import (
	"container/heap"
	"math"
	"math/rand/v2"
)

// A task is one reconcile of an object, or one DELETE of it if call is set.
type task struct {
	st   *state
	call *deleteCall
	rank uint64
	// seq breaks ties between equal ranks: the older task goes first.
	seq int
}

// Each owner of an object may wake it, and each reconcile looks at every owner. So that the cost is not their square, an object
// with manyOwners is reconciled at random times only at first, and then whenever nothing else is left to do.
const (
	manyOwners      = 8
	earlyReconciles = 3
)

// workQueue holds the pending tasks of all controllers. With seed 0 it is FIFO, which is what a cluster
// usually does. Other seeds simulate other timings: odd seeds make the same objects slow throughout the run,
// and even seeds delay single tasks.
type workQueue struct {
	seed   uint64
	random *rand.Rand
	tasks  taskHeap
	// added counts all the tasks ever queued.
	added int
	// pace holds each object's rank under an odd seed, indexed by state.id.
	pace []uint64
}

func newWorkQueue(seed uint64) workQueue {
	return workQueue{seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
}

func (q *workQueue) isFIFO() bool { return q.seed == 0 }

func (q *workQueue) reconcile(st *state) {
	if !st.queued && !st.gone() {
		st.queued = true
		st.reconciles++
		q.add(task{st: st})
	}
}

func (q *workQueue) delete(st *state, call deleteCall) { q.add(task{st: st, call: &call}) }

func (q *workQueue) add(t task) {
	switch {
	case q.isFIFO():
	case t.call == nil && len(t.st.obj.Owners) > manyOwners && t.st.reconciles > earlyReconciles:
		t.rank = math.MaxUint64
	case q.seed%2 == 0 || t.call != nil:
		t.rank = q.random.Uint64()
	default:
		for len(q.pace) <= t.st.id {
			q.pace = append(q.pace, q.random.Uint64())
		}
		t.rank = q.pace[t.st.id]
	}
	t.seq = q.added
	q.added++
	heap.Push(&q.tasks, t)
}

func (q *workQueue) next() (task, bool) {
	if len(q.tasks) == 0 {
		return task{}, false
	}
	t := heap.Pop(&q.tasks).(task)
	if t.call == nil {
		t.st.queued = false
	}
	return t, true
}

type taskHeap []task

func (h taskHeap) Len() int      { return len(h) }
func (h taskHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *taskHeap) Push(x any)   { *h = append(*h, x.(task)) }

func (h taskHeap) Less(i, j int) bool {
	return h[i].rank < h[j].rank || h[i].rank == h[j].rank && h[i].seq < h[j].seq
}

func (h *taskHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
