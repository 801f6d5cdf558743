// Package wake tells a goroutine that it has work, without waiting for it.
package wake

// Up signals ch without blocking. The channel must have a buffer of one, so that pending signals coalesce.
func Up(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
