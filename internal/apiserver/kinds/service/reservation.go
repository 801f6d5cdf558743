package service

import "slices"

// A Reservation keeps the numbers that one write has newly taken from this allocator's other writes.
// Its zero value has none.
type Reservation struct {
	allocator *Allocator
	taken     []holding
}

// Empty reports whether the write took nothing new.
func (r Reservation) Empty() bool { return len(r.taken) == 0 }

// Lost reports whether a stored Service has come to have one of the numbers, from another replica's allocator.
func (r Reservation) Lost() bool {
	if r.Empty() {
		return false
	}
	r.allocator.mu.Lock()
	defer r.allocator.mu.Unlock()
	return slices.ContainsFunc(r.taken, func(h holding) bool { return h.pool.stored[h.number] > 0 })
}

// End gives the numbers up. Call it once.
func (r Reservation) End() {
	if !r.Empty() {
		r.allocator.mu.Lock()
		defer r.allocator.mu.Unlock()
		free(r.taken)
	}
}

func free(holdings []holding) {
	for _, h := range holdings {
		delete(h.pool.pending, h.number)
	}
}
