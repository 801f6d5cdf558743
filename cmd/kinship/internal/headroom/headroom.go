// Package headroom lets a small heap grow further between Go's collections, which would otherwise take a tenth
// of the time of a start, and more of a burst of requests. A large heap is paced as usual.
//
// It imports so little that it is initialised before the libraries, which allocate as they start.
package headroom

// ballast counts as live, but is never written, so the system gives it no memory.
var ballast []byte //nolint:unused // To be held is its use.

func init() { ballast = make([]byte, 64<<20) }
