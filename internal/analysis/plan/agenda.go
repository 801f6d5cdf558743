package plan

import (
	"container/heap"
	"math/rand/v2"
)

// A move is a delete, or else the controllers' look at an object.
type move struct {
	st    *state
	order *order
	rank  uint64
	// turn breaks ties, oldest first.
	turn int
}

// agenda holds the moves that are due. With seed 0 the oldest comes first, which is what a cluster
// usually does. Other seeds stand for other timings: odd ones make the same objects slow throughout,
// and even ones delay single moves.
type agenda struct {
	seed   uint64
	random *rand.Rand
	moves  moves
	turns  int
	pace   []uint64
}

func newAgenda(seed uint64) agenda { return agenda{seed: seed, random: rand.New(rand.NewPCG(seed, 0))} }

func (a *agenda) usual() bool { return a.seed == 0 }

func (a *agenda) examine(st *state) {
	if !st.queued && !st.gone() {
		st.queued = true
		a.add(move{st: st})
	}
}

func (a *agenda) delete(st *state, o order) { a.add(move{st: st, order: &o}) }

func (a *agenda) add(m move) {
	switch {
	case a.usual():
	case a.seed%2 == 0 || m.order != nil:
		m.rank = a.random.Uint64()
	default:
		for len(a.pace) <= m.st.id {
			a.pace = append(a.pace, a.random.Uint64())
		}
		m.rank = a.pace[m.st.id]
	}
	m.turn = a.turns
	a.turns++
	heap.Push(&a.moves, m)
}

func (a *agenda) next() (move, bool) {
	if len(a.moves) == 0 {
		return move{}, false
	}
	m := heap.Pop(&a.moves).(move)
	if m.order == nil {
		m.st.queued = false
	}
	return m, true
}

type moves []move

func (m moves) Len() int      { return len(m) }
func (m moves) Swap(i, j int) { m[i], m[j] = m[j], m[i] }
func (m *moves) Push(x any)   { *m = append(*m, x.(move)) }

func (m moves) Less(i, j int) bool {
	return m[i].rank < m[j].rank || m[i].rank == m[j].rank && m[i].turn < m[j].turn
}

func (m *moves) Pop() any {
	last := (*m)[len(*m)-1]
	*m = (*m)[:len(*m)-1]
	return last
}
