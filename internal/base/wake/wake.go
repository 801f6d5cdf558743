// Package wake tells a goroutine that it has work, without waiting for it.
package wake

// Up wakes the receiver of ch, which must have room for one signal. Signals that it has not yet taken count as one.
func Up(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
