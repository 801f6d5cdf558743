// Package stack spares a new goroutine the cost of growing its stack in steps.
package stack

// Grow makes room for an API request's calls at once. A stack grows by being copied, frame by frame, so it is cheapest to do
// that while there are few frames.
//
//go:noinline
func Grow() {
	var frame [12 << 10]byte
	use(frame[:])
}

//go:noinline
func use([]byte) {}
