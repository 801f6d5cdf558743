package service

import "slices"

// A Reservation holds the ClusterIPs and NodePorts that one in-flight write has allocated, so that no other write
// through this allocator gets them. Its zero value is empty.
type Reservation struct {
	allocator *Allocator
	taken     []allocation
}

// Empty reports whether the write took nothing new.
func (r Reservation) Empty() bool { return len(r.taken) == 0 }

// ClusterIP returns the address that the write took, or "".
func (r Reservation) ClusterIP() string {
	for _, h := range r.taken {
		if h.pool == &r.allocator.hosts {
			return addressOf(h.number)
		}
	}
	return ""
}

// Lost reports whether another replica has meanwhile stored a Service with one of the reserved numbers.
func (r Reservation) Lost() bool {
	if r.Empty() {
		return false
	}
	r.allocator.mu.Lock()
	defer r.allocator.mu.Unlock()
	return slices.ContainsFunc(r.taken, func(h allocation) bool { return h.pool.stored[h.number] > 0 })
}

// End releases the reservation. Call it once.
func (r Reservation) End() {
	if !r.Empty() {
		r.allocator.mu.Lock()
		defer r.allocator.mu.Unlock()
		free(r.taken)
	}
}

func free(allocations []allocation) {
	for _, h := range allocations {
		delete(h.pool.pending, h.number)
	}
}
